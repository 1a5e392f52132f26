//! The accounts under which callers reach the backend: the server's own, a key's, or that of a person who signed in.
//!
//! Each account is a [`Backend`] with its own credentials and token. They share only connections.

use std::collections::BTreeMap;
use std::sync::{Arc, RwLock};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};

use super::Backend;
use super::address::BaseUrl;
use super::http::Http;
use super::settings::{self, Environment, Scheme, Settings, unexpanded};
use super::tls::Tls;
use crate::contract::backend as api;
use crate::value::mask::Masker;

#[derive(Clone)]
pub struct BackendOptions {
    pub base_url: Option<String>,
    pub allow_http: bool,
    pub timeout: Duration,
    pub max_reply_bytes: usize,
    pub tls: Tls,
}

pub struct Accounts {
    /// The normalised base URL. Empty if it is not set.
    pub backend_id: String,
    /// The server's own account. An error if settings are missing, which matters only when it is used.
    pub own: Result<Backend>,
    shared: Arc<Shared>,
}

pub(super) struct Shared {
    pub spec: &'static api::Backend,
    pub options: BackendOptions,
    /// Those of the server's environment.
    pub settings: Settings,
    pub http: Http,
    /// The secret arguments of the latest writes, newest first, and a masker for them. The backend may echo one
    /// caller's to another.
    pub secrets_sent: RwLock<(Vec<String>, Masker)>,
}

impl Accounts {
    /// Makes no connection.
    pub fn new(spec: &'static api::Backend, options: &BackendOptions, environment: Environment) -> Self {
        let shared = Arc::new(Shared {
            spec,
            options: options.clone(),
            settings: Settings::read(spec, environment),
            http: Http::new(options.timeout, options.max_reply_bytes, options.tls.clone()),
            secrets_sent: RwLock::default(),
        });
        let own = match &spec.exchange {
            Some(exchange) if exchange.is_the_only_way => Err(anyhow!(
                "the spec's only `auth` is `exchange`, which needs a caller who has signed in (--http with --oidc-issuer)"
            )),
            _ => Backend::new(&shared, "", shared.settings.clone()),
        };
        let backend_id = shared.base_url().map(|base| base.to_text()).unwrap_or_default();
        Self { backend_id, own, shared }
    }

    /// The account that a key's `settings` describe. What they leave out comes from the server's environment.
    pub fn of_key(&self, account: &str, given: &BTreeMap<String, String>) -> Result<Backend> {
        let mut settings = self.shared.settings.clone();
        // One backend for all, or two callers could write to a record without taking turns.
        let in_base_url = |name: &&str| settings::settings_of(self.shared.spec.base_url).any(|(it, _)| it == *name);
        let known: Vec<_> = settings.scheme.setting_names().filter(|name| !in_base_url(name)).collect();
        for (name, value) in given {
            let name = known.iter().find(|known| *known == name).with_context(|| {
                format!("its `settings` may hold only the backend's credentials and headers: [{}]", known.join(", "))
            })?;
            ensure!(!value.is_empty(), "its {name} is empty");
            ensure!(unexpanded(value).is_none(), "its {name} is a variable, and none is filled in here");
            settings = settings.with(name, value);
        }
        // Half of an account would try one user's password for another, and could lock that one out.
        let halves = [false, true].map(|are_secret| settings.scheme.login_settings(are_secret));
        let [has_user, has_secret] = halves.each_ref().map(|half| half.iter().any(|name| given.contains_key(*name)));
        let missing = &halves[usize::from(has_user)];
        ensure!(
            has_user == has_secret || missing.is_empty(),
            "its `settings` hold half of a login. Add {}",
            missing.join(" or ")
        );
        Backend::new(&self.shared, account, settings)
    }

    /// The account that the spec's `exchange` gives a person who has signed in. `None` if the spec has no `exchange`.
    pub fn of_person(&self, account: &str) -> Result<Option<Backend>> {
        let scheme = self.shared.spec.exchange.as_ref().map(Scheme::of_exchange);
        scheme.map(|it| Backend::new(&self.shared, account, self.shared.settings.clone().under(it))).transpose()
    }
}

impl Shared {
    pub fn base_url(&self) -> Result<BaseUrl> {
        let (url, source) = match &self.options.base_url {
            Some(url) => (url.clone(), "--base-url".into()),
            None => (self.settings.fill(self.spec.base_url), settings::named_in([self.spec.base_url])),
        };
        BaseUrl::parse(&url, self.spec.prefix, &source, self.options.allow_http)
    }
}
