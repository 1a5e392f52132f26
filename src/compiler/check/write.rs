//! Checks what a write must declare for its effect: its state, how it is verified, and its undo.

use toolspec_model::CLIENT_PATIENCE;

use super::backend::{dotted, duration};
use super::tool::Site;
use super::{approval, auth, expect, reads};
use crate::diagnostics::{Report, quoted};
use crate::expression::{Binding, Reader, Scope, Usage};
use crate::ir::{
    Effect, Entries, Entry, Expect, Expectation, Expr, Kind, Merge, Place, Read, Rotation, State, Type, Unary, Undo,
    Variable, Verification, Wait, Wanted, Write,
};
use crate::syntax;
use crate::yaml::Node;

const WRITE_KEYS: [&str; 13] = [
    "state",
    "expect",
    "wait",
    "undo",
    "merge",
    "summary",
    "volatile",
    "watch",
    "unverifiable",
    "rotates",
    "approval",
    "ifMatch",
    "idempotencyKey",
];
const MAX_SUMMARIES: usize = 16;

/// What `state` reads.
pub struct Target {
    read: Option<Read>,
    /// The type of the record, if the read tool declares it.
    pub ty: Option<Type>,
    tool: String,
    pub creates: bool,
    pub may_be_absent: bool,
}

pub fn target<'a>(site: &Site<'a>, scope: &Scope<'a>) -> Target {
    let Some(syntax::State { tool, args, find, absent, at: path, deleted, .. }) = &site.tool.state else {
        return Target { read: None, ty: None, tool: String::new(), creates: false, may_be_absent: false };
    };
    // Few documents promise the id in a reply or a row. If it is missing, the target counts as not readable.
    let (at, context, scope) =
        (site.at.get("state"), site.context, site.answered(scope).presuming("reply").presuming("row"));
    let (mut read, mut ty) = reads::read(tool, args, find.as_ref(), at, &scope, context);
    if let Some(path) = path {
        if find.is_some() {
            context.report.error(at.get("at").key, "`at` does not go with `find`", "the row is the record");
        }
        let (path, inner) = reads::resolve(path, ty.as_ref(), at.get("at").span, context.types, context.report);
        (read.at, ty) = (path, Some(Type { optional: false, nullable: false, ..inner }));
    }
    let with_row = scope.with("row", reads::binding(Variable::Row, ty.clone(), tool));
    read.deleted = deleted.as_ref().map(|it| with_row.condition(&it.0, at.get("deleted").span).condition.expr);
    read.may_be_absent = absent.is_some();
    let creates = read.expressions().any(Expr::reads_the_reply);
    Target { read: Some(read), ty, tool: tool.clone(), creates, may_be_absent: absent.is_some() }
}

impl Target {
    pub fn before(&self) -> Binding {
        if self.creates {
            return Binding::Unavailable("the `state` uses `reply`, so the write creates its target".into());
        }
        self.binding(Variable::Before, self.may_be_absent)
    }

    fn binding(&self, variable: Variable, optional: bool) -> Binding {
        match self.read {
            Some(_) => reads::binding(variable, self.ty.clone().map(|ty| Type { optional, ..ty }), &self.tool),
            None => Binding::Unavailable("the tool has no `state`".into()),
        }
    }

    /// The parameters that say which target it is.
    pub fn keys(&self) -> Vec<&str> {
        self.read.iter().flat_map(Read::expressions).flat_map(Expr::arguments).collect()
    }
}

