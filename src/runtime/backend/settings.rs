//! The `${NAME}` settings of a spec, and the credentials made from them.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use axum::http::header::{ACCEPT, AUTHORIZATION, HeaderMap, HeaderName, HeaderValue, USER_AGENT};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use indexmap::IndexSet;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use toolspec_model::placeholder::Placeholder;

use super::signer::Signer;
use crate::contract::backend::{self as api, Address, Basic, Exchange, Login, LoginValue, Piece, Sign, Template};
use crate::value::text::url_encoded;

pub type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

/// The values of a spec's settings, for one account.
#[derive(Clone)]
pub struct Settings {
    spec: &'static api::Backend,
    pub scheme: Scheme,
    values: BTreeMap<&'static str, SecretString>,
    /// The settings that hold a `${NAME}` which nobody filled in, each with an explanation.
    unfilled: BTreeMap<&'static str, String>,
}

/// The parts of a spec that say how an account proves who it is.
#[derive(Clone, Copy)]
pub struct Scheme {
    headers: &'static [(&'static str, Template)],
    query: &'static [(&'static str, Template)],
    basic: Option<&'static Basic>,
    sign: Option<&'static Sign>,
    pub login: Option<&'static Login>,
}

impl Scheme {
    pub fn of(spec: &'static api::Backend) -> Self {
        let (basic, sign, login) = (spec.basic.as_ref(), spec.sign.as_ref(), spec.login.as_ref());
        Self { headers: spec.headers, query: spec.query, basic, sign, login }
    }

    pub fn of_exchange(exchange: &'static Exchange) -> Self {
        Self { headers: exchange.headers, query: &[], basic: None, sign: None, login: Some(&exchange.login) }
    }

    pub fn setting_names(self) -> impl Iterator<Item = &'static str> {
        self.templates().into_iter().flat_map(settings_of).map(|(name, _)| name)
    }

    /// The settings to check when the credentials are rejected.
    pub fn credential_names(self) -> String {
        named_in(self.templates())
    }

    /// The settings that make up a login or a Basic header: those that are secret, or else those that say whose it is.
    pub fn login_settings(self, are_secret: bool) -> Vec<&'static str> {
        let pieces = self.login_templates().into_iter().flatten();
        let name = |piece: &Piece| match piece {
            Piece::Setting { name, secret, .. } if *secret == are_secret => Some(*name),
            _ => None,
        };
        pieces.filter_map(name).collect()
    }

    fn basics(self) -> impl Iterator<Item = &'static Basic> {
        self.basic.into_iter().chain(self.login.and_then(|login| login.basic.as_ref()))
    }

    fn templates(self) -> Vec<Template> {
        let named = self.headers.iter().chain(self.query).chain(self.sign.into_iter().flat_map(|sign| sign.with));
        let mut all: Vec<Template> = named.map(|(_, template)| *template).collect();
        if let Some(Address::Url(url)) = self.login.map(|login| &login.address) {
            all.push(url);
        }
        all.extend(self.login_templates());
        all
    }

    fn login_templates(self) -> Vec<Template> {
        let mut all: Vec<Template> = self.basics().flat_map(|basic| [basic.username, basic.password]).collect();
        for (_, value) in self.login.iter().flat_map(|login| login.body) {
            if let LoginValue::Text(template) = value {
                all.push(template);
            }
        }
        all
    }
}

/// The credentials sent with every request, apart from the login token.
pub struct Credentials {
    pub headers: HeaderMap,
    /// Encoded `name=value` pairs.
    pub query: Vec<String>,
    pub signer: Option<Signer>,
}

