//! Reads a `postgres://` URL. The driver knows all its parameters but those about certificates.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow};
use tokio_postgres::Config;
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;
use url::Url;

use crate::backend::{Scrutiny, Tls};
use crate::value::text::{url_encoded, with_causes};

/// So that a firewall does not forget an idle connection.
const KEEP_ALIVE_AFTER: Duration = Duration::from_secs(60);

pub fn of(url: &Url) -> Result<(Config, MakeRustlsConnect)> {
    let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
    let mut rest: Vec<_> = url.query_pairs().into_owned().collect();
    let mut take = |name: &str| {
        let given = rest.extract_if(.., |(key, _)| key == name).last().map(|(_, value)| value);
        given.or_else(|| variable(&format!("PG{}", name.to_uppercase())))
    };
    let (ssl_mode, scrutiny) = match take("sslmode").as_deref() {
        Some("disable") => (SslMode::Disable, Scrutiny::None),
        None | Some("allow" | "prefer") => (SslMode::Prefer, Scrutiny::None),
        Some("require") => (SslMode::Require, Scrutiny::None),
        Some("verify-ca") => (SslMode::Require, Scrutiny::Issuer),
        Some("verify-full") => (SslMode::Require, Scrutiny::IssuerAndName),
        Some(_) => return Err(anyhow!("sslmode takes disable, prefer, require, verify-ca or verify-full")),
    };
    let [ca_file, client_cert, client_key] =
        ["sslrootcert", "sslcert", "sslkey"].map(|name| take(name).map(PathBuf::from));
    let tls = Tls { ca_file, client_cert, client_key }.config_with(scrutiny)?;

    let mut plain = url.clone();
    let pairs = Vec::from_iter(rest.iter().map(|(name, value)| format!("{name}={}", url_encoded(value))));
    plain.set_query(Some(pairs.join("&").as_str()).filter(|query| !query.is_empty()));
    let mut config: Config =
        plain.as_str().parse().map_err(|error: tokio_postgres::Error| anyhow!(with_causes(&error)))?;
    if let Some(user) = variable("PGUSER").filter(|_| config.get_user().is_none()) {
        config.user(user);
    }
    if let Some(password) = variable("PGPASSWORD").filter(|_| config.get_password().is_none()) {
        config.password(password);
    }
    config.ssl_mode(ssl_mode).keepalives_idle(KEEP_ALIVE_AFTER);
    Ok((config, MakeRustlsConnect::new(tls)))
}
