//! Turns a document's Markdown and HTML into a short line of plain text.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use toolspec_model::text::excerpt;

/// As many whole sentences as fit in `limit` characters.
pub fn brief(text: &str, limit: usize) -> String {
    let plain = without_markup(excerpt(text, limit * 8));
    let mut line = String::new();
    for word in plain.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty()) {
        line.extend([if line.is_empty() { "" } else { " " }, word]);
        if line.len() > limit && line.chars().count() > limit {
            break;
        }
    }
    let Some((end, _)) = line.char_indices().nth(limit) else { return line };
    let head = &line[..end];
    match (last_sentence_end(head), head.rsplit_once(' ')) {
        (Some(end), _) => head[..end].to_owned(),
        (None, Some((words, _))) if words.len() > end / 2 => format!("{words}…"),
        (None, _) => format!("{head}…"),
    }
}

fn without_markup(text: Cow<str>) -> Cow<str> {
    static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
        let tags = "a|b|br|code|div|em|h[1-6]|i|img|li|note|ol|p|pre|span|strong|table|td|th|tr|ul";
        Regex::new(&format!(r"(?m)</?(?:{tags})(?: [^<>]*)?/?>|!?\[([^\[\]]*)\]\([^()]*\)|\*\*|```[a-z]*|^#+ "))
            .expect("the pattern is valid")
    });
    if !text.bytes().any(|byte| matches!(byte, b'<' | b'[' | b'*' | b'`' | b'#')) {
        return text;
    }
    MARKUP.replace_all(&text.replace("><", "> <").replace("<br", " <br"), "$1").into_owned().into()
}

fn last_sentence_end(text: &str) -> Option<usize> {
    let ends = text.char_indices().rev().map(|(index, mark)| (index + mark.len_utf8(), mark));
    ends.into_iter().find_map(|(end, mark)| {
        let abbreviated = || ["e.g.", "i.e.", " vs.", "Ex."].iter().any(|short| text[..end].ends_with(short));
        (mark == '。' || matches!(mark, '.' | '!' | '?') && text[end..].starts_with(' ') && !abbreviated())
            .then_some(end)
    })
}

/// The sentences that are not empty, with a full stop between them.
pub fn join<T: AsRef<str>>(sentences: impl IntoIterator<Item = T>) -> Option<String> {
    let mut out = String::new();
    for sentence in sentences.into_iter().filter(|sentence| !sentence.as_ref().is_empty()) {
        if !out.is_empty() {
            out.push_str(if out.ends_with(['.', '!', '?', ':', '。', '…']) { " " } else { ". " });
        }
        out.push_str(sentence.as_ref());
    }
    Some(out).filter(|out| !out.is_empty())
}

pub fn first_paragraph(text: &str) -> String {
    let lines = text.lines().map(str::trim).skip_while(|line| line.is_empty() || line.starts_with('#'));
    lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}
