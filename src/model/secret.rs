//! What a name tells about whether its value is a secret.

/// For names from outside the spec, where nothing declares what is secret.
pub fn sounds_secret(name: &str) -> bool {
    const ENDINGS: [&str; 9] =
        ["password", "passwd", "passphrase", "secret", "token", "apikey", "accesskey", "secretkey", "privatekey"];
    const POSITIONS: [&str; 3] = ["pagetoken", "nexttoken", "continuationtoken"];
    let plain = name.to_ascii_lowercase().replace(['_', '-'], "");
    let is_variable = ["_KEY", "_PASS", "_PWD", "_PAT"].iter().any(|ending| name.ends_with(ending));
    is_variable
        || ENDINGS.iter().any(|ending| plain.ends_with(ending))
            && !POSITIONS.iter().any(|ending| plain.ends_with(ending))
}
