//! What happened to one worker's backend and person, in order. Of the server it holds only questions and results.

use std::collections::HashMap;
use std::fmt::Display;
use std::time::Instant;

use serde_json::Value;

use crate::fault::Fault;
use crate::report::{Breach, Report};
use crate::world::{Nature, Record, Write};

/// The words by which a question says that an earlier write may still land.
const WARNINGS: [&str; 4] =
    ["may still take effect", "whether it took effect is unknown", "仍可能生效", "是否生效至今不明"];
/// Enough against a repeat, but not against doubt.
const SENT_BEFORE: [&str; 2] = ["The same call was sent", "相同的调用曾在"];
const HISTORY_LINES: usize = 30;

pub struct Journal {
    seed: u64,
    pub calls: Vec<Call>,
    /// Calls by index, in the order in which they first reached the backend.
    pub sent: Vec<usize>,
    pub doubts: HashMap<Record, Doubt>,
    events: Vec<(Record, String)>,
    pub report: Report,
}

pub struct Call {
    pub write: Write,
    pub fault: Fault,
    /// No other call was open and its record was not in doubt, so there is no reason for a further question.
    pub is_plain: bool,
    /// An earlier write was still hidden when this one read its record, so what it reads back is no fair test.
    pub is_disturbed: bool,
    pub questions: Vec<Shown>,
    pub requests: usize,
    pub first_request: Option<Instant>,
    pub commits: usize,
    pub status: Option<String>,
}

/// A question that the person saw.
pub struct Shown {
    /// Its place among the events.
    time: usize,
    pub warns_of_doubt: bool,
    pub tells_of_repeat: bool,
    pub answer: Option<bool>,
}

/// A write whose result left open whether it will take effect.
#[derive(Clone, Copy)]
pub struct Doubt {
    pub call: usize,
    since: usize,
    /// The server may treat it as over, as after a yes past the warning.
    pub is_waived: bool,
}

impl Journal {
    pub fn new(seed: u64) -> Self {
        let (doubts, report) = Default::default();
        Self { seed, calls: Vec::new(), sent: Vec::new(), doubts, events: Vec::new(), report }
    }

    /// Gives the call's index.
    pub fn begin(&mut self, write: Write, fault: Fault, process: impl Display) -> usize {
        let index = self.calls.len();
        let is_plain = !self.doubts.contains_key(&write.record);
        let line = format!("{process} calls {} {} [{}]", write.tool, write.arguments, fault.name());
        self.calls.push(Call {
            write,
            fault,
            is_plain,
            is_disturbed: false,
            questions: Vec::new(),
            requests: 0,
            first_request: None,
            commits: 0,
            status: None,
        });
        let mut open = Vec::from_iter(self.calls.iter_mut().filter(|call| call.status.is_none()));
        if open.len() > 1 {
            open.iter_mut().for_each(|call| call.is_plain = false);
        }
        self.note(index, line);
        index
    }

    pub fn asked(&mut self, index: usize, message: &str) {
        let warns_of_doubt = WARNINGS.iter().any(|words| message.contains(words));
        let tells_of_repeat = SENT_BEFORE.iter().any(|words| message.contains(words));
        let call = &mut self.calls[index];
        if warns_of_doubt && call.questions.last().is_some_and(|earlier| !earlier.warns_of_doubt) {
            self.report.meet(Report::ASKED_AGAIN);
        }
        call.questions.push(Shown { time: self.events.len(), warns_of_doubt, tells_of_repeat, answer: None });
        let start = Vec::from_iter(message.lines().take(4)).join(" | ");
        self.note(index, format!("asked{}: {start}", if warns_of_doubt { ", with the warning" } else { "" }));
    }

    pub fn answered(&mut self, index: usize, is_yes: bool) {
        let call = &mut self.calls[index];
        let question = call.questions.last_mut().unwrap();
        question.answer = Some(is_yes);
        if let Some(doubt) = self.doubts.get_mut(&call.write.record) {
            doubt.is_waived |= is_yes && question.warns_of_doubt && question.time >= doubt.since;
        }
        self.note(index, if is_yes { "yes" } else { "no" });
    }

    pub fn ended(&mut self, index: usize, result: &Value) {
        self.note(index, format!("result {result}"));
        let call = &mut self.calls[index];
        let status = result["status"].as_str().unwrap();
        call.status = Some(status.into());
        if call.requests == 0 {
            return;
        }
        match status {
            "verified" => drop(self.doubts.remove(&call.write.record)),
            "unknown" | "unverified" | "mismatch" => {
                // `unverified` is the best that an unverifiable write can be.
                let is_waived =
                    call.is_disturbed || (call.write.nature, status) == (Nature::Unverifiable, "unverified");
                self.doubts.insert(call.write.record, Doubt { call: index, since: self.events.len(), is_waived });
            }
            _ => {}
        }
    }

    pub fn note(&mut self, index: usize, line: impl Display) {
        self.note_on(self.calls[index].write.record, format!("#{index} {line}"));
    }

    /// A run of equal lines, as from polling, is kept once.
    pub fn note_on(&mut self, record: Record, line: String) {
        let event = (record, line);
        if self.events.last() != Some(&event) {
            self.events.push(event);
        }
    }

    /// Reports it with the record's history up to now.
    pub fn breach(&mut self, breach: Breach, index: usize, detail: impl Display) {
        let record = self.calls[index].write.record;
        let lines = Vec::from_iter(self.events.iter().filter(|(about, _)| *about == record).map(|(_, line)| line));
        // The audit log is checked last, when the call may lie far back.
        let prefix = format!("#{index} ");
        let last = lines.iter().rposition(|line| line.starts_with(&prefix)).unwrap();
        let end = lines.len().min(last + HISTORY_LINES / 3);

        let mut example = format!("seed {}, call #{index} on {record}: {detail}", self.seed);
        for line in &lines[end.saturating_sub(HISTORY_LINES)..end] {
            example += &format!("\n      {}", String::from_iter(line.chars().take(400)));
        }
        self.report.breach(breach, example);
    }

    pub fn breach_without_call(&mut self, breach: Breach, detail: impl Display) {
        self.report.breach(breach, format!("seed {}: {detail}", self.seed));
    }
}

impl Call {
    pub fn last_answer(&self) -> Option<bool> {
        self.questions.last()?.answer
    }

    pub fn may_be_sent(&self) -> bool {
        if self.questions.is_empty() { !self.write.needs_yes } else { self.last_answer() == Some(true) }
    }

    /// Whether the person said yes to a question that told of an earlier write.
    pub fn was_warned(&self) -> bool {
        self.questions.iter().any(|shown| shown.answer == Some(true) && (shown.warns_of_doubt || shown.tells_of_repeat))
    }
}
