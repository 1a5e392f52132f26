//! How to log in.

use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use axum::http::header::{AUTHORIZATION, HeaderMap};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use secrecy::ExposeSecret;
use serde_json::Value;
use url::Url;

use super::failure::{Failure, FailureKind};
use super::pass::Pass;
use super::refresh_token::RefreshTokenFile;
use super::reply::{Expected, Reply, Response};
use super::request::Body;
use super::session::Token;
use super::{Backend, Identity, Purpose};
use crate::contract::Route;
use crate::contract::backend::{Csrf, CsrfSource, Location, Login, LoginValue, RefreshToken};
use crate::value::json;
use crate::value::mask::{Masker, is_like_a_word};
use crate::value::text::url_encoded;

/// How many recent tokens and cookies are masked. Older ones have expired, and each adds to the cost of masking every
/// reply.
const TOKENS_TO_MASK: usize = 8;

impl Backend {
    /// Takes the token that the next exchange will trade.
    pub fn present(&self, token: &str) {
        if self.callers_token.read().unwrap().expose_secret() != token {
            *self.callers_token.write().unwrap() = token.into();
            self.session.allow_login();
        }
    }

    pub(super) async fn log_in(&self, login: &Login, url: &Url) -> Result<Token, Failure> {
        let mut pass = Pass::default();
        if let Some(Csrf { source: CsrfSource::Cookie(_), route: Some(route), .. }) = &login.csrf {
            self.ask_for_csrf(route, login, &pass).await?;
        }
        let reply = match &login.refresh_token {
            Some(refresh_token) => self.spend_refresh_token(refresh_token, login, url, &pass).await,
            None => self.try_each_identity(login, url, &pass).await,
        };
        let reply = reply.map_err(|failure| self.explain(failure))?;
        let life = match &login.token {
            Some(place) => self.take_token(&reply.find(place).unwrap_or_default(), login, &mut pass)?,
            None => pass.cookies.line().map(|_| None).ok_or_else(|| lacks("cookie", "cookies"))?,
        };
        if let Some(Csrf { header, source: CsrfSource::Reply(place), route }) = &login.csrf {
            let value = match route {
                Some(route) => self.ask_for_csrf(route, login, &pass).await?.find(place),
                None => reply.find(place),
            };
            let value =
                value.filter(|value| pass.set_header(header, value)).ok_or_else(|| lacks("CSRF value", "csrf"))?;
            self.mask_token(&value);
        }
        tracing::debug!("logged in");
        let stated = login.expires_in.and_then(|path| reply.find(&Location::Data(path))?.parse().ok());
        let life = stated.or(life).filter(|seconds| *seconds > 0);
        Ok(Token::new(pass, login.refresh_after, life.map(Duration::from_secs)))
    }

    async fn try_each_identity(&self, login: &Login, url: &Url, pass: &Pass) -> Result<Reply, Failure> {
        let mut reply = self.request_token(login, url, &self.identity(), pass).await;
        let candidates = self.candidates.lock().unwrap().clone();
        for candidate in candidates {
            if !reply.as_ref().is_err_and(|failure| failure.kind == FailureKind::Refused) {
                break;
            }
            reply = self.request_token(login, url, &candidate, pass).await;
            if reply.is_ok() {
                // Keep the newer candidates, since the writes that set them may still take effect.
                let mut candidates = self.candidates.lock().unwrap();
                let newer = candidates.iter().take_while(|other| !Arc::ptr_eq(other, &candidate)).count();
                candidates.truncate(newer);
                *self.identity.write().unwrap() = candidate;
            }
        }
        reply
    }

