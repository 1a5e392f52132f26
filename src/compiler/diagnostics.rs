//! Collects errors and warnings, and shows them as rustc does.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Origin, Renderer, Snippet};

/// Longer lines, as in minified JSON, get a position and no excerpt.
const MAX_EXCERPT: usize = 4096;
/// The names that are looked at for all suggestions together.
const MAX_COMPARED: usize = 500_000;

/// Bytes of the spec's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Diagnostic {
    span: Span,
    /// `None` for a warning.
    kind: Option<ErrorKind>,
    message: String,
    hint: String,
}

/// For a program that acts on an error, and must not depend on its wording.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ErrorKind {
    /// Argument types lie one inside the other for longer than rustc can follow.
    LongChain,
    Other,
}

pub struct SpecError {
    pub line: usize,
    pub kind: ErrorKind,
    pub message: String,
}

pub struct Report<'a> {
    pub text: &'a str,
    found: RefCell<Vec<Diagnostic>>,
    compared: Cell<usize>,
}

/// Rendered diagnostics, in the order of the file.
pub struct Diagnostics {
    rendered: Vec<String>,
    pub errors: Vec<SpecError>,
}

impl<'a> Report<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, found: RefCell::default(), compared: Cell::new(0) }
    }

    pub fn error(&self, span: Span, message: impl Into<String>, hint: impl Into<String>) {
        self.error_of(ErrorKind::Other, span, message, hint);
    }

    pub fn error_of(&self, kind: ErrorKind, span: Span, message: impl Into<String>, hint: impl Into<String>) {
        self.found.borrow_mut().push(Diagnostic { span, kind: Some(kind), message: message.into(), hint: hint.into() });
    }

    pub fn warning(&self, span: Span, message: String, hint: &str) {
        self.found.borrow_mut().push(Diagnostic { span, kind: None, message, hint: hint.into() });
    }

    /// Reports a name that is not among `known`. `kind` is what it should have been, such as "tool".
    pub fn unknown<T: AsRef<str>>(&self, span: Span, kind: &str, name: &str, known: impl IntoIterator<Item = T>) {
        self.error(span, format!("unknown {kind} `{name}`"), self.suggestion(name, known));
    }

    /// Each suggestion looks at every known name, so with very many of both, only the first errors get one.
    pub fn suggestion<T: AsRef<str>>(&self, name: &str, known: impl IntoIterator<Item = T>) -> String {
        if self.compared.get() >= MAX_COMPARED {
            return "check its spelling".into();
        }
        suggestion(name, known.into_iter().inspect(|_| self.compared.set(self.compared.get() + 1)))
    }

    /// Runs `check`, and adds `note` to the message of each error that it reports. Also gives whether it reported any.
    pub fn noting<T>(&self, note: &str, check: impl FnOnce() -> T) -> (T, bool) {
        let known = self.found.borrow().len();
        let result = check();
        let mut has_failed = false;
        for error in self.found.borrow_mut()[known..].iter_mut().filter(|diagnostic| diagnostic.kind.is_some()) {
            error.message += note;
            has_failed = true;
        }
        (result, has_failed)
    }

    pub fn has_errors(&self) -> bool {
        self.found.borrow().iter().any(|diagnostic| diagnostic.kind.is_some())
    }

    /// The span of a part of a scalar's `value`. Quotes, escapes and folded lines make the source differ from the
    /// value.
    pub fn within(&self, scalar: Span, value: &str, part: Range<usize>) -> Span {
        if part == (0..value.len()) && value.trim() == value && self.text.get(scalar.start..scalar.end) == Some(value) {
            return scalar;
        }
        let mut position = scalar.start;
        let mut found: Option<Span> = None;
        for (offset, character) in value.char_indices().filter(|(_, character)| !character.is_whitespace()) {
            if offset >= part.end {
                break;
            }
            let mut ahead = self.text[position..].char_indices().take(200);
            let Some((skipped, _)) = ahead.find(|(_, written)| *written == character) else { return scalar };
            let start = position + skipped;
            position = start + character.len_utf8();
            if offset >= part.start {
                found = Some(Span { start: found.map_or(start, |span| span.start), end: position });
            }
        }
        found.unwrap_or(scalar)
    }

    pub fn finish(self, path: &str) -> Diagnostics {
        let mut found = self.found.into_inner();
        // An error in a YAML anchor is found once for each use of the anchor, so remove duplicates.
        found.sort();
        found.dedup();
        let line_starts: Vec<usize> =
            [0].into_iter().chain(self.text.match_indices('\n').map(|(index, _)| index + 1)).collect();
        let rendered = found.iter().map(|diagnostic| diagnostic.render(path, self.text, &line_starts)).collect();
        let errors = found.into_iter().filter_map(|diagnostic| {
            Some(SpecError { line: diagnostic.line(&line_starts), kind: diagnostic.kind?, message: diagnostic.message })
        });
        Diagnostics { rendered, errors: errors.collect() }
    }
}