impl Settings {
    pub fn read(spec: &'static api::Backend, environment: Environment) -> Self {
        // A file saved on Windows, or a mounted secret, leaves a line end on the value.
        let clean = |value: String| value.trim_end_matches(['\r', '\n']).to_owned();
        let (mut values, mut unfilled) = (BTreeMap::new(), BTreeMap::new());
        for (name, default) in names(spec, true) {
            let may_be_empty =
                || spec.basic.iter().flat_map(|it| settings_of(it.password)).any(|it| it == (name, None));
            let Some(value) = environment(name).map(clean).filter(|it| !it.is_empty() || may_be_empty()) else {
                continue;
            };
            match unexpanded(&value) {
                None => _ = values.insert(name, value.into()),
                Some(placeholder) if default.is_some() => placeholder.warn(name),
                Some(placeholder) => _ = unfilled.insert(name, placeholder.explain()),
            }
        }
        Self { spec, scheme: Scheme::of(spec), values, unfilled }
    }

    pub fn under(self, scheme: Scheme) -> Self {
        Self { scheme, ..self }
    }

    /// The error lists all the missing settings at once.
    pub fn check(&self, needs_base_url: bool) -> Result<()> {
        let templates = needs_base_url.then_some(self.spec.base_url).into_iter().chain(self.scheme.templates());
        let used = templates.flat_map(settings_of).chain(self.spec.env.iter().copied());
        let missing = used.filter(|(name, default)| self.get(name, *default).is_none());
        let missing: IndexSet<_> = missing
            .map(|(name, _)| self.unfilled.get(name).map_or(name.into(), |why| format!("{name} ({why})")))
            .collect();
        if !missing.is_empty() {
            bail!("missing settings: {}. Set them in the server's environment", Vec::from_iter(missing).join(", "));
        }
        Ok(())
    }

    pub fn with(mut self, name: &'static str, value: &str) -> Self {
        self.values.insert(name, value.into());
        self
    }

    pub fn fill(&self, template: Template) -> String {
        let text = |piece: &Piece| match piece {
            Piece::Text(text) => *text,
            Piece::Setting { name, default, .. } => self.get(name, *default).unwrap_or_default(),
        };
        template.iter().map(text).collect()
    }

    /// What expressions see as `env`.
    pub fn public(&self) -> Value {
        self.spec.env.iter().map(|(name, default)| (*name, self.get(name, *default))).collect()
    }

    /// The headers and query values that contain non-secret settings. These may select a tenant, so approvals are bound
    /// to them.
    pub fn plain_headers(&self) -> Vec<(&'static str, Value)> {
        let has = |template: Template, is_secret: bool| {
            template.iter().any(|piece| matches!(piece, Piece::Setting { secret, .. } if *secret == is_secret))
        };
        let plain =
            self.scheme.headers.iter().chain(self.scheme.query).filter(|(_, it)| has(it, false) && !has(it, true));
        plain.map(|(name, template)| (*name, self.fill(template).into())).collect()
    }

    pub fn secrets(&self) -> Vec<String> {
        let mut secrets = Vec::new();
        for piece in self.scheme.templates().into_iter().flatten() {
            if let Piece::Setting { name, default, secret: true } = piece {
                secrets.extend(self.get(name, *default).map(|secret| secret.trim().to_owned()));
            }
        }
        for basic in self.scheme.basics() {
            secrets.push(self.basic_token(basic));
            // With no password, the user name is an API key.
            if self.fill(basic.password).is_empty() {
                secrets.push(self.fill(basic.username));
            }
        }
        secrets
    }

