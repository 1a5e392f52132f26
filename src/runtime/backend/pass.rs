//! What a login gives, as it goes with each request: a token, cookies and a CSRF value.

use axum::http::header::{COOKIE, HeaderMap, HeaderName};
use percent_encoding::percent_decode_str;

use super::cookies::Cookies;
use super::settings::secret_header;
use crate::contract::backend::{Csrf, CsrfSource, Login};

#[derive(Default)]
pub struct Pass {
    pub headers: HeaderMap,
    /// Encoded `name=value` pairs.
    pub query: Vec<String>,
    pub cookies: Cookies,
}

impl Pass {
    /// False if no header can hold the value.
    pub fn set_header(&mut self, name: &str, value: &str) -> bool {
        secret_header(value).map(|value| self.headers.insert(header_name(name), value)).is_some()
    }

    pub fn add_headers_to(&self, headers: &mut HeaderMap, login: &Login) {
        self.headers.iter().for_each(|(name, value)| _ = headers.insert(name, value.clone()));
        if !login.keeps_cookies {
            return;
        }
        headers.extend(self.cookies.line().and_then(|line| Some((COOKIE, secret_header(&line)?))));
        if let Some(Csrf { header, source: CsrfSource::Cookie(name), .. }) = &login.csrf {
            let value =
                self.cookies.get(name).and_then(|it| secret_header(&percent_decode_str(&it).decode_utf8_lossy()));
            headers.extend(value.map(|value| (header_name(header), value)));
        }
    }
}

fn header_name(name: &str) -> HeaderName {
    HeaderName::try_from(name).expect("the compiler checks it")
}