impl Diagnostic {
    fn line(&self, line_starts: &[usize]) -> usize {
        line_starts.partition_point(|start| *start <= self.span.start)
    }

    fn render(&self, path: &str, text: &str, line_starts: &[usize]) -> String {
        let number = self.line(line_starts);
        let start = line_starts[number - 1];
        let line = &text[start..line_starts.get(number).map_or(text.len(), |next| next - 1)];
        let marked = self.span.start - start..(self.span.end - start).min(line.len());

        let title = if self.kind.is_some() { Level::ERROR } else { Level::WARNING }.primary_title(&self.message);
        let group = if line.len() > MAX_EXCERPT {
            title.element(Origin::path(path).line(number).char_column(line[..marked.start].chars().count() + 1))
        } else {
            let excerpt = Snippet::source(line).path(path).line_start(number);
            title.element(excerpt.annotation(AnnotationKind::Primary.span(marked)))
        };
        // The renderer removes escape codes from titles and excerpts, but not from a help message.
        let hint = self.hint.replace(char::is_control, " ");
        Renderer::plain().render(&[group.element(Level::HELP.message(hint))])
    }
}

impl Diagnostics {
    pub fn is_empty(&self) -> bool {
        self.rendered.is_empty()
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.rendered.iter().try_for_each(|diagnostic| writeln!(out, "{diagnostic}\n"))?;
        match self.errors.len() {
            0 => Ok(()),
            1 => writeln!(out, "error: the spec has 1 error"),
            count => writeln!(out, "error: the spec has {count} errors"),
        }
    }
}

impl fmt::Debug for Diagnostics {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

/// The hint for a name that is not among `known`.
pub fn suggestion<T: AsRef<str>>(name: &str, known: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 12;
    let known: Vec<T> = known.into_iter().collect();
    match nearest(name, known.iter().map(AsRef::as_ref)) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None if known.is_empty() => "there are none to choose from".into(),
        None => {
            let more = if known.len() > SHOWN { format!(" and {} more", known.len() - SHOWN) } else { String::new() };
            format!("use one of {}{more}", quoted(known.iter().take(SHOWN)))
        }
    }
}

/// The name that `given` is most likely a typo for. Case, `_` and `-` make no difference.
pub fn nearest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let letters = |name: &str| -> Vec<char> {
        name.chars().filter(|letter| !matches!(letter, '_' | '-')).take(100).map(|c| c.to_ascii_lowercase()).collect()
    };
    let given = letters(given);
    let tolerance = (given.len() / 3).clamp(1, 3);
    let near = known.into_iter().filter_map(|name| {
        let other = letters(name);
        // Comparing letter counts is cheap, and rules out most names before the edit distance is computed.
        let mut balance = [0_i8; 32];
        given.iter().for_each(|letter| balance[*letter as usize % 32] += 1);
        other.iter().for_each(|letter| balance[*letter as usize % 32] -= 1);
        let differing: usize = balance.iter().map(|count| usize::from(count.unsigned_abs())).sum();
        let distance = (differing <= 2 * tolerance).then(|| edits(&given, &other))?;
        (distance <= tolerance && distance < given.len().max(other.len())).then_some((distance, name))
    });
    near.min_by_key(|(distance, _)| *distance).map(|(_, name)| name)
}

fn edits(left: &[char], right: &[char]) -> usize {
    let shared = left.iter().zip(right).take_while(|(a, b)| a == b).count();
    strsim::osa_distance(&String::from_iter(&left[shared..]), &String::from_iter(&right[shared..]))
}

pub fn quoted<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    names.into_iter().map(|name| format!("`{}`", name.as_ref())).collect::<Vec<_>>().join(", ")
}
