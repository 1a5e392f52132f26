//! Finds rows of the audit log.
//!
//! SQLite and PostgreSQL disagree on the case of letters, and neither sees through the escapes of JSON. So SQL only
//! narrows the rows down, with patterns that let too much pass, and the code here decides.

use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde_json::Value;

use super::audit::{COLUMNS, Record};
use super::database::sql;
use super::{Approver, Result, Store};
use crate::value::mask::last_four;
use crate::value::mentions::mentions;
use crate::value::text::plain;

/// The most ids that one query scans, so that it meets PostgreSQL's deadline however long the log is.
const STRETCH: i64 = 50_000;
const FEWEST_FETCHED: i64 = 200;
/// Both engines limit the size of a statement. More would hardly narrow anything down.
const PATTERN_WORDS: usize = 8;
const PATTERN_CHARACTERS: usize = 100;

#[derive(Clone, Default)]
pub struct Filter {
    pub event: Option<String>,
    pub tool: Option<String>,
    pub status: Option<String>,
    pub caller: Option<String>,
    /// The id of a change set. Its own row counts too.
    pub set: Option<i64>,
    /// Words that the arguments must all hold.
    pub text: Option<String>,
    pub approver: Option<String>,
    /// The first and the last day.
    pub from: Option<Date>,
    pub to: Option<Date>,
    /// The time zone of `from` and `to`. The default is the local zone.
    pub zone: Option<TimeZone>,
}

/// Where a page of the log starts, by id, and which way it runs.
#[derive(Clone, Copy)]
pub enum Start {
    OldestAfter(i64),
    NewestBefore(i64),
}

impl Store {
    pub async fn audit(&self, filter: &Filter, start: Start, limit: i64) -> Result<Vec<Record>> {
        let ends = "SELECT coalesce((SELECT min(id) FROM audit), 1), coalesce((SELECT max(id) FROM audit), 0)";
        let mut ends = self.run(sql(ends)).await?.row()?;
        let (mut low, mut high): (i64, i64) = (ends.take()?, ends.take()?);
        match start {
            Start::OldestAfter(id) => low = low.max(id.saturating_add(1)),
            Start::NewestBefore(id) => high = high.min(id.saturating_sub(1)),
        }
        low = low.max(filter.set.unwrap_or_default());
        let is_ascending = matches!(start, Start::OldestAfter(_));
        let (conditions, values) = filter.conditions();
        let text = format!(
            "SELECT {COLUMNS} FROM audit WHERE id BETWEEN $1 AND $2{conditions} ORDER BY id {} LIMIT $3",
            if is_ascending { "ASC" } else { "DESC" }
        );

        let (batch, mut found) = (limit.max(FEWEST_FETCHED), Vec::new());
        while low <= high && found.len() < limit as usize {
            let (first, last) =
                if is_ascending { (low, high.min(low + STRETCH)) } else { (low.max(high - STRETCH), high) };
            let query = sql(text.clone()).bind_all([first, last, batch]).bind_all(&values);
            let records = self.run(query).await?.all(Record::of)?;
            let stopped_at = records.get(batch as usize - 1).map(|record| record.id);
            if is_ascending {
                low = stopped_at.unwrap_or(last) + 1;
            } else {
                high = stopped_at.unwrap_or(first) - 1;
            }
            found.extend(records.into_iter().filter(|record| filter.admits(record)));
        }
        found.truncate(limit as usize);
        Ok(found)
    }
}

impl Filter {
    /// SQL to follow a condition, and the values of its parameters from `$4` on.
    fn conditions(&self) -> (String, Vec<String>) {
        let (mut conditions, mut values) = (Vec::new(), Vec::new());
        let mut compare = |left: &str, value: String| {
            values.push(value);
            format!("{left} ${}", values.len() + 3)
        };
        let columns =
            [("event", &self.event), ("tool", &self.tool), ("status", &self.status), ("caller", &self.caller)];
        for (column, value) in columns {
            conditions.extend(value.clone().map(|value| compare(&format!("{column} ="), value)));
        }
        conditions.extend(self.approver.as_ref().map(|name| compare("lower(approval) LIKE", pattern(name))));
        if let Some(text) = self.text.as_deref().map(str::trim).filter(|text| !text.is_empty()) {
            let mut holds = |text: &str| compare("lower(arguments) LIKE", pattern(text));
            let words = text.split_whitespace().take(PATTERN_WORDS);
            let words: Vec<_> = words.map(|word| format!("({} OR {})", holds(word), holds(&last_four(word)))).collect();
            let whole = if words.len() > 1 { format!(" OR {}", holds(&last_four(text))) } else { String::new() };
            conditions.push(format!("({}{whole})", words.join(" AND ")));
        }
        conditions.extend(self.set.map(|id| format!("(id = {id} OR set_id = {id} AND set_id <> 0)")));
        let day_after = self.to.and_then(|day| day.tomorrow().ok());
        conditions.extend(self.from.map(|day| format!("time >= {}", self.start_of(day))));
        conditions.extend(day_after.map(|day| format!("time < {}", self.start_of(day))));
        (conditions.iter().map(|condition| format!(" AND {condition}")).collect(), values)
    }

    fn start_of(&self, day: Date) -> i64 {
        let start = day.to_zoned_datetime(self.zone.clone().unwrap_or_else(TimeZone::system));
        let beyond = if day.year() < 0 { -i64::MAX } else { i64::MAX };
        start.map_or(beyond, |start| start.timestamp().as_millisecond())
    }

    fn admits(&self, record: &Record) -> bool {
        let is_approver = |name: &String| {
            let Some(Approver { by, people, .. }) = record.approver() else { return false };
            people.iter().map(|person| &person.name).chain([&by]).any(|it| it.to_lowercase() == name.to_lowercase())
        };
        self.approver.as_ref().is_none_or(is_approver)
            && self.text.as_ref().is_none_or(|text| holds_text(&record.arguments, text))
    }
}

/// Makes a `LIKE` pattern. A character becomes a wildcard if it is special in `LIKE`, is escaped in JSON, or is a
/// non-ASCII letter with case.
fn pattern(text: &str) -> String {
    let spell = |character: char| match character {
        '%' | '_' | '\\' | '"' | ',' | '，' => '%',
        _ if character.is_ascii_graphic() => character.to_ascii_lowercase(),
        _ if character.is_ascii() || character.is_lowercase() || character.is_uppercase() => '%',
        _ => character,
    };
    format!("%{}%", text.chars().take(PATTERN_CHARACTERS).map(spell).collect::<String>())
}

fn holds_text(arguments: &str, text: &str) -> bool {
    let mut all = String::new();
    spell_out(&serde_json::from_str(arguments).unwrap_or_else(|_| Value::from(arguments)), &mut all);
    mentions(&all, text)
}

/// Appends each name and each value, on a line of its own.
fn spell_out(value: &Value, out: &mut String) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| spell_out(item, out)),
        Value::Object(fields) => {
            for (name, field) in fields {
                out.extend([name, "\n"]);
                spell_out(field, out);
            }
        }
        _ => out.extend([&*plain(value), "\n"]),
    }
}
