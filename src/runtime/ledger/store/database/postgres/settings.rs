//! Reads a `postgres://` URL as libpq does: its parameters come before its parts, and those before the environment.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;
use url::Url;

use crate::backend::{Scrutiny, Tls};

const VARIABLES: [(&str, &str); 11] = [
    ("host", "PGHOST"),
    ("port", "PGPORT"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("dbname", "PGDATABASE"),
    ("options", "PGOPTIONS"),
    ("application_name", "PGAPPNAME"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
];
/// The keep-alive is there so that a firewall does not forget an idle connection.
const DEFAULTS: [(&str, &str); 2] = [("host", "localhost"), ("keepalives_idle", "60")];
/// URLs that are made for other programs often have these, which make no difference here.
const IGNORED: [&str; 4] = ["client_encoding", "gssencmode", "pgbouncer", "statement-cache-capacity"];

pub fn of(url: &Url) -> Result<(Config, MakeRustlsConnect)> {
    let mut settings = all_of(url);
    let (ssl_mode, scrutiny) = match settings.remove("sslmode").as_deref() {
        Some("disable") => (SslMode::Disable, Scrutiny::None),
        None | Some("allow" | "prefer") => (SslMode::Prefer, Scrutiny::None),
        Some("require") => (SslMode::Require, Scrutiny::None),
        Some("verify-ca") => (SslMode::Require, Scrutiny::Issuer),
        Some("verify-full") => (SslMode::Require, Scrutiny::IssuerAndName),
        Some(_) => return Err(anyhow!("sslmode takes disable, prefer, require, verify-ca or verify-full")),
    };
    let [ca_file, client_cert, client_key] = ["sslrootcert", "sslcert", "sslkey"].map(|name| {
        settings.remove(name).filter(|path| ssl_mode != SslMode::Disable && path != "system").map(PathBuf::from)
    });
    let tls = Tls { ca_file, client_cert, client_key }.config_with(scrutiny);
    let tls =
        tls.map_err(|error| anyhow!("its sslrootcert, sslcert or sslkey cannot be used: {}", error.root_cause()))?;

    let quoted =
        settings.iter().map(|(name, value)| format!("{name}='{}' ", value.replace('\\', r"\\").replace('\'', r"\'")));
    // The driver's error would name the parameter, which may be the rest of a password with an & in it.
    let mut config: Config = String::from_iter(quoted)
        .parse()
        .map_err(|_| anyhow!("a parameter of the URL is not known, or has a wrong value"))?;
    config.ssl_mode(ssl_mode);
    Ok((config, MakeRustlsConnect::new(tls)))
}

fn all_of(url: &Url) -> BTreeMap<String, String> {
    let port = url.port().map(|port| port.to_string()).unwrap_or_default();
    let parts = [
        ("host", url.host_str().unwrap_or_default().trim_matches(['[', ']'])),
        ("port", &port),
        ("user", url.username()),
        ("password", url.password().unwrap_or_default()),
        ("dbname", url.path().trim_start_matches('/')),
    ];
    let defaults = DEFAULTS.map(|(name, value)| (name.into(), value.into()));
    let variables = VARIABLES.map(|(name, variable)| (name.into(), std::env::var(variable).unwrap_or_default()));
    let parts = parts.map(|(name, text)| (name.into(), percent_decode_str(text).decode_utf8_lossy().into()));
    let all = defaults.into_iter().chain(variables).chain(parts).chain(url.query_pairs().into_owned());
    let mut settings = BTreeMap::new();
    settings.extend(all.filter(|(name, value)| !value.is_empty() && !IGNORED.contains(&name.as_str())));
    settings
}
