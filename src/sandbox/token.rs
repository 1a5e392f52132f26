//! JSON Web Tokens, signed with HS256.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::hmac;
use ring::rand::SystemRandom;
use serde::{Deserialize, Serialize};
use serde_json::json;

const LIFE_SECONDS: i64 = 24 * 60 * 60;

static KEY: LazyLock<hmac::Key> =
    LazyLock::new(|| hmac::Key::generate(hmac::HMAC_SHA256, &SystemRandom::new()).expect("the system has randomness"));

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Claims {
    pub sub: String,
    pub generation: u64,
    exp: i64,
}

#[derive(Debug, PartialEq)]
pub enum Invalid {
    Forged,
    Expired,
}

/// `now` is in seconds since 1970.
pub fn issue(username: &str, generation: u64, now: i64) -> String {
    let claims = Claims { sub: username.into(), generation, exp: now + LIFE_SECONDS };
    let parts = [json!({ "alg": "HS256", "typ": "JWT" }), json!(claims)];
    let signed = parts.map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    format!("{signed}.{}", URL_SAFE_NO_PAD.encode(hmac::sign(&KEY, signed.as_bytes())))
}

pub fn verify(token: &str, now: i64) -> Result<Claims, Invalid> {
    let claims = signed_claims(token).ok_or(Invalid::Forged)?;
    if now < claims.exp { Ok(claims) } else { Err(Invalid::Expired) }
}

fn signed_claims(token: &str) -> Option<Claims> {
    let (signed, signature) = token.rsplit_once('.')?;
    hmac::verify(&KEY, signed.as_bytes(), &URL_SAFE_NO_PAD.decode(signature).ok()?).ok()?;
    serde_json::from_slice(&URL_SAFE_NO_PAD.decode(signed.split_once('.')?.1).ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_lasts_24_hours() {
        let token = issue("admin", 0, 1_000);
        assert_eq!(verify(&token, 87_399).unwrap().sub, "admin");
        assert_eq!(verify(&token, 87_400), Err(Invalid::Expired));
    }

    #[test]
    fn a_signature_fits_only_its_own_claims() {
        let (ours, theirs) = (issue("admin", 0, 0), issue("auditor", 0, 0));
        let mixed = format!("{}.{}", ours.rsplit_once('.').unwrap().0, theirs.rsplit_once('.').unwrap().1);
        assert_eq!(verify(&mixed, 0), Err(Invalid::Forged));
    }
}
