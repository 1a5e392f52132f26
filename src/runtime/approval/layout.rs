//! Lays a question out as text. The first three lines must be enough to decide on: Claude Code shows no more.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::question::{Line, Question};
use super::words::fill;

/// What Claude Code leaves of 80 columns.
const COLUMNS: usize = 74;
const LEAD_LINES: usize = 3;
/// The same for the description of a form's field.
const HINT_COLUMNS: usize = 58;
/// A value is not cut to less than this to make room for another.
const NARROWEST_VALUE: usize = 24;
const GAP: &str = " · ";

pub struct Lead {
    pub lines: Vec<String>,
    /// One more line, for a client that has room for it: what the others had to leave out.
    pub hint: Option<String>,
}

impl Question {
    pub fn lead(&self) -> Lead {
        let words = self.language.words();
        let heading = [words.please_confirm, words.colon, &self.heading].concat();
        let mut values: Vec<_> = self.essentials.iter().filter(|line| !self.is_in_heading(line, &heading)).collect();
        let mut lines = wrap(&heading, if values.is_empty() { LEAD_LINES - 1 } else { 1 });
        if !values.is_empty() {
            let is_cut = heading.width() > COLUMNS;
            let room = if is_cut { 0 } else { COLUMNS.saturating_sub(heading.width() + GAP.width()) };
            let [beside, below] = self.fit_values(&mut values, [room, COLUMNS]);
            if !beside.is_empty() {
                lines[0] += &format!("{GAP}{beside}");
            }
            if !below.is_empty() {
                lines.push(below);
            }
        }
        let last = match self.warnings.split_first() {
            Some((gravest, [])) => [words.warning, words.colon, gravest].concat(),
            Some((gravest, others)) => {
                [&fill(words.warnings, &[&others.len().to_string()]), words.colon, gravest].concat()
            }
            None => self.notes.join(" "),
        };
        lines.extend(wrap(&last, LEAD_LINES - lines.len()));

        let left_out: Vec<_> = values.iter().map(|line| line.brief(NARROWEST_VALUE)).collect();
        let second_warning = self.warnings.get(1).map(|warning| format!("⚠️ {warning}"));
        let note = self.notes.first().filter(|_| !self.warnings.is_empty()).cloned();
        let hint = Some(left_out.join(GAP)).filter(|text| !text.is_empty()).or(second_warning).or(note);
        Lead { lines, hint: hint.map(|text| clip(&text, HINT_COLUMNS)) }
    }

    /// A new value that the summary has named already need not be named twice.
    fn is_in_heading(&self, line: &Line, heading: &str) -> bool {
        let (shown, value) = (clip(heading, COLUMNS), line.value.trim_matches('"'));
        let is_alone = |(start, _): (usize, &str)| {
            let is_part =
                |neighbour: Option<char>| neighbour.is_some_and(|it| it.is_ascii_alphanumeric() || ".,-".contains(it));
            !is_part(shown[..start].chars().next_back()) && !is_part(shown[start + value.len()..].chars().next())
        };
        let alike = self.essentials.iter().filter(|other| other.value == line.value).count();
        line.was.is_none()
            && line.is_in_summary
            && shown.match_indices(value).filter(|it| is_alone(*it)).count() >= alike
    }

    /// Takes from `values`, in order, all that fit on two stretches of line. The second ends with a count of the rest.
    fn fit_values(&self, values: &mut Vec<&Line>, rooms: [usize; 2]) -> [String; 2] {
        let more = |count: usize| fill(self.language.words().more_values, &[&count.to_string()]);
        let mut beside = Vec::new();
        while let Some(text) = values.first().map(|line| line.brief(COLUMNS)) {
            if joined_width(&beside, &text) > rooms[0] {
                break;
            }
            beside.push(text);
            values.remove(0);
        }
        // The longest values give way first.
        let fits = |width: &usize| {
            values.iter().map(|line| line.brief(*width)).collect::<Vec<_>>().join(GAP).width() <= rooms[1]
        };
        let width = (NARROWEST_VALUE..=COLUMNS).rev().find(fits).unwrap_or(NARROWEST_VALUE);
        let mut below = Vec::new();
        while let Some(text) = values.first().map(|line| line.brief(width)) {
            let count = if values.len() > 1 { more(values.len() - 1).width() + GAP.width() } else { 0 };
            if !below.is_empty() && joined_width(&below, &text) + count > rooms[1] {
                below.push(more(values.len()));
                break;
            }
            below.push(clip(&text, rooms[1] - count));
            values.remove(0);
        }
        [beside.join(GAP), below.join(GAP)]
    }

