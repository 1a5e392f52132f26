//! `${NAME}` and `${NAME:-default}` in a manifest, filled in from our environment when a server starts.

use indexmap::IndexSet;

use crate::runtime::mask::sounds_secret;

pub struct Placeholder<'a> {
    pub name: &'a str,
    pub default: Option<&'a str>,
}

/// Notes what it used and what it lacked.
#[derive(Default)]
pub struct Placeholders {
    pub missing: IndexSet<String>,
    /// The values of variables with names like those of credentials.
    pub secrets: Vec<String>,
}

impl Placeholders {
    pub fn fill(&mut self, text: &str) -> String {
        let mut filled = String::new();
        for (before, placeholder) in parts(text) {
            filled += before;
            let Some(Placeholder { name, default }) = placeholder else { continue };
            match std::env::var(name).ok().filter(|value| !value.is_empty()).or(default.map(Into::into)) {
                Some(value) => {
                    self.note(name, &value);
                    filled += &value;
                }
                None => _ = self.missing.insert(name.into()),
            }
        }
        filled
    }

    /// A folder's path is a variable too, and masking it would garble every listing.
    pub fn note(&mut self, name: &str, value: &str) {
        self.secrets.extend(sounds_secret(name).then(|| value.into()));
        self.secrets.extend(url::Url::parse(value).ok().and_then(|url| url.password().map(Into::into)));
    }
}

/// Each stretch of plain text, with the placeholder that follows it.
pub fn parts(mut text: &str) -> Vec<(&str, Option<Placeholder<'_>>)> {
    let mut parts = Vec::new();
    while let Some((before, rest)) = text.split_once("${")
        && let Some((inner, after)) = rest.split_once('}')
    {
        let (name, default) = inner.split_once(":-").map_or((inner, None), |(name, default)| (name, Some(default)));
        parts.push((before, Some(Placeholder { name, default })));
        text = after;
    }
    parts.push((text, None));
    parts
}
