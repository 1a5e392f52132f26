//! Names that clients and the spec accept, and what a name tells about the thing it names.

use std::collections::{HashMap, HashSet};

use heck::{ToSnakeCase, ToUpperCamelCase};

use super::prose;

/// Clients drop tools and properties with longer names.
const MAX_LENGTH: usize = 64;
/// How many characters of a text are made into a name.
const MAX_READ: usize = 400;

/// Hands out each name once.
pub struct Namespace {
    max_length: usize,
    taken: HashSet<String>,
    next_number: HashMap<String, usize>,
}

impl Default for Namespace {
    fn default() -> Self {
        Self { max_length: MAX_LENGTH, taken: HashSet::new(), next_number: HashMap::new() }
    }
}

impl Namespace {
    /// Leaves room for what clients put in front: `mcp__SERVER__` at most.
    pub fn for_tools(server: &str) -> Self {
        // Gemini CLI keeps the last 30 characters of a name, whatever its prefix.
        const ALWAYS_KEPT: usize = 30;
        // Leave spare room, since a user may register the server under a longer name.
        const MOST: usize = 48;
        let room = MAX_LENGTH.saturating_sub("mcp____".len() + server.len());
        Self { max_length: room.clamp(ALWAYS_KEPT, MOST), ..Self::default() }
    }

    /// False if the name is taken.
    pub fn reserve(&mut self, name: &str) -> bool {
        self.taken.insert(name.to_owned())
    }

    /// `wanted`, which is ASCII, made short enough and numbered if it has to be.
    pub fn unique(&mut self, wanted: &str, separator: &str) -> String {
        let mut name = shorten(wanted, self.max_length);
        while !self.reserve(&name) {
            let number = self.next_number.entry(shorten(wanted, self.max_length - 8)).or_insert(1);
            *number += 1;
            let suffix = format!("{separator}{number}");
            name = shorten(wanted, self.max_length - suffix.len()) + &suffix;
        }
        name
    }
}

/// Clips the longest words, since any word may be the one that tells two names apart.
fn shorten(name: &str, limit: usize) -> String {
    if name.len() <= limit {
        return name.to_owned();
    }
    let clipped = |width| name.split('_').map(|word| clip(word, width)).collect::<Vec<_>>().join("_");
    let fitting = (4..=limit).rev().map(clipped).find(|name| name.len() <= limit);
    fitting.unwrap_or_else(|| {
        // Drop words from the middle, since the verb at the start and the noun at the end say most.
        let (name, half) = (clipped(4), (limit - 1) / 2);
        let start = name[..=half].rsplit_once('_').map_or("", |(words, _)| words);
        let end = name[name.len() - (limit - start.len())..].split_once('_').map_or("", |(_, words)| words);
        format!("{start}_{end}")
    })
}

/// A version stays whole, since `v1beta1` and `v1beta2` differ only at the end.
fn clip(word: &str, width: usize) -> &str {
    let is_version = word.len() <= "v1alpha1".len() && word.ends_with(|c: char| c.is_ascii_digit());
    if is_version { word } else { &word[..word.len().min(width)] }
}

fn ascii(text: &str) -> String {
    text.chars().take(MAX_READ).map(|c| if c.is_ascii_alphanumeric() { c } else { ' ' }).collect()
}

/// Empty if the text has no ASCII letter or digit.
pub fn snake(text: &str) -> String {
    ascii(text).to_snake_case()
}

pub fn words(text: &str) -> Vec<String> {
    snake(text).split_terminator('_').map(str::to_owned).collect()
}

/// Lower case without separators, to compare `page_size` with `pageSize`.
pub fn squashed(text: &str) -> String {
    text.chars().take(MAX_READ).filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

pub fn type_name(text: &str) -> String {
    let plain = text.starts_with(|c: char| c.is_ascii_uppercase()) && text.chars().all(|c| c.is_ascii_alphanumeric());
    let name = if plain { text.to_owned() } else { ascii(text).to_upper_camel_case() };
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) { name } else { format!("Type{name}") }
}

/// A portable name for each wire name. Each comes paired with a prefix, such as `body`, that is used if the name is
/// taken. Names that need no change are assigned first.
pub fn fields(wires: &[(&str, &str)]) -> Vec<String> {
    let mut names = Namespace::default();
    // The server drops an argument of this name, which one client adds to every call.
    names.reserve("wait_for_previous");
    let kept: Vec<bool> = wires.iter().map(|(wire, _)| is_portable(wire) && names.reserve(wire)).collect();
    let named = wires.iter().zip(kept).map(|((wire, place), kept)| match (kept, is_portable(wire)) {
        (true, _) => (*wire).to_owned(),
        (false, true) => names.unique(&format!("{place}_{wire}"), "_"),
        (false, false) => names.unique(&portable(wire), "_"),
    });
    named.collect()
}

/// A portable name is ASCII only, so a wire name with other letters is added to the description.
pub fn with_lost_name(wire: &str, description: Option<String>) -> Option<String> {
    let is_lost = wire.contains(|c: char| c.is_alphanumeric() && !c.is_ascii());
    if !is_lost || description.as_ref().is_some_and(|text| text.starts_with(wire)) {
        return description;
    }
    prose::join([prose::brief(wire, MAX_LENGTH), description.unwrap_or_default()])
}

/// Whether the name can be used unquoted in an expression or a dotted path.
pub fn is_identifier(name: &str) -> bool {
    name.len() <= MAX_LENGTH
        && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !["true", "false", "null", "in"].contains(&name)
}

pub fn is_header(name: &str) -> bool {
    http::header::HeaderName::try_from(name).is_ok()
}

fn is_portable(name: &str) -> bool {
    (1..=MAX_LENGTH).contains(&name.len()) && name.chars().all(is_name_character)
}

fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_.-".contains(c)
}

fn portable(wire: &str) -> String {
    let signs = [("<=", " lte"), (">=", " gte"), ("<", " lt"), (">", " gt"), ("!", " not"), ("+", " plus ")];
    let spelt = signs.iter().fold(wire.to_owned(), |name, (sign, word)| name.replace(sign, word));
    let parts: Vec<_> = spelt.split(|c| !is_name_character(c)).filter(|part| !part.is_empty()).collect();
    if parts.is_empty() { "field".to_owned() } else { parts.join("_") }
}

/// Whether a header, parameter or security scheme of this name acts as another user.
pub fn is_impersonation(name: &str) -> bool {
    let name = format!("_{}_", snake(name));
    ["_sudo_", "_impersonat", "_on_behalf_", "_run_as_", "_act_as_", "_x_as_user_"]
        .iter()
        .any(|sign| name.contains(sign))
        || name == "_as_user_"
}
