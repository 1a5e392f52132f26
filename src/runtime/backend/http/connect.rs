//! Opens a connection, through the proxy that the environment names, if any.

use std::io;
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result};
use axum::http::{HeaderValue, Uri};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV4, SocksV5, Tunnel};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsConnector;
use tower::{Service, service_fn};
use url::Url;

use crate::backend::address::is_loopback;
use crate::backend::tls::Tls;

/// Probes find an idle connection that a firewall has forgotten, before a write is sent into it.
const PROBE_EVERY: Duration = Duration::from_secs(15);
const PROBES: u32 = 3;

static PROXIES: LazyLock<Matcher> = LazyLock::new(Matcher::from_env);

pub trait Io: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Io for T {}

pub type Stream = Box<dyn Io>;

/// Who reads the requests that go into a stream.
pub enum Peer {
    Origin,
    /// It is told the whole URL, and these credentials.
    Proxy(Option<HeaderValue>),
}

pub struct Connector {
    tls: Tls,
    /// Built on first use, because loading the system's certificates takes longer than all the rest of start-up.
    config: OnceLock<Result<Arc<ClientConfig>, String>>,
}

impl Connector {
    pub fn new(tls: Tls) -> Self {
        Self { tls, config: OnceLock::new() }
    }

    pub async fn connect(&self, url: &Url) -> Result<(Stream, Peer)> {
        let origin: Uri = url.origin().ascii_serialization().parse()?;
        let Some(proxy) = PROXIES.intercept(&origin).filter(|_| !is_loopback(url)) else {
            return Ok((self.secure(dial(&origin).await?, &origin).await?, Peer::Origin));
        };
        let stream = self.secure(dial(proxy.uri()).await?, proxy.uri()).await?;
        if url.scheme() == "http" && matches!(proxy.uri().scheme_str(), Some("http" | "https")) {
            return Ok((stream, Peer::Proxy(proxy.basic_auth().cloned())));
        }
        Ok((self.secure(tunnel(stream, &proxy, url).await?, &origin).await?, Peer::Origin))
    }

    /// Adds TLS if `to` asks for it.
    async fn secure(&self, stream: Stream, to: &Uri) -> Result<Stream> {
        if to.scheme_str() != Some("https") {
            return Ok(stream);
        }
        let config = self.config.get_or_init(|| self.tls.config().map(Arc::new).map_err(|it| format!("{it:#}")));
        let config = config.clone().map_err(|error| anyhow::anyhow!("TLS could not start: {error}"))?;
        let name = ServerName::try_from(to.host().unwrap_or_default().trim_matches(['[', ']']).to_owned())?;
        Ok(Box::new(TlsConnector::from(config).connect(name, stream).await?))
    }
}

async fn dial(to: &Uri) -> Result<Stream> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_keepalive(Some(PROBE_EVERY));
    tcp.set_keepalive_interval(Some(PROBE_EVERY));
    tcp.set_keepalive_retries(Some(PROBES));
    Ok(Box::new(tcp.call(to.clone()).await?.into_inner()))
}

/// Asks the proxy at the other end of `stream` to pass all that follows on to the origin of `url`.
async fn tunnel(stream: Stream, proxy: &Intercept, url: &Url) -> Result<Stream> {
    let (scheme, address) = (proxy.uri().scheme_str().unwrap_or_default(), proxy.uri().clone());
    let mut target = format!("{}:{}", url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or(80));
    // Only `socks4a` and `socks5h` leave it to the proxy to look the name up.
    if matches!(scheme, "socks4" | "socks5") {
        let found = tokio::net::lookup_host(&target).await?.next();
        target = found.context("the name has no address")?.to_string();
    }
    let (target, mut stream) = (format!("{}://{target}", url.scheme()).parse()?, Some(TokioIo::new(stream)));
    let opened = service_fn(move |_| std::future::ready(stream.take().ok_or(io::Error::other("it is used once"))));
    let stream = match (scheme, proxy.raw_auth(), proxy.basic_auth()) {
        ("socks4" | "socks4a", ..) => SocksV4::new(address, opened).call(target).await?,
        ("socks5" | "socks5h", None, _) => SocksV5::new(address, opened).call(target).await?,
        ("socks5" | "socks5h", Some((user, password)), _) => {
            SocksV5::new(address, opened).with_auth(user.into(), password.into()).call(target).await?
        }
        (.., None) => Tunnel::new(address, opened).call(target).await?,
        (.., Some(login)) => Tunnel::new(address, opened).with_auth(login.clone()).call(target).await?,
    };
    Ok(stream.into_inner())
}
