//! Helpers for quoting text in messages.

use std::borrow::Cow;

use serde_json::Value;

/// At most `limit` characters, and an ellipsis if there were more.
pub fn excerpt(text: &str, limit: usize) -> Cow<'_, str> {
    match (text.len() > limit).then(|| text.char_indices().nth(limit)).flatten() {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// Escapes the characters that could break a line, control a terminal or reverse the reading direction.
pub fn printable(text: &str) -> String {
    let is_unsafe = |character: char| {
        character.is_control()
            || matches!(character, '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
    };
    // Only these bytes start such a character, and looking for them is many times quicker than decoding.
    let may_start_one = |byte: u8| (byte < 0x20) | matches!(byte, 0x7f | 0xc2 | 0xd8 | 0xe2 | 0xef);
    if !text.bytes().fold(false, |found, byte| found | may_start_one(byte)) {
        return text.into();
    }
    let mut out = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' => out.push_str("\\n"),
            // Use JSON's escape syntax, so that a line of JSON stays valid.
            _ if is_unsafe(character) => out.push_str(&format!("\\u{:04x}", u32::from(character))),
            _ => out.push(character),
        }
    }
    out
}

/// The candidate that `given` is most likely a typo for.
pub fn nearest<'a>(given: &str, candidates: &[&'a str]) -> Option<&'a str> {
    let plain = |name: &str| excerpt(name, 80).to_lowercase().replace(['_', '-'], "");
    let given = plain(given);
    let scored =
        candidates.iter().rev().map(|name| (strsim::normalized_damerau_levenshtein(&given, &plain(name)), *name));
    scored.filter(|(score, _)| *score >= 0.5).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

/// A value as it goes into a URL, a header or a sentence: a string without its quotes.
pub fn plain(value: &Value) -> Cow<'_, str> {
    value.as_str().map_or_else(|| value.to_string().into(), Cow::Borrowed)
}

/// Whether `word` is one of the words of `list`, which has spaces between them.
pub fn is_among(word: &str, list: &str) -> bool {
    list.as_bytes().split(|byte| *byte == b' ').any(|known| known == word.as_bytes())
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_kind_of_unsafe_character_is_spelt_out() {
        for code in [0x1b, 0x7f, 0x9b, 0x61c, 0x200b, 0x202e, 0x2069, 0xfeff] {
            let text = format!("上{}，", char::from_u32(code).unwrap());
            assert_eq!(super::printable(&text), format!("上\\u{code:04x}，"));
        }
    }
}