pub fn check<'a>(site: &Site<'a>, target: Target, scope: &Scope<'a>) -> Option<Write> {
    let Site { tool, at, context, .. } = site;
    if tool.effect == Effect::Read {
        for (key, node) in WRITE_KEYS.iter().filter_map(|key| Some((key, at.find(key)?))) {
            context.report.error(node.key, format!("`{key}` applies only to a write"), "remove it, or change `effect`");
        }
        return None;
    }
    check_demands(site);
    if let Some(merge) = tool.merge {
        check_merge(site, merge, &target);
    }
    let summary =
        tool.summary.as_ref().and_then(|summary| self::summary(summary, at.get("summary"), scope, context.report));
    if let Some(summary) = &summary {
        site.refuse_the_clock(summary, at.get("summary").span);
    }
    let approval = tool.approval.as_ref().map(|it| approval::check(it, at.get("approval"), context.report));
    let answered = site.answered(scope);
    let rotates = tool.rotates.iter().map(|(name, rotation)| self::rotation(site, name, rotation, &answered)).collect();

    let read_back = match tool.expect {
        Some(syntax::Expect::Word(syntax::ExpectWord::Gone)) => Binding::Unavailable("the target is `gone`".into()),
        _ => target.binding(Variable::After, false),
    };
    let verified = answered.with("after", read_back);
    let wait = tool.wait.as_ref().and_then(|wait| self::wait(site, wait, &target, &answered));
    check_conditions(site, &target);
    let state = state(site, target, &answered.presuming("reply"), &verified);
    let undo = tool
        .undo
        .as_ref()
        .filter(|_| tool.effect != Effect::Irreversible)
        .and_then(|undo| self::undo(site, undo, state.as_ref(), &verified));
    let verification = match state {
        Some(state) => Verification::ReadBack(state.into()),
        None => Verification::Impossible(tool.unverifiable.as_deref()?.trim().into()),
    };
    let (merge, if_match, idempotency_key) = (tool.merge, tool.if_match, tool.idempotency_key.clone());
    Some(Write { verification, undo, merge, summary, rotates, wait, if_match, idempotency_key, approval })
}

/// `ifMatch` and `idempotencyKey`.
fn check_conditions(site @ Site { tool, at, context, .. }: &Site, target: &Target) {
    if tool.if_match && (target.creates || target.read.as_ref().is_none_or(|read| read.find.is_some())) {
        let hint = "give it a `state` that reads the record itself, with no `find` and no `reply`";
        context.report.error(at.get("ifMatch").key, "`ifMatch` needs the target's own ETag", hint);
    }
    let if_match = tool.if_match.then_some(("ifMatch", "If-Match"));
    for (key, header) in tool.idempotency_key.as_deref().map(|it| ("idempotencyKey", it)).into_iter().chain(if_match) {
        auth::claim_header(header, at.get(key).span, context.backend, context.report);
        let params = site.params().chain(site.signature.computed.iter().map(|(field, _)| field));
        for param in params.filter(|it| it.place == Place::Header && it.wire.eq_ignore_ascii_case(header)) {
            context.report.error(param.span, format!("`{key}` already sets the header `{header}`"), "remove this one");
        }
    }
}

fn wait(site: &Site, wait: &syntax::Wait, target: &Target, answered: &Scope) -> Option<Wait> {
    let (at, report) = (site.at.get("wait"), site.context.report);
    if site.tool.state.is_none() {
        report.error(at.key, "`wait` needs a `state`", "name the read that shows the job");
        return None;
    }
    let may_be_gone = site.tool.expect == Some(syntax::Expect::Word(syntax::ExpectWord::Gone));
    let scope = answered.with("after", target.binding(Variable::After, may_be_gone));
    let condition = |key: &str, source: &syntax::Expression| {
        let expr = scope.condition(&source.0, at.get(key).span).condition.expr;
        if !expr.reads(&Variable::After) && !report.has_errors() {
            let hint = "test the state, as in `after.state == 'success'`";
            report.error(at.get(key).span, "this does not read `after`, so waiting cannot change it", hint);
        }
        expr
    };
    Some(Wait {
        until: condition("until", &wait.until),
        failed: wait.failed.as_ref().map(|source| condition("failed", source)),
        at_most: wait.r#for.as_ref().map_or(CLIENT_PATIENCE, |text| duration(text, at.get("for").span, report)),
    })
}

fn summary(summary: &syntax::Summary, at: &Node, scope: &Scope, report: &Report) -> Option<Expr> {
    let cases = match summary {
        syntax::Summary::Text(text) => return Some(scope.message(text.trim(), at.span, Reader::Person)),
        syntax::Summary::Cases(cases) => cases,
    };
    let is_in_order =
        cases.split_last().is_some_and(|(last, rest)| last.when.is_none() && rest.iter().all(|it| it.when.is_some()));
    if !is_in_order || cases.len() > MAX_SUMMARIES {
        let hint = format!("list up to {MAX_SUMMARIES} cases, each with a `when` except the last");
        report.error(at.key, "these cases do not give one summary for every call", hint);
        return None;
    }
    let mut otherwise = None;
    for (index, case) in cases.iter().enumerate().rev() {
        let at = at.item(index);
        let when = case.when.as_ref().map(|when| scope.condition(&when.0, at.get("when").span));
        let text = when.as_ref().map_or(scope, |when| &when.holds).message(
            case.text.trim(),
            at.get("text").span,
            Reader::Person,
        );
        otherwise = Some(match when.zip(otherwise) {
            Some((when, otherwise)) => Expr::conditional(when.condition.expr, text, otherwise),
            None => text,
        });
    }
    otherwise
}