    pub fn credentials(&self) -> Result<Credentials> {
        let mut headers = HeaderMap::new();
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, */*;q=0.8"));
        headers.insert(USER_AGENT, HeaderValue::from_static(concat!("toolspec/", env!("CARGO_PKG_VERSION"))));
        for (name, template) in self.scheme.headers.iter().filter(|(_, template)| !self.is_unset(template)) {
            let value = secret_header(&self.fill(template)).with_context(|| {
                format!(
                    "the {name} header cannot hold a line break or control character. Check {}",
                    named_in([*template])
                )
            })?;
            headers.insert(HeaderName::try_from(*name)?, value);
        }
        let basic =
            self.scheme.basic.iter().filter(|basic| !self.is_unset(basic.username) || !self.is_unset(basic.password));
        headers.extend(basic.filter_map(|basic| Some((AUTHORIZATION, self.basic_header(basic)?))));
        let pair = |(name, template): &(&str, Template)| [name, &*self.fill(template)].map(url_encoded).join("=");
        let query = self.scheme.query.iter().filter(|(_, template)| !self.is_unset(template)).map(pair).collect();
        let signer = self.scheme.sign.map(|Sign { function, with }| Signer {
            function: *function,
            with: with.iter().map(|(name, template)| (*name, self.fill(template))).collect(),
        });
        Ok(Credentials { headers, query, signer })
    }

    /// An optional credential, `${NAME:-}`, is left out unless it is set: backends refuse an empty one.
    fn is_unset(&self, template: Template) -> bool {
        let mut settings = settings_of(template).peekable();
        settings.peek().is_some() && settings.all(|(name, default)| self.get(name, default) == Some(""))
    }

    pub fn basic_header(&self, basic: &Basic) -> Option<HeaderValue> {
        secret_header(&format!("Basic {}", self.basic_token(basic)))
    }

    fn basic_token(&self, basic: &Basic) -> String {
        let half = |template| match self.fill(template) {
            text if basic.is_form_encoded => url::form_urlencoded::byte_serialize(text.as_bytes()).collect(),
            text => text,
        };
        BASE64_STANDARD.encode([basic.username, basic.password].map(half).join(":"))
    }

    pub fn value_of(&self, name: &str) -> &str {
        self.get(name, None).unwrap_or_default()
    }

    fn get(&self, name: &str, default: Option<&'static str>) -> Option<&str> {
        self.values.get(name).map(ExposeSecret::expose_secret).or(default)
    }
}

/// A `${NAME}` that nobody filled in. Claude Code passes it on as text if NAME is not set, and Codex always does.
pub struct Unexpanded {
    /// The variable's name, without its default, which may be secret.
    name: String,
}

/// Inside a longer value only a name in capitals counts, so that `pa${ss}word` is still a password.
pub fn unexpanded(value: &str) -> Option<Unexpanded> {
    let value = value.trim();
    value.match_indices("${").find_map(|(start, _)| {
        let (inside, after) = value[start + 2..].split_once('}')?;
        let name = Placeholder::of(inside).name;
        // Editors write `${env:NAME}` and `${input:api-key}`.
        let is_name = name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
            && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_:.-".contains(letter));
        let is_whole = start == 0 && after.is_empty();
        let is_in_capitals = !name.trim_start_matches("env:").contains(char::is_lowercase);
        (is_name && (is_whole || is_in_capitals)).then(|| Unexpanded { name: name.into() })
    })
}

impl Unexpanded {
    pub fn explain(&self) -> String {
        format!("it holds the text ${{{}}}, which was not filled in", self.name)
    }

    /// Logs that an optional setting is treated as unset.
    pub fn warn(&self, setting: &str) {
        tracing::warn!("{setting} counts as unset: {}", self.explain());
    }
}

pub fn secret_header(text: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::try_from(text.trim()).ok()?;
    value.set_sensitive(true);
    Some(value)
}

pub fn named_in(templates: impl IntoIterator<Item = Template>) -> String {
    let names: Vec<_> = templates.into_iter().flat_map(settings_of).map(|(name, _)| name).collect();
    if names.is_empty() { "the spec's backend section".into() } else { names.join(", ") }
}

/// Each setting, with its default.
pub fn names(spec: &'static api::Backend, with_base_url: bool) -> Vec<(&'static str, Option<&'static str>)> {
    let schemes = std::iter::once(Scheme::of(spec)).chain(spec.exchange.as_ref().map(Scheme::of_exchange));
    let templates = with_base_url.then_some(spec.base_url).into_iter().chain(schemes.flat_map(Scheme::templates));
    let all: IndexSet<_> = templates.flat_map(settings_of).chain(spec.env.iter().copied()).collect();
    all.into_iter().collect()
}

pub(super) fn settings_of(template: Template) -> impl Iterator<Item = (&'static str, Option<&'static str>)> {
    template.iter().filter_map(|piece| match piece {
        Piece::Setting { name, default, .. } => Some((*name, *default)),
        Piece::Text(_) => None,
    })
}
