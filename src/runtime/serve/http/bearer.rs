//! Finds the caller from the `Authorization` header, and tells one who is not known where to sign in (RFC 9728).

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use axum::extract::{FromRequestParts, State};
use axum::http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::json;

use super::App;
use super::members::Member;
use crate::serve::oidc::{Rejection, Tokens};
use crate::serve::options::Options;
use crate::serve::web::{self, Refusal};

pub const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";

/// This server as OAuth sees it.
pub struct Resource {
    tokens: Tokens,
    /// The public URL, without `/mcp`.
    root: String,
    scopes: Vec<String>,
}

/// A route that takes this runs only for a caller with a key or a token.
pub struct Known(pub Arc<Member>);

impl Resource {
    /// `None` without `--oidc-issuer`.
    pub fn new(options: &Options) -> Result<Option<Self>> {
        let Some(issuer) = options.oidc.issuer() else { return Ok(None) };
        let url = options.web.public_url(options.allow_http)?;
        let url = url.context("--oidc-issuer needs --public-url: the address at which clients reach this server")?;
        let root = url.strip_suffix("/mcp").unwrap_or(&url).to_owned();
        let tokens = Tokens::new(issuer, options.oidc.audience().unwrap_or(&format!("{root}/mcp")), options)?;
        let scopes = options.oidc.scopes();
        let is_plain = |byte: u8| byte.is_ascii_graphic() && !b"\"\\".contains(&byte);
        ensure!(scopes.concat().bytes().all(is_plain), "--oidc-scopes takes ASCII names, without quotes");
        Ok(Some(Self { tokens, root, scopes }))
    }

    /// `error` is a code of RFC 6750.
    fn refuse(&self, status: StatusCode, error: Option<&str>, message: String) -> Response {
        let mut challenge = format!(r#"Bearer resource_metadata="{}{METADATA_PATH}/mcp""#, self.root);
        if !self.scopes.is_empty() {
            challenge += &format!(r#", scope="{}""#, self.scopes.join(" "));
        }
        if let Some(error) = error {
            challenge += &format!(r#", error="{error}""#);
        }
        ([(WWW_AUTHENTICATE, challenge)], Refusal::new(status, message)).into_response()
    }

    async fn admit(&self, app: &App, token: &str) -> Result<Arc<Member>, Response> {
        let person = self.tokens.person(token).await.map_err(|rejection| match rejection {
            Rejection::Invalid(why) => {
                app.metrics.count_bad_key();
                self.refuse(StatusCode::UNAUTHORIZED, Some("invalid_token"), format!("The token is refused: {why}."))
            }
            Rejection::Unavailable(why) => {
                let error = format!("The token cannot be checked without the sign-in provider: {why}");
                Refusal::new(StatusCode::SERVICE_UNAVAILABLE, error).into_response()
            }
        })?;
        let member = app.members.of_person(person.clone());
        let member =
            member.map_err(|it| Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, it.to_string()).into_response())?;
        let member = member.ok_or_else(|| {
            let error = match person.groups.len() {
                0 => format!("The token of {} names no group (--oidc-groups-claim).", person.name),
                _ => format!("None of the groups of {} is among the `groups` of the keys file.", person.name),
            };
            self.refuse(StatusCode::FORBIDDEN, Some("insufficient_scope"), error)
        })?;
        member.handler.caller.backend.iter().for_each(|backend| backend.present(token));
        Ok(member)
    }
}

impl FromRequestParts<Arc<App>> for Known {
    type Rejection = Response;

    async fn from_request_parts(request: &mut Parts, app: &Arc<App>) -> Result<Self, Response> {
        let secret = take_secret(&mut request.headers);
        if let Some(member) = app.members.with_key(secret.as_deref().unwrap_or_default()) {
            return Ok(Self(member));
        }
        if let Some((resource, token)) = app.resource.as_ref().zip(secret) {
            return Box::pin(resource.admit(app, &token)).await.map(Self);
        }
        app.metrics.count_bad_key();
        let (status, how) = (StatusCode::UNAUTHORIZED, "as `Authorization: Bearer SECRET`.");
        Err(match &app.resource {
            Some(resource) => resource.refuse(status, None, format!("Sign in, and send the token or a key {how}")),
            None => ([(WWW_AUTHENTICATE, "Bearer")], Refusal::new(status, format!("Send a valid key, {how}")))
                .into_response(),
        })
    }
}

/// Takes it out of the headers, so that nothing further on can log or forward it.
fn take_secret(headers: &mut HeaderMap) -> Option<String> {
    let header = headers.remove(AUTHORIZATION)?;
    let (scheme, secret) = header.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| secret.trim().into())
}

pub async fn metadata(State(app): State<Arc<App>>) -> Response {
    let Resource { tokens, root, scopes } = app.resource.as_ref().expect("the route is there only with a provider");
    let mut document = json!({
        "resource": format!("{root}/mcp"),
        "resource_name": app.server.pipeline.api.name,
        "authorization_servers": [tokens.issuer().await],
        "bearer_methods_supported": ["header"],
    });
    if !scopes.is_empty() {
        document["scopes_supported"] = json!(scopes);
    }
    web::json(StatusCode::OK, document.to_string())
}
