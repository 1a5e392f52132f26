//! Plays the agent and the person, in episodes that each work on one record.

use std::sync::{Arc, Mutex, MutexGuard};

use fastrand::Rng;

use crate::fault::{self, Fault};
use crate::journal::Journal;
use crate::judge;
use crate::report::{Breach, Report};
use crate::support::client::Call;
use crate::support::{Answer, Client, Era, Question, Step};
use crate::wire::Wire;
use crate::world::{Nature, Record, Stage, Write};

/// A call is asked about again when its record has moved, but not for ever.
const MAX_QUESTIONS: usize = 6;

pub struct Script {
    random: Rng,
    serial: u64,
    stage: Stage,
    wire: Arc<Mutex<Wire>>,
    /// Two processes on one store, in the order of `Era::BOTH`.
    clients: [Client; 2],
}

/// A call that the server is working on.
struct Running {
    index: usize,
    process: usize,
    call: Call,
}

/// A call whose question is open.
struct Waiting {
    index: usize,
    process: usize,
    question: Box<Question>,
}

impl Script {
    pub fn new(seed: u64, stage: Stage) -> Self {
        let wire = Wire::install(&stage.backend, stage.world.clone(), Journal::new(seed));
        let server = stage.server.clone().env("TOOLSPEC_MAX_WRITES_PER_MINUTE", "0");
        let clients = Era::BOTH.map(|era| server.connect(era));
        Self { random: Rng::with_seed(seed), serial: 0, stage, wire, clients }
    }

    /// Goes on until that many writes have reached the backend, or it is plain that they never will.
    pub fn run(mut self, writes: usize) -> Report {
        loop {
            let record = self.stage.world.pick_record(&mut self.random);
            self.wire().record = Some(record);
            match self.random.usize(..10) {
                0..7 => self.one_after_another(record),
                7..9 => self.standing_questions(record),
                _ => self.race(record),
            }
            self.wire().release();

            let sent = self.wire().journal.sent.len();
            let is_last = sent >= writes || self.serial > 4 * writes as u64;
            // A write that was released lands only with the next request.
            if is_last || self.random.usize(..8) == 0 {
                self.read(record);
            }
            if is_last {
                break;
            }
        }
        let rows = self.stage.server.audit("write");
        let journal = &mut self.wire().journal;
        judge::audit_log(journal, rows);
        std::mem::take(&mut journal.report)
    }

    /// One write. If it goes badly, the agent repeats it or tries something else, as agents do.
    fn one_after_another(&mut self, record: Record) {
        let (mut write, mut fault) = self.faulty_write(record);
        for _ in 0..3 {
            let process = self.random.usize(..2);
            let running = self.begin(process, write.clone(), fault);
            let index = running.index;
            if let Some(waiting) = self.wait(running) {
                self.see_through(waiting);
            }
            let status = self.wire().journal.calls[index].status.clone().unwrap();
            let best = if write.nature == Nature::Unverifiable { "unverified" } else { "verified" };
            if [best, "invalid", "declined"].contains(&status.as_str()) {
                return;
            }
            if self.random.usize(..4) == 0 {
                self.wire().release();
            }
            match self.random.usize(..5) {
                // The doubt is left for a later episode to meet.
                0 => return,
                // A repeat gets no fault, since a read could not tell it from the first.
                1 | 2 => fault = fault::NONE,
                _ => (write, fault) = self.faulty_write(record),
            }
        }
    }

    /// Several questions are open at once, in one process or both, and are answered in any order.
    fn standing_questions(&mut self, record: Record) {
        let mut open: Vec<Waiting> = Vec::new();
        for _ in 0..self.random.usize(2..=3) {
            let (write, fault) = self.faulty_write(record);
            // A legacy question does not name its call, and the server asks it again by itself once its record moves. With
            // two of them open, an answer could be credited to the wrong call.
            let has_legacy = open.iter().any(|waiting| Era::BOTH[waiting.process] == Era::Legacy);
            let process = self.random.usize(usize::from(has_legacy)..2);
            let running = self.begin(process, write, fault);
            open.extend(self.wait(running));
        }
        self.random.shuffle(&mut open);
        for waiting in open {
            self.see_through(waiting);
        }
    }

