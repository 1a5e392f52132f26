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
const LARGE_BYTES: usize = 512 * 1024;
/// Room is given out in these, so that a growing reply need not ask for each chunk.
const UNIT: usize = 256 * 1024;

tokio::task_local! {
    static CALL: Arc<Share>;
}

/// `--max-bytes-in-flight`.
#[derive(Clone)]
pub struct Bulk {
    limit: usize,
    room: Arc<Semaphore>,
    /// Lets one reply grow past the limit. Replies that each held some room and needed more would otherwise all be stuck.
    overflow: Arc<Semaphore>,
}

/// One call's part.
struct Share {
    bulk: Bulk,
    kept: Mutex<Reservation>,
    is_large: AtomicBool,
}

/// Room for one text.
#[derive(Default)]
pub struct Reservation {
    permits: Vec<OwnedSemaphorePermit>,
    units: u32,
}

impl Bulk {
    pub fn new(limit: usize) -> Self {
        Self { limit, room: Arc::new(Semaphore::new(units(limit) as usize)), overflow: Semaphore::new(1).into() }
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

/// Gives up the room that this call has kept.
pub fn release() {
    let _ = CALL.try_with(|share| std::mem::take(&mut *share.kept.lock().unwrap()));
}

impl Reservation {
    /// Waits until it has room for this many bytes in all. The error says that there was none in time. A text that is not
    /// large needs none, nor does one outside a call.
    pub async fn cover(&mut self, bytes: usize, patience: Duration) -> Result<(), String> {
        if bytes <= LARGE_BYTES || units(bytes) <= self.units {
            return Ok(());
        }
        let Ok(share) = CALL.try_with(Arc::clone) else { return Ok(()) };
        // Calls that kept the room of one text while they waited for the next would wait for each other.
        release();
        let Bulk { limit, room, overflow } = &share.bulk;
        let (is_growing, more) = (self.units > 0, (units(bytes) - self.units).min(units(*limit)));
        let (permit, units) = tokio::select! {
            biased;
            Ok(permit) = room.clone().acquire_many_owned(more) => (permit, units(bytes)),
            Ok(permit) = overflow.clone().acquire_owned(), if is_growing => (permit, u32::MAX),
            () = tokio::time::sleep(patience) => {
                return Err(format!("The limit of {limit} bytes of large replies and arguments (--max-bytes-in-flight) is reached."));
            }
        };
        self.permits.push(permit);
        self.units = units;
        if !share.is_large.swap(true, Relaxed) {
            // `Bulk::run` moves the call when it next waits.
            tokio::task::yield_now().await;
        }
        Ok(())
    }

    /// Keeps the room until the call ends, or needs room for another text.
    pub fn keep(self) {
        if self.units > 0 {
            CALL.with(|share| *share.kept.lock().unwrap() = self);
        }
    }
}

fn units(bytes: usize) -> u32 {
    bytes.div_ceil(UNIT).try_into().unwrap_or(u32::MAX)
}
