//! Tells from a name whether its value is a secret.

use heck::ToSnakeCase;

use crate::text::is_among;

/// These count at the end of a name, however its words are joined.
const ENDINGS: &str = "password passwd pwd passphrase passcode secret token jwt authorization credential cookie \
    apikey privatekey secretkey accesskey signingkey encryptionkey masterkey unlockkey authkey appkey subscriptionkey \
    securejsondata securesettings privatejwk";
/// These count only as a whole last word: `bypass` and `compat` are no secrets.
const LAST_WORDS: &str = "auth otp totp pass pat pin cvc cvv";
const CHINESE: &str = "密码 密碼 口令 密钥 秘钥 私钥 令牌 凭据";
/// These may follow a secret's name, as in `password_confirmation`.
const SUFFIXES: &str = "confirm confirmation repeat again hash value header string new old current pem base64";

/// For names where nothing declares what is secret: of fields, headers, arguments and environment variables.
/// `token_id`, `page_token`, `max_tokens` and a bare `key` are not secret.
pub fn sounds_secret(name: &str) -> bool {
    if !name.is_ascii() && CHINESE.split(' ').any(|word| name.contains(word)) && !name.contains("页令牌") {
        return true;
    }
    let ascii = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), " ").to_snake_case();
    let words = ascii.split('_').map(|word| if word == "base64" { word } else { without_number(word) });
    let mut words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    while words.pop_if(|last| is_among(last, SUFFIXES)).is_some() {}
    let joined = words.concat();
    let singular = joined.strip_suffix('s').unwrap_or(&joined);
    if is_cursor(singular) || is_count(&words) {
        return false;
    }
    ends_in(singular, ENDINGS) || words.last().is_some_and(|last| is_among(last, LAST_WORDS)) || is_key_variable(name)
}

fn without_number(word: &str) -> &str {
    word.trim_end_matches(|letter: char| letter.is_ascii_digit())
}

/// `STRIPE_KEY` is a credential, while a field such as `issue_key` is usually an id.
fn is_key_variable(name: &str) -> bool {
    const IDS: &str = "PARTITION ROUTING IDEMPOTENCY SHARD SORT CACHE";
    name.strip_suffix("_KEY").is_some_and(|kind| !ends_in(kind, IDS))
}

/// `name` is in lower case, without separators.
fn is_cursor(name: &str) -> bool {
    const ALWAYS: &str = "page paging pagination next prev previous continuation continue cursor marker scroll \
        skip idempotency";
    // After another word these tell what a credential is for: `email_change_token`.
    const ALONE: &str = "start starting resume sync delta change request clientrequest";
    name.strip_suffix("token")
        .is_some_and(|kind| ends_in(kind, ALWAYS) || is_among(kind.trim_start_matches("next"), ALONE))
}

/// Whether the name counts a language model's tokens, as `max_tokens` does.
fn is_count(words: &[&str]) -> bool {
    const MEASURES: &str = "max min num n total input output prompt completion cached reasoning thinking budget";
    matches!(words, [before @ .., "tokens"] if before.iter().any(|word| is_among(word, MEASURES)))
}

fn ends_in(name: &str, list: &str) -> bool {
    list.split(' ').any(|ending| name.ends_with(ending))
}