    /// All that the lead does not hold in full.
    fn details(&self, lead: &[String]) -> Vec<String> {
        let (words, lead) = (self.language.words(), lead.concat());
        let mut lines = Vec::new();
        if !lead.contains(&self.heading) {
            lines.push(self.heading.clone());
        }
        let warnings = self.warnings.iter().filter(|warning| !lead.contains(*warning));
        lines.extend(warnings.map(|warning| [words.warning, words.colon, warning].concat()));
        lines.extend(self.notes.iter().filter(|note| !lead.contains(*note)).cloned());
        for (label, section) in self.sections() {
            lines.push([label, words.colon.trim_end()].concat());
            lines.extend(section.iter().map(|line| match &line.was {
                Some(was) => format!("  {}: {was} → {}", line.title(), line.value),
                None => format!("  {}: {}", line.title(), line.value),
            }));
        }
        lines.push(format!("[{}]", self.footer));
        lines
    }

    pub fn to_text(&self) -> String {
        self.to_text_within(usize::MAX)
    }

    /// At most `rows` rows of a screen, of which the last says how much is left out.
    pub fn to_text_within(&self, rows: usize) -> String {
        let mut lines = self.lead().lines;
        let details = self.details(&lines);
        let height = |line: &String| line.width().div_ceil(COLUMNS).max(1);
        let mut room = rows - lines.len();
        let fits_whole = details.iter().map(height).sum::<usize>() <= room;
        for (index, line) in details.iter().enumerate() {
            if !fits_whole && height(line) >= room {
                lines.push(fill(self.language.words().more_lines, &[&(details.len() - index).to_string()]));
                break;
            }
            room -= height(line);
            lines.push(line.clone());
        }
        lines.join("\n")
    }
}

impl Line {
    /// With each value cut to `width` columns.
    fn brief(&self, width: usize) -> String {
        let name = clip(self.label.as_deref().unwrap_or(&self.name), NARROWEST_VALUE);
        match &self.was {
            Some(was) => format!("{name} {} → {}", clip(was, width / 2), clip(&self.value, width)),
            None => format!("{name} {}", clip(&self.value, width)),
        }
    }
}

fn joined_width(parts: &[String], next: &str) -> usize {
    parts.iter().map(|part| part.width() + GAP.width()).sum::<usize>() + next.width()
}

/// The length in bytes of the start that fits.
fn fitting(text: &str, columns: usize) -> usize {
    let mut used = 0;
    let is_past = |(_, character): &(usize, char)| {
        // The mark that makes a symbol an emoji also widens it.
        used += if *character == '\u{fe0f}' { 1 } else { character.width().unwrap_or(0) };
        used > columns
    };
    text.char_indices().find(is_past).map_or(text.len(), |(index, _)| index)
}

fn clip(text: &str, columns: usize) -> String {
    if fitting(text, columns) == text.len() {
        text.into()
    } else {
        format!("{}…", &text[..fitting(text, columns - 1)])
    }
}

/// At most `limit` lines, broken after a space where there is one near. Joined, they are the text again.
fn wrap(mut text: &str, limit: usize) -> Vec<String> {
    let mut lines = Vec::new();
    while lines.len() + 1 < limit && fitting(text, COLUMNS) < text.len() {
        let end = fitting(text, COLUMNS);
        let end = text[..end].rfind(' ').filter(|space| end - space < 30).map_or(end, |space| space + 1);
        lines.push(text[..end].to_owned());
        text = &text[end..];
    }
    if !text.is_empty() {
        lines.push(clip(text, COLUMNS));
    }
    lines
}
