//! The cookies of one session. All go back to the backend's origin, whatever their paths.

use std::sync::Mutex;

use axum::http::header::{HeaderMap, SET_COOKIE};
use indexmap::IndexMap;

/// As many as a browser must keep for one host.
const MAX_COOKIES: usize = 50;

#[derive(Default)]
pub struct Cookies(Mutex<IndexMap<String, String>>);

impl Cookies {
    /// Gives the values that are new.
    pub fn take_from(&self, reply: &HeaderMap) -> Vec<String> {
        let (mut jar, mut new) = (self.0.lock().unwrap(), Vec::new());
        for line in reply.get_all(SET_COOKIE).iter().filter_map(|line| line.to_str().ok()) {
            let mut parts = line.split(';').map(|part| part.split_once('=').map(|(name, it)| (name.trim(), it.trim())));
            let Some((name, value)) = parts.next().flatten() else { continue };
            if value.is_empty() || parts.flatten().any(says_expired) {
                jar.shift_remove(name);
            } else if (jar.len() < MAX_COOKIES || jar.contains_key(name))
                && jar.insert(name.into(), value.into()).is_none_or(|old| old != value)
            {
                new.push(value.into());
            }
        }
        new
    }

    pub fn get(&self, name: &str) -> Option<String> {
        self.0.lock().unwrap().get(name).cloned()
    }

    /// The value of the `Cookie` header. `None` if there are none.
    pub fn line(&self) -> Option<String> {
        let pairs = Vec::from_iter(self.0.lock().unwrap().iter().map(|(name, value)| format!("{name}={value}")));
        (!pairs.is_empty()).then(|| pairs.join("; "))
    }
}

fn says_expired((attribute, value): (&str, &str)) -> bool {
    let is_past =
        |date: String| jiff::fmt::rfc2822::parse(&date).is_ok_and(|it| it.timestamp() < jiff::Timestamp::now());
    attribute.eq_ignore_ascii_case("max-age") && value.parse::<i64>().is_ok_and(|seconds| seconds <= 0)
        || attribute.eq_ignore_ascii_case("expires") && is_past(value.replace('-', " "))
}
