//! Builds the question about a write, and the basis that an approval would rest on.

use serde_json::{Value, json};
use toolspec_model::{Effect, Level, Place, Watch};

use super::compare::{self, Goal, dotted};
use super::undo::Obstacle;
use super::{Write, target};
use crate::contract::arguments::Field;
use crate::contract::{Expect, Read, State, Verification, Wanted};
use crate::ledger::basis::{Basis, Watched, Whole};
use crate::ledger::question::essentials::{Rank, in_order};
use crate::ledger::question::words::{Words, fill};
use crate::ledger::question::{BRIEF, Line, Phraser, Question, WHOLE, tidy};
use crate::ledger::store::past::Sent;
use crate::value::details::Change;
use crate::value::json::{self, Object};
use crate::value::known::{Likeness, Masks, Reading, Unknown};
use crate::value::mask::Masker;
use crate::value::outcome::Outcome;
use crate::value::shape::{Caption, Shape};
use crate::value::text::{MASK, local_time};

/// How many of the target's fields are shown, which is enough to recognise it.
const TARGET_FIELDS: usize = 16;

/// What `prepare` has found out.
pub struct Situation<'a> {
    /// The target, with its secrets masked. Null if there is none.
    pub before: Value,
    pub goals: Vec<&'a Goal>,
    /// The computed values by parameter name, with secrets masked.
    pub computed: Object,
    pub obstacle: Option<Obstacle>,
    /// The arguments that seem to hold a mask.
    pub suspects: Vec<String>,
    /// If this call is an undo, the fields that have changed again since the write that it undoes.
    pub moves: Vec<Move>,
}

pub struct Move {
    field: String,
    time: i64,
    /// The field's value before the write that is undone, after it, and now.
    values: [Value; 3],
}