    async fn spend_refresh_token(
        &self,
        RefreshToken { place, setting }: &RefreshToken,
        login: &Login,
        url: &Url,
        pass: &Pass,
    ) -> Result<Reply, Failure> {
        let unusable = |error: std::io::Error| {
            let error =
                format!("The latest refresh token cannot be kept in {}: {error}.", super::state_folder().display());
            Failure::new(
                FailureKind::Unsent,
                error,
                "Ask a person to give the server a state folder that it can write.",
            )
        };
        let mut settings = self.identity().settings.clone();
        let file = RefreshTokenFile::lock(settings.value_of(setting)).await.map_err(unusable)?;
        if let Some(latest) = file.read().map_err(unusable)? {
            self.mask_token(&latest);
            settings = settings.with(setting, &latest);
        }
        let identity = Identity::new(settings).map_err(|error| unusable(std::io::Error::other(error)))?;
        let reply = self.request_token(login, url, &identity, pass).await?;
        if let Some(next) = reply.find(place) {
            self.mask_token(&next);
            file.write(&next).map_err(unusable)?;
        }
        Ok(reply)
    }

    /// Gives the token's life in seconds, if the token itself tells.
    fn take_token(&self, found: &str, login: &Login, pass: &mut Pass) -> Result<Option<u64>, Failure> {
        let callers_token = self.callers_token.read().unwrap().clone();
        if !callers_token.expose_secret().is_empty() && found.contains(callers_token.expose_secret()) {
            let error = "The exchange gave the caller's own token back, and that is never passed on.";
            return Err(Failure::new(FailureKind::Refused, error, "Ask a person to check `exchange` in the spec."));
        }
        let token = found.strip_prefix(login.prefix).unwrap_or(found);
        let value = format!("{}{token}", login.prefix);
        pass.query.extend(login.query.map(|name| [name, &value].map(url_encoded).join("=")));
        if token.is_empty() || login.query.is_none() && !pass.set_header(login.header, &value) {
            return Err(lacks("token", "token"));
        }
        self.mask_token(token);
        Ok(life_of_jwt(token))
    }

    async fn request_token(
        &self,
        login: &Login,
        url: &Url,
        identity: &Identity,
        pass: &Pass,
    ) -> Result<Reply, Failure> {
        let mut fields = Value::Null;
        for (path, value) in login.body {
            let value = match value {
                LoginValue::Text(template) => identity.settings.fill(template).into(),
                LoginValue::CallersToken => self.callers_token.read().unwrap().expose_secret().into(),
                LoginValue::Json(text) => serde_json::from_str(text).unwrap_or_default(),
            };
            json::put(&mut fields, path, value);
        }
        let body = if fields.is_null() { Body::None } else { Body::encode(login.encoding, None, fields, &|_| None) };
        let mut response = self.send_for_login(login.method, url, &body, login, identity, pass).await?;
        // A form for browsers sends them on if the password is right, and back to itself if it is wrong.
        if let Some(next) = response.redirect().filter(|_| login.keeps_cookies) {
            response.status = if next.path() == url.path() { StatusCode::UNAUTHORIZED } else { StatusCode::OK };
            response.body.clear();
        }
        self.interpret_for_login(response, login, login.token.as_ref())
    }

    async fn ask_for_csrf(&self, route: &Route, login: &Login, pass: &Pass) -> Result<Reply, Failure> {
        let url = self.base.join(route.path, route.root);
        let response = self.send_for_login(route.method, &url, &Body::None, login, &self.identity(), pass).await?;
        self.interpret_for_login(response, login, None).map_err(|failure| self.explain(failure))
    }

    async fn send_for_login(
        &self,
        method: &str,
        url: &Url,
        body: &Body,
        login: &Login,
        identity: &Identity,
        pass: &Pass,
    ) -> Result<Response, Failure> {
        // Do not send the backend's headers and query credentials to a token service on another origin.
        let (mut url, mut headers, mut signer) = (url.clone(), HeaderMap::new(), None);
        if self.base.join("", true).origin() == url.origin() {
            (headers, signer) = (identity.credentials.headers.clone(), identity.credentials.signer.as_ref());
            super::add_query(&mut url, &identity.credentials.query);
        }
        headers.extend(
            login.basic.iter().filter_map(|basic| Some((AUTHORIZATION, identity.settings.basic_header(basic)?))),
        );
        pass.add_headers_to(&mut headers, login);
        super::add_query(&mut url, &pass.query);
        let exchange = self.shared.http.exchange(method, url, headers, body, signer, None);
        let response = exchange.await.map_err(|broken| broken.failure)?;
        self.keep_cookies(&response, login, pass);
        Ok(response)
    }

