//! Where the backend is, and whether credentials may go there.

use anyhow::{Result, anyhow, ensure};
use url::{Host, Url};

pub struct BaseUrl {
    origin: Url,
    /// The URL's path without the prefix, and without a trailing slash.
    root: String,
    prefix: &'static str,
}

impl BaseUrl {
    /// `source` names the setting, for errors.
    pub fn parse(text: &str, prefix: &'static str, source: &str, allow_http: bool) -> Result<Self> {
        let url = checked_url(text, source, allow_http)?;
        ensure!(url.query().is_none() && url.fragment().is_none(), "the URL in {source} must hold no ? or #");
        let path = url.path().trim_end_matches('/');
        let root = path.strip_suffix(prefix).unwrap_or(path).into();
        Ok(Self { origin: url.join("/")?, root, prefix })
    }

    /// The store knows a backend by this text, so it must never change.
    pub fn to_text(&self) -> String {
        [&self.origin.origin().ascii_serialization(), &self.root, self.prefix].concat()
    }

    /// `path` may have a query.
    pub fn join(&self, path: &str, root: bool) -> Url {
        let path = path.split_once('#').map_or(path, |(sent, _)| sent);
        let (path, query) = path.split_once('?').map_or((path, None), |(path, query)| (path, Some(query)));
        let mut url = self.origin.clone();
        url.set_path(&[&*self.root, if root { "" } else { self.prefix }, path].concat());
        url.set_query(query);
        url
    }
}

/// Errors never quote the text, which may hold a password.
pub fn checked_url(text: &str, source: &str, allow_http: bool) -> Result<Url> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or_else(|| anyhow!("{source} is not a URL like https://api.example.com/v1"))?;
    ensure!(
        url.username().is_empty() && url.password().is_none(),
        "the URL in {source} must hold no user name or password. Put them under `auth` in the spec"
    );
    ensure!(
        url.scheme() == "https" || is_loopback(&url) || allow_http,
        "{source} is plain HTTP to {}, so anyone on the way could read the credentials and change a write. \
         Use https://, or accept that risk with --allow-http (TOOLSPEC_ALLOW_HTTP=1)",
        url.host_str().unwrap_or_default()
    );
    Ok(url)
}

/// Normalises a base URL, so that `localhost`, `127.0.0.1` and `[::1]` count as the same backend.
pub fn canonical_base_url(backend: &str) -> String {
    backend.replacen("://localhost", "://127.0.0.1", 1).replacen("://[::1]", "://127.0.0.1", 1)
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_for_loopback_unless_allowed() {
        for url in ["http://localhost:1", "http://127.8.0.1", "http://[::1]:1", "https://api.example.com"] {
            assert!(checked_url(url, "URL", false).is_ok(), "{url}");
        }
        for url in
            ["http://api.example.com", "http://localhost.example.com", "http://127.0.0.1.example", "http://192.0.2.1"]
        {
            assert!(checked_url(url, "URL", false).unwrap_err().to_string().contains("--allow-http"), "{url}");
            assert!(checked_url(url, "URL", true).is_ok(), "{url}");
        }
    }

    #[test]
    fn the_prefix_is_there_once_however_the_url_is_typed() {
        for end in ["", "/", "/api/v1", "/api/v1/", "/api/v1 \r\n"] {
            let base = BaseUrl::parse(&format!("https://example.com/gw{end}"), "/api/v1", "URL", false).unwrap();
            assert_eq!(base.join("/a?b=c", false).as_str(), "https://example.com/gw/api/v1/a?b=c");
            assert_eq!(base.join("/a", true).as_str(), "https://example.com/gw/a");
        }
    }

    #[test]
    fn a_password_in_the_url_is_refused_and_not_repeated() {
        let error = checked_url("https://me:hunter2@example.com", "URL", false).unwrap_err().to_string();
        assert!(error.contains("no user name or password") && !error.contains("hunter2"), "{error}");
    }
}
