//! The client of the REST API: credentials, and the few cases in which a request is sent again.

mod accounts;
mod address;
pub mod bulk;
mod content;
mod cookies;
mod failure;
mod hidden_failure;
mod http;
mod login;
mod multipart;
pub mod paging;
mod pass;
mod refresh_token;
mod reply;
mod request;
mod rotation;
mod session;
pub mod settings;
mod signer;
mod tls;
pub mod trace;

use std::sync::{Arc, Mutex, RwLock};
use std::time::Duration;

use axum::http::StatusCode;
use futures::future::BoxFuture;
use percent_encoding::percent_decode_str;
use secrecy::SecretString;
use serde_json::Value;
use tracing::Instrument;
use url::Url;

use self::accounts::Shared;
pub use self::accounts::{Accounts, BackendOptions};
use self::address::BaseUrl;
pub use self::address::{canonical_base_url, checked_url};
use self::failure::is_plain_answer;
pub use self::failure::{Failure, FailureKind};
use self::http::Broken;
pub use self::http::Http;
use self::reply::{Expected, Response};
pub use self::reply::{Reply, headers_as_value};
pub use self::request::Request;
use self::session::{Session, TRUST_AFTER_USE, Token};
use self::settings::{Credentials, Settings};
#[cfg(feature = "postgres")]
pub(crate) use self::tls::Scrutiny;
pub use self::tls::Tls;
#[cfg(feature = "otel")]
pub use self::tls::choose_tls;
use crate::contract::backend::{self as api, Address, Login, Signal};
use crate::contract::{Route, Tool};
use crate::value::mask::{Masker, is_like_a_word};

const MISSING_ROUTE: Signal = Signal { statuses: &[404, 405, 501], codes: &["404", "405", "501"] };
const READ_PAUSES: [Duration; 2] = [Duration::from_millis(100), Duration::from_millis(300)];
/// If `Retry-After` is longer than this, the backend is reported as busy and not retried.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(2);
const MAX_REDIRECTS: usize = 5;
const SENT_SECRETS_TO_MASK: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// A read for the caller. It is retried briefly, and follows redirects within the backend's origin.
    Read,
    /// A read that a write depends on. A redirect would lead to another target, so none is followed.
    State,
    Write,
    Login,
}

/// The backend, as one account reaches it.
pub struct Backend {
    /// Whose account it is. Empty for the server's own.
    pub account: String,
    pub spec: &'static api::Backend,
    shared: Arc<Shared>,
    base: BaseUrl,
    login: Option<(&'static Login, Url)>,
    /// The caller's latest token, for `auth.exchange`.
    callers_token: RwLock<SecretString>,
    session: Session,
    identity: RwLock<Arc<Identity>>,
    /// Credentials that writes of unknown outcome may have put in force, newest first.
    candidates: Mutex<Vec<Arc<Identity>>>,
    secrets: RwLock<Secrets>,
}

struct Identity {
    settings: Settings,
    credentials: Credentials,
}

impl Identity {
    fn new(settings: Settings) -> anyhow::Result<Self> {
        Ok(Self { credentials: settings.credentials()?, settings })
    }
}

#[derive(Default)]
struct Secrets {
    of_settings: Masker,
    tokens: Vec<String>,
    all: Masker,
}

impl Secrets {
    fn refresh(&mut self) {
        let mut all = self.of_settings.clone();
        all.add(&self.tokens);
        self.all = all.merged();
    }
}

impl Backend {
    /// Checks the settings, and makes no connection.
    fn new(shared: &Arc<Shared>, account: &str, settings: Settings) -> anyhow::Result<Self> {
        settings.check(shared.options.base_url.is_none())?;
        let base = shared.base_url()?;
        let login = settings.scheme.login.map(|login| {
            let url = match login.address {
                Address::Path { path, root } => base.join(path, root),
                Address::Url(template) => base.join("", true).join(&settings.fill(template))?,
            };
            anyhow::Ok((login, checked_url(url.as_str(), "the login's URL", shared.options.allow_http)?))
        });
        let mut secrets = Secrets::default();
        secrets.of_settings.add(settings.secrets().into_iter().chain(shared.settings.secrets()));
        secrets.refresh();
        Ok(Self {
            account: account.into(),
            spec: shared.spec,
            shared: shared.clone(),
            login: login.transpose()?,
            base,
            callers_token: RwLock::default(),
            session: Session::default(),
            identity: RwLock::new(Arc::new(Identity::new(settings)?)),
            candidates: Mutex::default(),
            secrets: RwLock::new(secrets),
        })
    }

