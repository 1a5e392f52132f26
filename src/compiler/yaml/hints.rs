//! Guesses at what the author of a line that YAML refused or misread had meant.

pub fn syntax_hint(text: &str, position: usize) -> String {
    let line = line_at(text, position);
    // After a colon of the wrong kind, the parser fails only at the next key.
    let earlier = text[..position].lines().rev().filter(|line| !line.trim().is_empty()).take(2);
    let has_lookalike = |line: &str| {
        let after_key =
            line.trim_start_matches(|letter: char| letter.is_ascii_alphanumeric() || " _-".contains(letter));
        after_key.trim_start_matches(':').starts_with(['：', '\u{a0}', '\u{3000}'])
    };
    if line.starts_with("```") {
        "remove the Markdown fence around the spec".into()
    } else if line.trim_start_matches(' ').starts_with('\t') {
        "indent with spaces, not tabs".into()
    } else if let Some(line) = earlier.chain([line]).find(|line| has_lookalike(line)) {
        format!(
            "`{}` has a full-width colon or a special space; use ASCII ones",
            line.trim().chars().take(60).collect::<String>()
        )
    } else {
        quoting_hint(text, position).unwrap_or("check the indentation, quotes and brackets up to here".into())
    }
}

/// The quoted form of the line at `position`, if it is `key: value` with a value that YAML does not take as text.
pub fn quoting_hint(text: &str, position: usize) -> Option<String> {
    let (key, value) = line_at(text, position).trim_start_matches([' ', '-']).split_once(": ")?;
    let value = value.trim();
    if value.len() > 400 {
        return None;
    }
    let is_collection = |text: &str| text.starts_with(['{', '[']) && text.contains(": ");
    if key.starts_with('{') || is_collection(value) && value.ends_with(['}', ']']) {
        return Some("inside braces, put quotes around a value that holds `,`, `: `, `?`, `!` or brackets".into());
    }
    let is_misread = value.starts_with(['!', '{', '[', '\'', '*', '@', '`', '%']) || value.contains(": ");
    is_misread.then(|| format!("put it in quotes: {key}: {}", serde_json::Value::from(value)))
}

fn line_at(text: &str, position: usize) -> &str {
    text[text[..position].rfind('\n').map_or(0, |index| index + 1)..].lines().next().unwrap_or_default()
}
