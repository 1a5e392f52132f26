//! Accepts connections, a bounded number of them, and ends them in good order.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::Router;
use axum::http::{Request, StatusCode};
use axum::response::IntoResponse;
use futures::future::{Either, ready};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio_io_timeout::TimeoutStream;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::site::Site;
use super::{Options, Refusal};

const MAX_HEAD_BYTES: usize = 64 * 1024;
/// This many connections beyond the limit are told so. Any more are closed unanswered.
const MAX_TURNED_AWAY: usize = 128;
const LINGER: Duration = Duration::from_secs(2);

pub struct Listener {
    socket: TcpListener,
    site: Site,
    max_connections: usize,
    receive_timeout: Duration,
}

struct Shared {
    site: Site,
    routes: TowerToHyperService<Router>,
    max_connections: usize,
    receive_timeout: Duration,
}

impl Listener {
    pub async fn bind(address: &str, options: &Options) -> Result<Self> {
        let site = Site::new(options)?;
        let socket = TcpListener::bind(address.trim())
            .await
            .with_context(|| format!("cannot listen on {address:?} (an address looks like 127.0.0.1:8080)"))?;
        if !socket.local_addr()?.ip().is_loopback() {
            tracing::warn!("this is plain HTTP beyond loopback: let nothing but a TLS proxy reach it");
        }
        Ok(Self { socket, site, max_connections: options.max_connections, receive_timeout: options.receive_timeout })
    }

    pub fn address(&self) -> Result<SocketAddr> {
        Ok(self.socket.local_addr()?)
    }

    /// Serves until `stopping`. What it gives then are the connections that still owe an answer.
    pub async fn serve(self, routes: Router, stopping: &CancellationToken) -> TaskTracker {
        let Self { socket, site, max_connections, receive_timeout } = self;
        let routes = TowerToHyperService::new(routes.with_state(()));
        let shared = Arc::new(Shared { site, routes, max_connections, receive_timeout });
        let (places, overflow) = (Arc::new(Semaphore::new(max_connections)), Arc::new(Semaphore::new(MAX_TURNED_AWAY)));
        let connections = TaskTracker::new();
        while let Some(accepted) = stopping.run_until_cancelled(socket.accept()).await {
            let mut stream = match accepted {
                Ok((stream, _)) => stream,
                Err(error) => {
                    // Most likely out of descriptors, which trying again at once would not mend.
                    tracing::warn!("a connection was not accepted: {error}");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                    continue;
                }
            };
            let place = places.clone().try_acquire_owned();
            let is_admitted = place.is_ok();
            let Ok(place) = place.or_else(|_| overflow.clone().try_acquire_owned()) else { continue };
            let (shared, stopping, busy) = (shared.clone(), stopping.child_token(), connections.token());
            tokio::spawn(async move {
                shared.converse(&mut stream, is_admitted, stopping).await;
                drop(busy);
                linger(stream).await;
                drop(place);
            });
        }
        connections.close();
        connections
    }
}

impl Shared {
    async fn converse(&self, stream: &mut TcpStream, is_admitted: bool, stopping: CancellationToken) {
        // Without it, an answer that leaves in two writes waits 40 ms for the first one's acknowledgement.
        let _ = stream.set_nodelay(true);
        let service = service_fn(|request: Request<Incoming>| {
            match if is_admitted { self.site.check(request.headers()) } else { Err(self.too_many()) } {
                Ok(()) => Either::Left(self.routes.call(request)),
                Err(refusal) => Either::Right(ready(Ok::<_, Infallible>(refusal.into_response()))),
            }
        });
        let mut stream = TimeoutStream::new(stream);
        stream.set_write_timeout(Some(if is_admitted { self.receive_timeout } else { LINGER }));
        let mut connection = pin!(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(if is_admitted { self.receive_timeout } else { LINGER })
                .max_buf_size(MAX_HEAD_BYTES)
                .serve_connection(TokioIo::new(Box::pin(stream)), service)
        );
        if stopping.run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }

    fn too_many(&self) -> Refusal {
        let error = format!("The limit of {} connections (--max-connections) is reached.", self.max_connections);
        Refusal::new(StatusCode::TOO_MANY_REQUESTS, error)
    }
}

/// Closing with input unread resets the connection, and a client that is still sending would never see its 413.
async fn linger(mut stream: TcpStream) {
    let _ = stream.shutdown().await;
    let _ = tokio::time::timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
}