impl Write<'_> {
    pub(super) async fn question(&mut self, situation: &Situation<'_>) -> Result<(Question, Basis), Outcome> {
        // Evaluate the summary once first: it may make a look-up, which may reveal more values to mask.
        self.heading(self.facts.masker()).await?;
        let (masker, personal) = (self.facts.masker(), self.facts.personal.clone());
        let kept_masker = masker.clone().with(&personal);
        let heading = self.heading(masker.clone()).await?;
        let mut question = self.word(&heading, situation, &masker, &Masker::default());
        let heading = self.heading(kept_masker.clone()).await?;
        let kept = self.word(&heading, situation, &kept_masker, &personal);

        let basis = self.basis(&question, situation, &kept_masker);
        question.kept = (kept != question).then(|| kept.into());
        Ok((question, basis))
    }

    async fn heading(&mut self, masker: Masker) -> Result<String, Outcome> {
        self.facts.scope.masker = masker;
        match self.spec.summary {
            Some(summary) => Ok(self.facts.evaluate(summary).await?),
            None => Ok(self.facts.tool.title.into()),
        }
    }

    /// Builds the question. Rule messages already have their secrets masked, so only `personal` is applied to them.
    fn word(&self, heading: &str, situation: &Situation, masker: &Masker, personal: &Masker) -> Question {
        let (tool, language) = (self.facts.tool, self.call.pipeline.api.language);
        let (phraser, words) = (Phraser { language, masker }, Words::of(language));
        let mut question = phraser.question(heading, tool.name, &self.call.actor);

        let of_rules = |level: Level| {
            let has_level = move |id: &str| tool.rules.iter().any(|rule| rule.id == id && rule.level == level);
            self.warnings.iter().filter(move |it| has_level(&it.rule)).map(|it| tidy(&personal.text(&it.error)))
        };
        question.warnings.extend(of_rules(Level::Confirm));
        for Move { field, time, values } in &situation.moves {
            let [old, new, now] = values.each_ref().map(|value| phraser.value(&masker.field(field, value), BRIEF));
            question.warnings.push(match values[0] == values[1] {
                true => fill(words.moved_beside, &[&phraser.sentence(field), &now, &old]),
                false => fill(words.moved_since, &[&phraser.sentence(field), &now, &old, &new, &local_time(*time)]),
            });
        }
        question.warnings.extend(situation.suspects.iter().map(|name| fill(words.holds_mask, &[name])));
        question.warnings.extend(self.has_namesake().then(|| words.id_is_taken.into()));
        question.warnings.extend(of_rules(Level::Warning));
        question.mild_warnings = of_rules(Level::Warning).count();

        question.notes = self.notes(situation, phraser);
        question.demand(self.quorum.clone());
        let line = |(field, value): (&Field, &Value)| phraser.line(field.name, self.caption(field), value, WHOLE);
        question.arguments = self.given().map(line).collect();
        question.computed = self.computed(situation).map(line).collect();
        if let Some(state) = self.target_state().filter(|_| !situation.before.is_null()) {
            question.changes =
                situation.goals.iter().filter_map(|goal| self.change(goal, situation, phraser)).collect();
            question.target = target_lines(state, &situation.before, phraser);
        }
        question.essentials = self.essentials(situation, phraser);
        question
    }

    fn notes(&self, situation: &Situation, phraser: Phraser) -> Vec<String> {
        let (words, mut notes) = (Words::of(phraser.language), Vec::new());
        let target = self.target_state();
        if target.is_some_and(|state| matches!(state.expect, Expect::Gone)) && !situation.before.is_null() {
            notes.push(words.target_is_deleted.into());
        }
        notes.push(match (&situation.obstacle, self.facts.tool.effect) {
            (Some(Obstacle::MustRemove(name)), _) => fill(words.undo_must_remove, &[name]),
            (Some(Obstacle::Unrestored(name)), _) => fill(words.undo_is_partial, &[&tidy(name)]),
            (Some(Obstacle::Masked), _) => words.undo_is_masked.into(),
            (Some(Obstacle::Secret), _) => words.undo_is_secret.into(),
            (Some(Obstacle::Off(tool)), _) => fill(words.undo_is_off, &[tool]),
            (Some(Obstacle::Refused(why)), _) => fill(words.undo_is_refused, &[&phraser.sentence(why)]),
            (None, Effect::Reversible) => words.can_undo.into(),
            (None, Effect::Compensable) => words.can_compensate.into(),
            (None, _) => words.cannot_undo.into(),
        });
        if let Verification::Impossible(why) = self.spec.verification {
            notes.push(fill(words.cannot_read_back, &[&tidy(why)]));
        }
        if target.is_some() && situation.before.is_null() {
            notes.push(words.target_is_absent.into());
        }
        notes
    }

    fn given(&self) -> impl Iterator<Item = (&'static Field, &Value)> {
        self.facts.tool.params.iter().filter_map(|field| Some((field, self.shown.get(field.name)?)))
    }

    fn computed<'a>(&self, situation: &'a Situation) -> impl Iterator<Item = (&'static Field, &'a Value)> {
        self.facts.tool.computed.iter().filter_map(|it| Some((&it.field, situation.computed.get(it.field.name)?)))
    }

    /// The caption of a parameter. A label that several parameters share, such as a unit, cannot tell them apart.
    fn caption(&self, field: &Field) -> Caption {
        let alike = self.facts.tool.params.iter().filter(|other| other.caption.label == field.caption.label).count();
        let of_member = self.state.and_then(|state| state.read.shape()?.member(field.wire)?.caption.label);
        Caption { label: field.caption.label.filter(|_| alike <= 1).or(of_member), ..field.caption }
    }

    fn change(&self, goal: &Goal, situation: &Situation, phraser: Phraser) -> Option<Line> {
        let new = goal.value.as_ref().filter(|new| Unknown::of(new).is_none())?;
        let caption = caption_at(self.state?.read.shape(), goal.field());
        let is_secret = matches!(goal.expectation.wanted, Wanted::Argument(name) if self.shown[name] == MASK);
        let line =
            phraser.line(&dotted(goal.field()), caption, if is_secret { &self.shown[goal.name()] } else { new }, BRIEF);
        let was =
            Some(phraser.line(&dotted(goal.field()), caption, json::at(&situation.before, goal.field()), BRIEF).value);
        (goal.is_in(&self.before.known) != Likeness::Same).then_some(Line { was, ..line })
    }

    /// The target first, then amounts and computed values, then what changes, and last what stays or is hidden.
    fn essentials(&self, situation: &Situation, phraser: Phraser) -> Vec<Line> {
        let goal_of = |field: &Field| {
            situation
                .goals
                .iter()
                .find(|goal| matches!(goal.expectation.wanted, Wanted::Argument(name) if name == field.name))
        };
        let has_old_value = |goal: &Goal| !json::at(&situation.before, goal.field()).is_null();
        let mut ranked = Vec::new();
        for (field, value) in self.given() {
            let goal = goal_of(field).filter(|goal| has_old_value(goal));
            let change = goal.filter(|_| !value.is_object()).and_then(|goal| self.change(goal, situation, phraser));
            let is_target = matches!(field.place, Place::Path | Place::PathWithSlashes)
                || self.ids.contains(value) && goal.is_none();
            for (rank, line) in phraser.ranked(field.name, self.caption(field), value) {
                let rank = match rank {
                    Rank::Hidden => rank,
                    _ if is_target => Rank::Target,
                    _ if goal.is_some_and(|goal| goal.is_in(&self.before.known) == Likeness::Same) => Rank::Unchanged,
                    _ => rank,
                };
                let line = change.clone().map_or(line.clone(), |it| Line { label: it.label.or(line.label), ..it });
                ranked.push((rank, Line { is_in_summary: self.spec.in_summary.contains(&field.name), ..line }));
            }
        }
        for (field, value) in self.computed(situation) {
            let is_as_before = *value == situation.before[field.wire];
            ranked.extend(phraser.ranked(field.name, field.caption, value).into_iter().map(
                |(rank, line)| match rank {
                    Rank::Hidden => (rank, line),
                    _ => (if is_as_before { Rank::Unchanged } else { Rank::Decisive }, line),
                },
            ));
        }
        let others = situation.goals.iter().filter(|goal| !matches!(goal.expectation.wanted, Wanted::Argument(_)));
        let others =
            others.filter(|_| !situation.before.is_null()).filter_map(|goal| self.change(goal, situation, phraser));
        ranked.extend(others.map(|line| (Rank::Plain, line)));
        in_order(ranked)
    }

    /// The basis holds the computed values, and the state fields that the spec declares or reads. Lists are left out:
    /// rules only search them, and what they find appears in the warnings.
    fn basis(&mut self, question: &Question, situation: &Situation, kept: &Masker) -> Basis {
        let phraser = Phraser { language: question.language, masker: kept };
        let mut basis = Basis::default();
        for (field, value) in self.computed(situation) {
            let shown = (field.name.into(), phraser.line(field.name, field.caption, value, BRIEF).value);
            // A computed secret that comes from a secret argument is already covered by that argument's slow hash.
            let is_bound = field.secret && !self.arguments.secrets.is_empty();
            let value = if is_bound { value } else { &self.computed[field.name] };
            basis.add(format!("computed.{}", field.name), value, Some(shown));
        }
        for (name, value) in self.facts.backend.plain_headers() {
            let shown = (name.into(), phraser.value(&value, BRIEF));
            basis.add(format!("header.{name}"), &value, Some(shown));
        }
        let mut records = Vec::new();
        if let Some(state) = self.target_state() {
            records.push((
                "before".to_owned(),
                state.read,
                as_compared(compare::steady(&situation.before, state.volatile), state),
                state.watch,
            ));
        }
        let volatile = self.state.map_or(self.facts.backend.spec.volatile, |state| state.volatile);
        let is_record = |read: &Read| read.find.is_some() || read.tool.rows.is_none();
        for (name, read) in self.facts.tool.lookups.iter().filter(|(_, read)| is_record(read)) {
            let found =
                self.facts.looked_up.iter().filter(|(known, _)| known == name).map(|(_, record)| record.clone());
            for (position, record) in Vec::from_iter(found).iter().enumerate() {
                let variable = if read.each.is_some() { format!("{name}[{position}]") } else { name.to_string() };
                records.push((variable, read, compare::steady(&self.facts.shown(read, record), volatile), Watch::All));
            }
        }
        // Questions in format 1 of the store showed no computed values, so their approvals cannot cover any.
        basis.whole = situation.computed.is_empty().then(|| {
            let no_target = self.state.filter(|state| state.creates).map(|_| Value::Null);
            let records = no_target.into_iter().chain(records.iter().map(|record| record.2.clone())).collect();
            Whole { records, warnings: question.warnings.clone(), history: [0; 2] }
        });
        for (variable, read, record, watch) in records {
            let prefix = if variable == "before" { String::new() } else { format!("{variable}.") };
            let fields = bound_fields(read, &record, watch).into_iter();
            for (name, value) in fields.filter(|(name, _)| !volatile.contains(&&[*name][..])) {
                let caption = caption_at(read.shape(), &[name]);
                let label = format!("{prefix}{}", caption.label.unwrap_or(name));
                basis.add(
                    format!("{variable}.{name}"),
                    &value,
                    Some((label, phraser.line(name, caption, &value, BRIEF).value)),
                );
            }
            let record = Reading::new(record, read.shape(), self.facts.masks()).known;
            if let Some(target) = target::of_key(self.call, read.tool, &record) {
                basis.records.push(Watched { variable, kind: read.tool.record.kind.into(), target });
            }
        }
        basis.add("wording", &json!([question.heading, question.warnings, question.notes]), None);
        basis
    }

    /// The fields that have changed since the write that this call undoes. `shown` is the record now.
    pub(super) fn moves_since(&self, undone: &Sent, state: &State, shown: &Value, goals: &[&Goal]) -> Vec<Move> {
        let changes = Outcome::from_text(&undone.detail).and_then(|result| result.details.changes).unwrap_or_default();
        let (mut moves, mut untouched) = (Vec::new(), goals.to_vec());
        for Change { field, before, after } in &changes {
            let path = compare::path_of(field, shown);
            untouched.retain(|goal| !goal.covers(&path));
            let is_overwritten = match state.expect {
                Expect::Gone | Expect::Replied => !state.volatile.contains(&&path[..]),
                Expect::Fields(_) => goals.iter().any(|goal| goal.covers(&path)),
            };
            let is_not = |then: &Value| {
                let then = Reading::new(as_compared(then.clone(), state), None, Masks::new(&[])).known;
                // The log has only the end of a personal value.
                let kept = self.facts.personal.masked(&self.facts.personal.field(field, json::at(shown, &path)));
                compare::differ(&Reading::new(as_compared(kept, state), None, Masks::new(&[])).known, &then)
            };
            if is_overwritten && is_not(after) && is_not(before) {
                let values = [before, after, json::at(shown, &path)].map(Value::clone);
                moves.push(Move { field: field.into(), time: undone.time, values });
            }
        }
        // Undoing a creation would also delete what has been filled in since.
        let made_by = self.call.pipeline.api.tool(&undone.tool).and_then(super::state_of);
        let was_created = made_by.is_some_and(|its| std::ptr::eq(its.read.tool, state.read.tool))
            && changes.iter().all(|change| change.before.is_null());
        if let Some(Shape::Object(members)) =
            state.read.shape().filter(|_| was_created && !changes.is_empty() && matches!(state.expect, Expect::Gone))
        {
            for name in members.iter().map(|member| member.name).filter(|name| !state.volatile.contains(&&[*name][..]))
            {
                if !compare::is_empty(&shown[name]) && changes.iter().all(|change| change.field != name) {
                    let values = [Value::Null, Value::Null, shown[name].clone()];
                    moves.push(Move { field: name.into(), time: undone.time, values });
                }
            }
        }
        // A restoring undo also sends the old values of required fields, which would overwrite later changes to them.
        for goal in untouched.into_iter().filter(|_| undone.tool == self.facts.tool.name) {
            if let (Some(then), Wanted::Argument(_)) = (&goal.value, &goal.expectation.wanted)
                && goal.is_in(&self.before.known) == Likeness::Different
            {
                let values = [then, then, json::at(shown, goal.field())].map(Value::clone);
                moves.push(Move { field: dotted(goal.field()), time: undone.time, values });
            }
        }
        moves
    }
}

