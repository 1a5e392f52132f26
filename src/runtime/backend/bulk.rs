//! Calls that handle a large reply or large arguments. They share a bounded number of bytes, and each goes on on a thread
//! of its own, so that other calls do not wait for it.

use std::future::poll_fn;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::time::Duration;

use futures::FutureExt;
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

/// Less takes under 2 ms to handle.
pub const LARGE_BYTES: usize = 512 * 1024;
/// What a caller who found no room is told to wait.
pub const RETRY_AFTER_SECONDS: u64 = 5;
/// A semaphore counts to no more than `u32::MAX` at a time.
const UNIT: usize = 1024;

tokio::task_local! {
    static CALL: Arc<Share>;
}

/// `--max-bytes-in-flight`.
#[derive(Clone)]
pub struct Bulk {
    limit: usize,
    room: Arc<Semaphore>,
}

/// One call's part.
struct Share {
    bulk: Bulk,
    kept: Mutex<Option<OwnedSemaphorePermit>>,
    is_large: AtomicBool,
}

/// Room for one large text. It is empty outside a call.
pub struct Reservation(Option<OwnedSemaphorePermit>);

impl Bulk {
    pub fn new(limit: usize) -> Self {
        Self { limit, room: Arc::new(Semaphore::new(units(limit) as usize)) }
    }

    /// Runs a call here until it reserves room, and from then on on another thread.
    pub async fn run<T: Send + 'static>(self, call: impl Future<Output = T> + Send + 'static) -> T {
        let share = Arc::new(Share { bulk: self, kept: Mutex::default(), is_large: AtomicBool::new(false) });
        let mut call = Box::pin(CALL.scope(share.clone(), call));
        let until_large = poll_fn(|context| match call.poll_unpin(context) {
            Poll::Pending if share.is_large.load(Relaxed) => Poll::Ready(None),
            progress => progress.map(Some),
        });
        if let Some(output) = until_large.await {
            return output;
        }
        drop(share);
        let (dropped, runtime) = (CancellationToken::new(), Handle::current());
        let _stops_the_call = dropped.clone().drop_guard();
        let rest = dropped.run_until_cancelled_owned(call.in_current_span());
        match tokio::task::spawn_blocking(move || runtime.block_on(rest)).await {
            Ok(output) => output.expect("it is cancelled only once this future is dropped"),
            Err(error) => match error.try_into_panic() {
                Ok(panic) => std::panic::resume_unwind(panic),
                Err(_) => std::future::pending().await,
            },
        }
    }
}

/// Waits for room. The error says that there was none in time. A text beyond the whole limit goes alone.
pub async fn reserve(bytes: usize, patience: Duration) -> Result<Reservation, String> {
    let Ok(share) = CALL.try_with(Arc::clone) else { return Ok(Reservation(None)) };
    // Calls that held room while they waited for more would wait for each other.
    release();
    let Bulk { limit, room } = &share.bulk;
    let Ok(Ok(permit)) =
        tokio::time::timeout(patience, room.clone().acquire_many_owned(units(bytes.min(*limit)))).await
    else {
        return Err(format!(
            "The limit of {limit} bytes of large replies and arguments (--max-bytes-in-flight) is reached."
        ));
    };
    share.is_large.store(true, Relaxed);
    tokio::task::yield_now().await;
    Ok(Reservation(Some(permit)))
}

/// Gives up the room that this call has kept.
pub fn release() {
    let _ = CALL.try_with(|share| share.kept.lock().unwrap().take());
}

impl Reservation {
    /// Keeps `bytes` of it until the call ends, or reserves again.
    pub fn keep(self, bytes: usize) {
        let Some(mut permit) = self.0 else { return };
        let needed = permit.split(permit.num_permits().min(units(bytes) as usize));
        CALL.with(|share| *share.kept.lock().unwrap() = needed);
    }
}

fn units(bytes: usize) -> u32 {
    bytes.div_ceil(UNIT).try_into().unwrap_or(u32::MAX)
}