    /// Masks the current credentials and tokens.
    pub fn masker(&self) -> Masker {
        self.secrets.read().unwrap().all.clone()
    }

    /// Masks the credentials, the tokens and a call's own secrets.
    pub fn masker_with(&self, own: &Masker) -> Masker {
        self.masker().with(own)
    }

    /// Remembers a write's secret arguments for masking, since the backend may echo them in any later reply.
    pub fn note_secrets_sent(&self, sent: &[String]) {
        let telling: Vec<_> = sent.iter().filter(|it| it.len() >= 8 && !is_like_a_word(it)).cloned().collect();
        if !telling.is_empty() {
            let (latest, masker) = &mut *self.shared.secrets_sent.write().unwrap();
            latest.splice(..0, telling);
            latest.truncate(SENT_SECRETS_TO_MASK);
            *masker = Masker::default();
            masker.add(latest);
        }
    }

    pub fn secrets_sent(&self) -> Masker {
        self.shared.secrets_sent.read().unwrap().1.clone()
    }

    pub fn public_settings(&self) -> Value {
        self.identity().settings.public()
    }

    pub fn plain_headers(&self) -> Vec<(&'static str, Value)> {
        self.identity().settings.plain_headers()
    }

    pub fn max_reply_bytes(&self) -> usize {
        self.shared.http.max_reply_bytes
    }

    pub fn timeout_of(&self, tool: &Tool) -> Duration {
        tool.timeout.unwrap_or(self.shared.http.timeout)
    }

    /// Discards a token that has been idle and may have expired. Call it before a write that cannot be sent twice.
    pub fn distrust_idle_token(&self) {
        self.session.discard_if_idle(TRUST_AFTER_USE);
    }

    /// Forgets a token that has not been used for this long. The next call logs in again.
    pub fn drop_idle_login(&self, idle: Duration) {
        self.session.discard_if_idle(idle);
    }

    pub fn is_logged_in(&self) -> bool {
        self.session.has_token()
    }

