//! `auth.sign`: hands each request to the spec's function, as the last thing before it leaves.

use std::panic::{AssertUnwindSafe, catch_unwind};

use axum::http::HeaderMap;
use url::Url;

use crate::contract::outgoing::Outgoing;

pub struct Signer {
    pub function: fn(&mut Outgoing),
    pub with: Vec<(&'static str, String)>,
}

impl Signer {
    pub(super) fn sign(&self, method: &str, url: &mut Url, headers: &mut HeaderMap, body: &[u8]) -> Result<(), &str> {
        let mut outgoing = Outgoing { method, url, headers, body, with: &self.with };
        let signed = catch_unwind(AssertUnwindSafe(|| (self.function)(&mut outgoing)));
        signed.map_err(|_| "The function of `auth.sign` panicked.")
    }
}