/// The order of a list means nothing to a deletion, or under `alike`.
fn as_compared(value: Value, state: &State) -> Value {
    if state.is_loose() || matches!(state.expect, Expect::Gone) { super::loose::in_order(value) } else { value }
}

fn caption_at(shape: Option<&'static Shape>, path: &[&str]) -> Caption {
    let member = path.split_last().and_then(|(last, parents)| shape?.at(parents)?.member(last));
    member.map_or(Caption::NONE, |member| member.caption)
}

fn target_lines(state: &State, before: &Value, phraser: Phraser) -> Vec<Line> {
    let Some(fields) = before.as_object() else { return vec![phraser.line(".", Caption::NONE, before, 4 * BRIEF)] };
    let declared = state.read.shape().filter(|shape| matches!(shape, Shape::Object(_)));
    let telling = fields.iter().filter(|(name, value)| {
        let is_volatile = state.volatile.contains(&&[name.as_str()][..]);
        !value.is_null() && !is_volatile && declared.is_none_or(|shape| shape.member(name).is_some())
    });
    let line = |(name, value): (&String, &Value)| phraser.line(name, caption_at(declared, &[name]), value, BRIEF);
    telling.take(TARGET_FIELDS).map(line).collect()
}

/// The fields that an approval is bound to: those that the spec declares or reads. Under `watch: erasure` any declared
/// field may change by itself, so only the fields that expressions read count.
fn bound_fields(read: &Read, record: &Value, watch: Watch) -> Vec<(&'static str, Value)> {
    let members = match read.shape() {
        Some(Shape::Object(members)) if watch == Watch::All => *members,
        Some(shape @ (Shape::Array(_) | Shape::Map(_))) => return vec![(".", declared_part(shape, record))],
        _ if !record.is_object() && !record.is_null() => return vec![(".", record.clone())],
        _ => &[],
    };
    let declared = members.iter().map(|member| (member.name, declared_part(member.shape, &record[member.name])));
    let undeclared = read.used.iter().filter(|name| members.iter().all(|member| member.name != **name));
    declared.chain(undeclared.map(|name| (*name, record[name].clone()))).collect()
}

fn declared_part(shape: &Shape, value: &Value) -> Value {
    match (shape, value) {
        (Shape::Array(item), Value::Array(items)) => items.iter().map(|value| declared_part(item, value)).collect(),
        (Shape::Object(_) | Shape::Map(_), Value::Object(fields)) => {
            let declared =
                fields.iter().filter(|(name, _)| matches!(shape, Shape::Map(_)) || shape.member(name).is_some());
            declared.map(|(name, value)| (name.clone(), declared_part(shape.of_field(name), value))).collect()
        }
        _ => value.clone(),
    }
}