    /// `masker` holds the call's own secrets, which an error may echo.
    pub fn send<'f>(
        &'f self,
        request: &'f Request,
        purpose: Purpose,
        masker: &'f Masker,
    ) -> BoxFuture<'f, Result<Reply, Failure>> {
        Box::pin(async move {
            let result = self.send_to(&request.tool.route, request, purpose, masker).await;
            match (&result, &request.tool.fallback) {
                (Err(failure), Some(fallback)) if failure.is(&MISSING_ROUTE) => {
                    Box::pin(self.send_to(fallback, request, purpose, masker)).await
                }
                _ => result,
            }
        })
    }

    /// If the token has expired, a read is sent once more, and a write ends as [`FailureKind::Expired`].
    async fn send_to(
        &self,
        route: &Route,
        request: &Request,
        purpose: Purpose,
        own: &Masker,
    ) -> Result<Reply, Failure> {
        let masker = || self.masker_with(own);
        let expected = Expected::of(request.tool, self.spec, purpose);
        let mut is_repeat = false;
        loop {
            let token = self.token().await?;
            let result = self.deliver(route, request, token.as_deref(), purpose).await?.interpret(expected, &masker);
            let Some(((login, _), token)) = self.login.as_ref().zip(token) else { return result };
            let failure = match result {
                Err(failure) if failure.is(&login.expired) && failure.status.is_some_and(is_plain_answer) => failure,
                Err(failure) => return Err(failure),
                Ok(reply) => {
                    token.note_acceptance();
                    return Ok(reply);
                }
            };
            if purpose == Purpose::Write {
                self.session.discard(&token);
                return Err(Failure { kind: FailureKind::Expired, ..failure });
            }
            if is_repeat {
                return Err(failure);
            }
            self.session.discard(&token);
            is_repeat = true;
        }
    }

    async fn token(&self) -> Result<Option<Arc<Token>>, Failure> {
        let Some((login, url)) = &self.login else { return Ok(None) };
        let token = self.session.token(|| Box::pin(self.log_in(login, url))).await;
        token.map(Some).map_err(|failure| Failure { kind: FailureKind::Unsent, ..failure })
    }

    /// Sends a write exactly once. A read follows redirects, and is retried after a brief failure.
    async fn deliver(
        &self,
        route: &Route,
        request: &Request,
        token: Option<&Token>,
        purpose: Purpose,
    ) -> Result<Response, Failure> {
        let identity = self.identity();
        let mut url = request.link.clone().unwrap_or_else(|| self.url_of(route, request));
        let session = self.login.as_ref().zip(token);
        let add_credentials = |url: &mut Url| {
            add_query(url, &identity.credentials.query);
            token.iter().for_each(|token| add_query(url, &token.pass.query));
        };
        add_credentials(&mut url);
        let mut pauses = READ_PAUSES.into_iter().filter(|_| purpose != Purpose::Write);
        let mut redirects_left =
            if purpose == Purpose::Read && matches!(route.method, "GET" | "HEAD") { MAX_REDIRECTS } else { 0 };
        loop {
            let mut headers = identity.credentials.headers.clone();
            headers.extend(request.headers.clone());
            session.iter().for_each(|((login, _), token)| token.pass.add_headers_to(&mut headers, login));
            let span = trace::request(route, &url, &mut headers);
            let (signer, timeout) = (identity.credentials.signer.as_ref(), request.tool.timeout);
            let exchange =
                self.shared.http.exchange(route.method, url.clone(), headers, &request.body, signer, timeout);
            let mut result = exchange.instrument(span.clone()).await;
            trace::end_request(span, result.as_ref().ok().map(|response| response.status.as_u16()));
            if let Some((response, ((login, login_url), token))) = result.as_mut().ok().zip(session) {
                self.keep_cookies(response, login, &token.pass);
                if sends_us_to_log_in(response, login, login_url) {
                    response.status = StatusCode::UNAUTHORIZED;
                }
            }
            if let Some(next) = result.as_ref().ok().filter(|_| redirects_left > 0).and_then(redirect) {
                (url, redirects_left) = (next, redirects_left - 1);
                add_credentials(&mut url);
            } else if let Some((asked, pause)) = patience(&result).zip(pauses.next()) {
                tokio::time::sleep(asked.max(pause)).await;
            } else {
                return result.map_err(|broken| broken.failure);
            }
        }
    }

    fn url_of(&self, route: &Route, request: &Request) -> Url {
        let mut url = self.base.join(&request.path(route), route.root);
        add_query(&mut url, &request.query);
        url
    }

    fn identity(&self) -> Arc<Identity> {
        self.identity.read().unwrap().clone()
    }
}

/// Adds the encoded pairs that the URL lacks.
fn add_query(url: &mut Url, pairs: &[String]) {
    if !pairs.is_empty() {
        let present: Vec<&str> = url.query().into_iter().flat_map(|query| query.split('&')).collect();
        // A backend that echoes a pair may encode it in its own way.
        let is_same = |this: &str, that: &str| percent_decode_str(this).eq(percent_decode_str(that));
        let new = pairs.iter().map(String::as_str).filter(|pair| !present.iter().any(|old| is_same(old, pair)));
        let query = present.iter().copied().chain(new).collect::<Vec<_>>().join("&");
        url.set_query(Some(&query));
    }
}

/// The target of a redirect within the same origin. Other origins must not get our credentials, and the backend must
/// not choose which hosts we contact.
fn redirect(response: &Response) -> Option<Url> {
    response.redirect().filter(|to| to.origin() == response.url.origin())
}

/// A backend that is made for browsers says so that the session has ended.
fn sends_us_to_log_in(response: &Response, login: &Login, login_url: &Url) -> bool {
    response.redirect().is_some_and(|to| {
        login.keeps_cookies && to.path() == login_url.path()
            || login.expired.statuses.contains(&response.status.as_u16())
    })
}

/// Where this user's programs keep what must outlast them.
pub fn state_folder() -> std::path::PathBuf {
    dirs::state_dir().or_else(dirs::data_local_dir).unwrap_or_default().join("toolspec")
}

/// How long to wait before a retry, if the failure looks temporary.
fn patience(result: &Result<Response, Broken>) -> Option<Duration> {
    match result {
        Ok(response) if matches!(response.status.as_u16(), 429 | 502..=504) => {
            Some(Duration::from_secs(response.retry_after().unwrap_or(0))).filter(|wait| *wait <= MAX_RETRY_AFTER)
        }
        Err(Broken { passing: true, .. }) => Some(Duration::ZERO),
        _ => None,
    }
}