    /// Both processes go ahead at the same moment, and the backend is slow to apply what they send.
    fn race(&mut self, record: Record) {
        if self.wire().journal.doubts.contains_key(&record) {
            return;
        }
        let writes = [self.write(record), self.write(record)];
        let needs_yes = writes.iter().all(|write| write.needs_yes);
        let mut rivals = Vec::from_iter(
            writes.into_iter().enumerate().map(|(process, write)| self.begin(process, write, fault::SLOW)),
        );
        if needs_yes {
            let open = Vec::from_iter(rivals.into_iter().filter_map(|running| self.wait(running)));
            rivals = Vec::from_iter(open.into_iter().map(|waiting| self.answer(waiting, true)));
        }
        if rivals.len() == 2 {
            self.wire().journal.report.meet(Report::RACE);
        }
        for running in rivals {
            if let Some(waiting) = self.wait(running) {
                self.see_through(waiting);
            }
        }
    }

    fn read(&mut self, record: Record) {
        let (tool, arguments) = self.stage.world.read(record);
        self.wire().journal.note_on(record, format!("the agent calls {tool} {arguments}"));
        self.clients[self.random.usize(..2)].call(tool, arguments);
    }

    fn write(&mut self, record: Record) -> Write {
        self.serial += 1;
        self.stage.world.write(record, &mut self.random, self.serial)
    }

    fn faulty_write(&mut self, record: Record) -> (Write, Fault) {
        let write = self.write(record);
        let fault = Fault::pick(&mut self.random, &write, self.stage.world.can_lag());
        (write, fault)
    }

    fn begin(&mut self, process: usize, write: Write, fault: Fault) -> Running {
        let (tool, arguments) = (write.tool, write.arguments.clone());
        let index = self.wire().journal.begin(write, fault, format!("{:?}", Era::BOTH[process]));
        self.note_disturbance(index);
        Running { index, process, call: self.clients[process].begin(tool, arguments) }
    }

    /// Answers until the call ends. The person mostly says yes, but a warning puts them off more often.
    fn see_through(&mut self, mut waiting: Waiting) {
        loop {
            let (count, warns) = {
                let questions = &self.wire().journal.calls[waiting.index].questions;
                (questions.len(), questions.last().unwrap().warns_of_doubt)
            };
            assert!(count <= 2 * MAX_QUESTIONS, "a no did not end the call:\n{}", waiting.question.message);
            if count == MAX_QUESTIONS {
                self.wire().journal.breach(Breach::NeedlessQuestion, waiting.index, "no yes was enough");
            }
            let is_yes = count < MAX_QUESTIONS && self.random.usize(..if warns { 4 } else { 10 }) > 0;
            let running = self.answer(waiting, is_yes);
            let Some(again) = self.wait(running) else { return };
            waiting = again;
        }
    }

    fn answer(&mut self, Waiting { index, process, question }: Waiting, is_yes: bool) -> Running {
        self.wire().journal.answered(index, is_yes);
        self.note_disturbance(index);
        let answer = if is_yes { Answer::yes() } else { Answer::no("") };
        Running { index, process, call: self.clients[process].send_answer(&question, answer) }
    }

    /// Gives the next question, or judges the result.
    fn wait(&mut self, Running { index, process, call }: Running) -> Option<Waiting> {
        let step = self.clients[process].wait(&call);
        let mut wire = self.wire();
        match step {
            Step::Asked(question) => {
                wire.journal.asked(index, &question.message);
                Some(Waiting { index, process, question })
            }
            Step::Done(result) => {
                wire.end_outage();
                wire.journal.ended(index, &result);
                let forbidden = self.stage.world.forbids(&wire.journal.calls[index].write);
                judge::result(&mut wire.journal, index, &result, forbidden);
                None
            }
        }
    }

    /// For each moment at which the server is about to read the call's record.
    fn note_disturbance(&self, index: usize) {
        let mut wire = self.wire();
        wire.journal.calls[index].is_disturbed = wire.hides_a_write();
    }

    fn wire(&self) -> MutexGuard<'_, Wire> {
        self.wire.lock().unwrap()
    }
}
