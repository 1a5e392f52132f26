//! Sends a request over a connection that is idle, or else over a new one.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::anyhow;
use axum::http::header::{HOST, PROXY_AUTHORIZATION};
use axum::http::{HeaderValue, Request, Response};
use bytes::Bytes;
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper_util::rt::TokioIo;
use url::{Position, Url};

use super::connect::{Connector, Peer};

const MAX_IDLE: Duration = Duration::from_secs(90);

pub struct Pool {
    connector: Connector,
    connect_timeout: Duration,
    /// Each with the time since which it is idle, oldest first.
    idle: Mutex<Vec<(Connection, Instant)>>,
}

pub struct Connection {
    origin: String,
    host: HeaderValue,
    peer: Peer,
    sender: SendRequest<Full<Bytes>>,
}

pub enum Error {
    Unsent(anyhow::Error),
    /// No connection came about in time.
    Unanswered(Duration),
    /// The request may have arrived.
    Broke(anyhow::Error),
}

impl Pool {
    pub fn new(connector: Connector, connect_timeout: Duration) -> Self {
        Self { connector, connect_timeout, idle: Mutex::default() }
    }

    /// Once the response's body is read, the connection can be given back.
    pub async fn send(
        &self,
        url: &Url,
        mut request: Request<Full<Bytes>>,
    ) -> Result<(Response<Incoming>, Connection), Error> {
        loop {
            let idle = self.take(origin(url));
            let is_new = idle.is_none();
            let mut connection = match idle {
                Some(connection) => connection,
                None => Box::pin(self.open(url)).await?,
            };
            connection.address(&mut request, url).map_err(Error::Unsent)?;
            match connection.sender.try_send_request(request).await {
                Ok(response) => return Ok((response, connection)),
                // hyper hands a request back only if it has not written a byte of it.
                Err(mut failure) => match failure.take_message() {
                    Some(_) if is_new => return Err(Error::Unsent(failure.into_error().into())),
                    Some(unsent) => request = unsent,
                    None => return Err(Error::Broke(failure.into_error().into())),
                },
            }
        }
    }

    pub fn give_back(&self, connection: Connection) {
        self.idle.lock().unwrap().push((connection, Instant::now()));
    }

    fn take(&self, origin: &str) -> Option<Connection> {
        let mut idle = self.idle.lock().unwrap();
        let now = Instant::now();
        idle.retain(|(it, since)| !it.sender.is_closed() && now - *since < MAX_IDLE);
        let place = idle.iter().rposition(|(it, _)| it.origin == origin && it.sender.is_ready())?;
        Some(idle.remove(place).0)
    }

    async fn open(&self, url: &Url) -> Result<Connection, Error> {
        let opening = async {
            let (stream, peer) = self.connector.connect(url).await?;
            let (sender, conversation) = handshake(TokioIo::new(stream)).await?;
            tokio::spawn(conversation);
            let host = url[Position::BeforeHost..Position::AfterPort].parse()?;
            Ok(Connection { origin: origin(url).into(), host, peer, sender })
        };
        let opened = tokio::time::timeout(self.connect_timeout, opening).await;
        opened.map_err(|_| Error::Unanswered(self.connect_timeout))?.map_err(Error::Unsent)
    }
}

impl Connection {
    fn address(&self, request: &mut Request<Full<Bytes>>, url: &Url) -> anyhow::Result<()> {
        request.headers_mut().entry(HOST).or_insert_with(|| self.host.clone());
        let target = match &self.peer {
            Peer::Origin => &url[Position::BeforePath..Position::AfterQuery],
            Peer::Proxy(login) => {
                request.headers_mut().extend(login.clone().map(|login| (Some(PROXY_AUTHORIZATION), login)));
                &url[..Position::AfterQuery]
            }
        };
        *request.uri_mut() = target.parse().map_err(|error| anyhow!("the URL is not valid ({error})"))?;
        Ok(())
    }
}

fn origin(url: &Url) -> &str {
    &url[..Position::AfterPort]
}