    fn interpret_for_login(
        &self,
        response: Response,
        login: &Login,
        token: Option<&Location>,
    ) -> Result<Reply, Failure> {
        let expected = Expected {
            envelope: self.spec.envelope.as_ref().filter(|_| login.enveloped),
            failure: self.spec.failure.filter(|_| login.enveloped),
            json: matches!(token, Some(Location::Data([_, ..]))),
            text: false,
            may_be_empty: true,
            purpose: Purpose::Login,
        };
        let mut callers_token = Masker::default();
        callers_token.add([self.callers_token.read().unwrap().expose_secret()]);
        response.interpret(expected, &|| self.masker_with(&callers_token))
    }

    pub(super) fn keep_cookies(&self, response: &Response, login: &Login, pass: &Pass) {
        if login.keeps_cookies {
            let values = pass.cookies.take_from(&response.headers);
            // A cookie may also hold a name or a preference, such as `acme-industries`.
            let is_word = |part: &str| is_like_a_word(part) && !part[1..].contains(char::is_uppercase);
            let is_plain = |value: &str| value.split(['-', '_', '.', '/']).all(is_word);
            values.iter().filter(|it| it.len() >= 8 && !is_plain(it)).for_each(|value| self.mask_token(value));
        }
    }

    fn explain(&self, failure: Failure) -> Failure {
        let is_rejection =
            failure.kind == FailureKind::Refused && !matches!(failure.status, Some(404 | 405 | 408 | 429));
        let error = format!("The login failed: {}", failure.error);
        let failure = Failure { is_out_of_reach: true, ..failure };
        match failure.kind {
            FailureKind::Unsent => failure,
            _ if failure.fix == super::hidden_failure::FIX => Failure { error, ..failure },
            _ if is_rejection => {
                let names = self.identity().settings.scheme.credential_names();
                let what = match self.callers_token.read().unwrap().expose_secret() {
                    "" if self.account.is_empty() => format!("Ask a person to check {names} and restart the server."),
                    "" => format!("Ask a person to check {names} in the `settings` of this key."),
                    _ => format!("Sign in again, or ask a person to check {names} and your rights at the provider."),
                };
                let fix = format!("{what} Until then it tries once in 5 minutes.");
                Failure { error, fix, ..failure }
            }
            _ => {
                let fix = "Ask a person to check that the backend is up and that the base URL is right.".into();
                Failure { kind: FailureKind::Unclear, error, fix, ..failure }
            }
        }
    }

    fn mask_token(&self, token: &str) {
        let mut secrets = self.secrets.write().unwrap();
        secrets.tokens.insert(0, token.into());
        secrets.tokens.truncate(TOKENS_TO_MASK);
        secrets.refresh();
    }
}

fn lacks(what: &str, key: &str) -> Failure {
    let error = format!("The login's reply holds no {what} where the spec says.");
    Failure::new(FailureKind::Unclear, error, format!("Ask a person to check `{key}` under `auth` in the spec."))
}

/// The token's lifetime in seconds. It is counted from `iat` if present, so that it does not depend on our clock.
fn life_of_jwt(token: &str) -> Option<u64> {
    let claims: Value = serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?).ok()?;
    let issued = claims["iat"].as_i64().unwrap_or_else(|| jiff::Timestamp::now().as_second());
    claims["exp"].as_i64()?.checked_sub(issued)?.try_into().ok()
}