fn check_demands(Site { tool, at, context, .. }: &Site) {
    let refuse = |key: &str, message: &str, hint: &str| context.report.error(at.get(key).key, message, hint);
    let can_be_undone = tool.effect != Effect::Irreversible;
    let demanded = [
        ("state", tool.state.is_some()),
        ("expect", tool.expect.is_some()),
        ("undo", tool.undo.is_some() || !can_be_undone),
    ];
    let missing: Vec<&str> = demanded.iter().filter(|(_, is_given)| !is_given).map(|(key, _)| *key).collect();
    match &tool.unverifiable {
        Some(_) if can_be_undone => {
            refuse(
                "unverifiable",
                "only an irreversible write may be `unverifiable`",
                "change `effect`, or read it back with `state`",
            );
        }
        Some(_) if tool.state.is_some() || tool.expect.is_some() => {
            refuse("unverifiable", "an `unverifiable` write has no `state` or `expect`", "remove one or the other");
        }
        Some(reason) if reason.trim().is_empty() => {
            refuse("unverifiable", "the reason is empty", "say why it cannot be read back")
        }
        None if !missing.is_empty() => {
            let hint = match can_be_undone {
                true => {
                    "`state` names the read that shows the target, `expect` what it must show, and `undo` the way back"
                }
                false => {
                    "`state` names the read that shows the target, and `expect` what it must show; or give the reason in `unverifiable`"
                }
            };
            context.report.error(at.get("effect").span, format!("this effect needs {}", quoted(missing)), hint);
        }
        _ => {}
    }
    if !can_be_undone && tool.undo.is_some() {
        refuse("undo", "an irreversible write has no `undo`", "use `effect: reversible` or `compensable`");
    }
    for (key, is_given) in [("volatile", !tool.volatile.is_empty()), ("watch", at.find("watch").is_some())] {
        if tool.state.is_none() && tool.unverifiable.is_some() && is_given {
            refuse(key, &format!("`{key}` needs a `state`"), "remove it");
        }
    }
}

fn check_merge(site: &Site, merge: Merge, target: &Target) {
    let refuse = |message: &str, hint: &str| site.context.report.error(site.at.get("merge").key, message, hint);
    if site.tool.state.is_none() || target.creates {
        return refuse("`merge` needs a target that is read beforehand", "give it a `state` that has no `reply`");
    }
    if site.params().any(|param| param.place == Place::WholeBody) {
        return refuse("`merge` cannot fill in a `whole` body", "declare its fields as parameters");
    }
    let Some(Kind::Object(id)) = target.ty.as_ref().map(|ty| &ty.kind) else {
        if target.ty.as_ref().is_some_and(|ty| !ty.is_dynamic() && !matches!(ty.kind, Kind::Map(_))) {
            refuse("`merge` needs a state that is an object", "pick one row with `find`");
        }
        return;
    };
    let state = &site.context.types[*id];
    for param in site.context.types[site.signature.merged].fields().filter(|param| param.place.is_body()) {
        let is_filled = state.is_open() || state.fields().any(|field| field.wire == param.wire);
        if !is_filled && param.ty.is_required() {
            let key = if merge == Merge::Record { "record" } else { "params" };
            let message =
                format!("`merge: {key}` cannot fill in `{}`, as the state has no `{}`", param.name, param.wire);
            site.context.report.error(
                param.span,
                message,
                "add the field to `returns`, or make the parameter optional",
            );
        }
    }
}

