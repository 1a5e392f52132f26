//! What a write adds to its tool: how it is read back, undone and put to a person.

use std::time::Duration;

use serde_json::Value;
use toolspec_model::{Merge, Watch};

use super::tool::{Entry, Read, Tool};
use super::{Expr, FieldPath};

pub struct Write {
    pub verification: Verification,
    pub undo: Option<Undo>,
    pub merge: Option<Merge>,
    pub summary: Option<Expr<String>>,
    /// The arguments that the summary may name.
    pub in_summary: &'static [&'static str],
    pub rotates: &'static [Rotation],
    pub wait: Option<Wait>,
    pub if_match: bool,
    /// The name of its header.
    pub idempotency_key: Option<&'static str>,
    pub approval: Option<Approval>,
}

/// How many people must approve, and of which group.
#[derive(Clone, Copy)]
pub struct Approval {
    pub count: usize,
    pub group: Option<&'static str>,
}

impl Write {
    pub const fn new(verification: Verification) -> Self {
        Self {
            verification,
            undo: None,
            merge: None,
            summary: None,
            in_summary: &[],
            rotates: &[],
            wait: None,
            if_match: false,
            idempotency_key: None,
            approval: None,
        }
    }

    pub const fn read_back(state: &'static State) -> Self {
        Self::new(Verification::ReadBack(state))
    }
}

pub enum Verification {
    ReadBack(&'static State),
    /// The write cannot be read back, for this reason.
    Impossible(&'static str),
}

pub struct State {
    pub read: &'static Read,
    /// The complete arguments for the read-back, if they differ from those of `read`.
    pub after: Option<&'static [Entry]>,
    /// Whether `read` uses `reply`, so that there is nothing to read beforehand.
    pub creates: bool,
    /// The arguments that `find` reads.
    pub found_by: &'static [&'static str],
    /// The arguments that the state's and the undo's expressions read as typed values. A write in doubt can be checked
    /// later only if the audit log stored these unmasked.
    pub needs: &'static [&'static str],
    /// How long the backend may lag.
    pub settle: Duration,
    pub expect: Expect,
    /// The fields of `before` that the expressions of the expectations read.
    pub remembered: &'static [&'static str],
    pub watch: Watch,
    /// The `volatile` fields of the backend and of the tool, together.
    pub volatile: &'static [FieldPath],
    /// The arguments that no expectation reads back, if they are given.
    pub unchecked: &'static [&'static str],
}

impl State {
    /// Empty under `gone` and `replied`.
    pub fn expectations(&self) -> &'static [Expectation] {
        if let Expect::Fields(expectations) = self.expect { expectations } else { &[] }
    }

    pub fn is_loose(&self) -> bool {
        self.expectations().iter().any(|expectation| expectation.is_loose)
    }

    pub const fn of(read: &'static Read) -> Self {
        Self {
            read,
            after: None,
            creates: false,
            found_by: &[],
            needs: &[],
            settle: toolspec_model::SETTLE,
            expect: Expect::Fields(&[]),
            remembered: &[],
            watch: Watch::All,
            volatile: &[],
            unchecked: &[],
        }
    }
}

pub enum Expect {
    Gone,
    Replied,
    /// `same` is spelt out here, as one `Wanted::Argument` for each body parameter.
    Fields(&'static [Expectation]),
}

pub struct Expectation {
    pub field: FieldPath,
    pub wanted: Wanted,
    pub any_order: bool,
    /// From `alike`: the backend may store the value in its own spelling.
    pub is_loose: bool,
}

impl Expectation {
    pub const fn new(field: FieldPath, wanted: Wanted) -> Self {
        Self { field, wanted, any_order: false, is_loose: false }
    }

    /// The field holds what this argument says.
    pub const fn argument(field: FieldPath, name: &'static str) -> Self {
        Self::new(field, Wanted::Argument(name))
    }

    pub const fn in_any_order(self) -> Self {
        Self { any_order: true, ..self }
    }

    pub const fn loosely(self) -> Self {
        Self { is_loose: true, ..self }
    }
}

pub enum Wanted {
    /// From `same`, or a bare `args.x`. It applies only if the argument was given. `undo: restore` sets this argument
    /// to the field's old value.
    Argument(&'static str),
    /// `None` drops the expectation.
    Value(Expr<Option<Value>>),
    /// `argument` is the one body parameter that the check is about, if there is just one. `undo: restore` sets it to
    /// the field's old value.
    Check { source: &'static str, holds: Expr<bool>, argument: Option<&'static str> },
}

pub enum Undo {
    Restore,
    Call { tool: &'static Tool, args: &'static [Entry] },
}

/// How to tell that the job which a write starts has ended.
pub struct Wait {
    pub until: Expr<bool>,
    pub failed: Expr<bool>,
    pub at_most: Duration,
}

pub struct Rotation {
    pub setting: &'static str,
    pub when: Expr<bool>,
    pub value: Expr<String>,
}