fn state<'a>(site: &Site<'a>, target: Target, answered: &Scope<'a>, verified: &Scope<'a>) -> Option<State> {
    let Site { tool, context, .. } = site;
    let (state, at) = (tool.state.as_ref()?, site.at.get("state"));
    let volatile = tool.volatile.iter().enumerate().map(|(index, path)| {
        // A field that `returns` leaves out may still change, so unknown names are not errors.
        let silent = Report::new(context.report.text);
        let span = site.at.get("volatile").item(index).span;
        dotted(path, span, context.report);
        reads::resolve(path, target.ty.as_ref(), span, context.types, &silent).0
    });
    let volatile: Vec<_> = context.backend.volatile.iter().cloned().chain(volatile).collect();
    let (expect, unchecked) = expect::check(site, tool.expect.as_ref()?, &target, &volatile, verified);
    let read = target.read?;
    let callee = context.signatures.get(state.tool.as_str()).filter(|_| !state.after.is_empty());
    let after = callee.map(|callee| {
        overlay(&read.args, reads::entries(callee, &state.after, at.get("after"), answered, Usage::Replacing, context))
    });
    let settle = state
        .settle
        .as_ref()
        .map_or(toolspec_model::SETTLE, |text| duration(text, at.get("settle").span, context.report));
    Some(State { read, after, creates: target.creates, settle, watch: tool.watch, expect, volatile, unchecked })
}

/// `changes` on top of `base`. Where a change is dropped, the base's entry stands.
fn overlay(base: &Entries, changes: Entries) -> Entries {
    let mut all = base.clone();
    for (name, change) in changes {
        match all.iter_mut().find(|(known, _)| *known == name) {
            Some((_, entry)) if change.is_optional => {
                let is_given = Expr::unary(Unary::Has, change.expr.clone());
                entry.expr = Expr::conditional(is_given, change.expr, entry.expr.clone());
            }
            Some((_, entry)) => *entry = change,
            None => all.push((name, change)),
        }
    }
    all
}

fn undo(site: &Site, undo: &syntax::Undo, state: Option<&State>, scope: &Scope) -> Option<Undo> {
    let (at, context) = (site.at.get("undo"), site.context);
    if let syntax::Undo::Call { tool: name, args } = undo {
        let (tool, callee) = context.tool(name, at.get("tool").span)?;
        if callee.tool.effect == Effect::Read {
            context.report.error(
                at.get("tool").span,
                format!("`{name}` is a read, and undoes nothing"),
                "name a write",
            );
            return None;
        }
        reads::demand_required(callee, args, at, context);
        // If a value that it needs is missing, no undo is offered.
        let is_deletion = state.is_some_and(|state| matches!(state.expect, Expect::Gone));
        let scope = &scope.presuming(if is_deletion { "before" } else { "reply" });
        return Some(Undo::Call {
            tool,
            args: reads::entries(callee, args, at.get("args"), scope, Usage::Shown, context),
        });
    }
    let state = state?;
    let leads_back =
        |it: &Expectation| matches!(it.wanted, Wanted::Argument(_) | Wanted::Check { argument: Some(_), .. });
    let obstacle = match &state.expect {
        _ if state.creates => "the write creates its target",
        Expect::Fields(fields)
            if site.params().any(|param| param.place == Place::WholeBody)
                && !fields.iter().any(|it| it.field.is_empty() && it.is_loose) =>
        {
            "the body is `whole`"
        }
        Expect::Gone => "the target is `gone`",
        Expect::Replied => "`expect` ties no field to an argument",
        // If there are no fields at all, `expect` has already reported an error.
        Expect::Fields(fields) if !fields.is_empty() && !fields.iter().any(leads_back) => {
            "`expect` ties no field to an argument"
        }
        Expect::Fields(_) => return Some(Undo::Restore),
    };
    context.report.error(
        at.span,
        format!("`restore` cannot work, because {obstacle}"),
        "write `undo: { tool: …, args: … }`",
    );
    None
}

fn rotation(site: &Site, name: &str, rotation: &syntax::Rotation, scope: &Scope) -> Rotation {
    let at = site.at.get("rotates").get(name);
    let usage = if site.context.settings.is_secret(name, at.key) { Usage::Hidden } else { Usage::Sent };
    let (value, when) = match rotation {
        syntax::Rotation::Always(value) => (value, None),
        syntax::Rotation::Sometimes { value, when } => (&value.0, when.as_ref()),
    };
    let when = when.map(|when| scope.condition(&when.0, at.get("when").span));
    let scope = when.as_ref().map_or(scope, |branches| &branches.holds);
    let Entry { expr: value, .. } = scope.entry(value, at.get("value").span, &Kind::String.into(), usage);
    Rotation { setting: name.into(), when: when.map(|branches| branches.condition.expr), value }
}
