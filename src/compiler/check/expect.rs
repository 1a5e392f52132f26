//! `expect`: what the state must be after a write.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::reads;
use super::tool::Site;
use super::write::Target;
use crate::expression::{Scope, Usage};
use crate::ir::{Expect, Expectation, Expr, Field, FieldPath, Kind, Place, Type, Wanted};
use crate::syntax::{self, ExpectWord, Expected};
use crate::yaml::Node;

/// The expectations, and the parameters that none of them reads back.
pub fn check(
    site: &Site,
    expect: &syntax::Expect,
    target: &Target,
    volatile: &[FieldPath],
    scope: &Scope,
) -> (Expect, Vec<String>) {
    let (at, report) = (site.at.get("expect"), site.context.report);
    let none = IndexMap::new();
    let (listed, mut same) = match expect {
        syntax::Expect::Word(ExpectWord::Gone) => {
            if target.creates {
                report.error(
                    at.span,
                    "a target that the write creates cannot be `gone`",
                    "take `reply` out of `state`",
                );
            }
            return (Expect::Gone, Vec::new());
        }
        syntax::Expect::Word(ExpectWord::Replied) => {
            if target.creates {
                let hint = "write `same` or `alike`, or take `reply` out of `state`";
                report.error(at.span, "`replied` needs the target as it was before the write", hint);
            }
            if site.signature.returns.as_ref().is_none_or(|reply| matches!(reply.kind, Kind::Json)) {
                let hint = "give it the type of the record, so that its secret and personal fields are masked";
                report.error(at.span, "`replied` needs `returns` with a type other than `json`", hint);
            }
            return (Expect::Replied, unchecked(site, target, &HashSet::new()));
        }
        syntax::Expect::Word(ExpectWord::Same | ExpectWord::Alike) => (&none, true),
        syntax::Expect::Fields(listed) => (listed, false),
    };
    let mut is_loose = *expect == syntax::Expect::Word(ExpectWord::Alike);
    let mut fields = Vec::new();
    for (key, expected) in listed {
        match expected {
            Expected::Value(flag) if ["same", "alike"].contains(&&**key) && ["true", "false"].contains(&&*flag.0) => {
                (same, is_loose) = (flag.0 == "true", key == "alike");
            }
            _ => fields.push(expectation(site, key, expected, at.get(key), target, scope)),
        }
    }
    let mut covered: HashSet<String> = fields.iter().flat_map(|it| arguments(&it.wanted)).map(Into::into).collect();
    let whole = site.params().find(|param| same && param.place == Place::WholeBody);
    if let Some(whole) = whole.filter(|it| is_loose && !site.context.types.is_secret(&it.ty)) {
        covered.insert(whole.name.clone());
        fields.push(Expectation {
            field: Vec::new(),
            wanted: Wanted::Argument(whole.name.clone()),
            any_order: false,
            is_loose,
        });
    } else if whole.is_some() {
        report.error(
            at.get("same").span,
            "`same` cannot compare a `whole` body",
            "write `alike`, or list the fields, like `name: args.body.name`",
        );
    } else {
        for param in site.params().filter(|param| same && param.place == Place::Body) {
            let path = (!covered.contains(&param.name)).then(|| counterpart(site, param, target, is_loose)).flatten();
            let path = path.filter(|path| !(is_loose && volatile.contains(path)));
            if let Some(path) = path.filter(|path| !fields.iter().any(|listed| listed.field.starts_with(path))) {
                covered.insert(param.name.clone());
                fields.push(Expectation {
                    field: path,
                    wanted: Wanted::Argument(param.name.clone()),
                    any_order: false,
                    is_loose,
                });
            }
        }
        // For a creation, it is proof enough that the target exists afterwards.
        let creates = target.creates || site.tool.state.as_ref().is_some_and(|state| state.absent.is_some());
        if fields.is_empty() && !creates && !target.ty.as_ref().is_some_and(Type::is_unknown) {
            let hint = "list a field of the state with its value, like `status: args.action`";
            report.error(at.key, "this expects nothing, so every write would pass as verified", hint);
        }
    }
    (Expect::Fields(fields), unchecked(site, target, &covered))
}

fn unchecked(site: &Site, target: &Target, covered: &HashSet<String>) -> Vec<String> {
    let keys = target.keys();
    let is_data = |param: &&Field| param.place.is_body() || param.place == Place::Query;
    let names = site.params().filter(is_data).map(|param| param.name.clone());
    names.filter(|name| !covered.contains(name) && !keys.contains(&name.as_str())).collect()
}

fn expectation(site: &Site, key: &str, expected: &Expected, at: &Node, target: &Target, scope: &Scope) -> Expectation {
    let (path, ty) = reads::resolve(key, target.ty.as_ref(), at.key, site.context.types, site.context.report);
    let value = |source: &str, at: &Node| {
        let entry = scope.entry(source, at.span, &ty, Usage::Compared);
        match entry.expr.as_argument() {
            Some(name) => Wanted::Argument(name.into()),
            None => Wanted::Value(entry),
        }
    };
    let wanted = match expected {
        Expected::Value(source) => value(&source.0, at),
        Expected::Set { same_set } => {
            if !matches!(ty.kind, Kind::Array(_)) && !ty.is_dynamic() {
                site.context.report.error(at.key, format!("`{key}` is not a list"), "give its value without `sameSet`");
            }
            value(&same_set.0, at.get("sameSet"))
        }
        Expected::Alike { alike } => value(&alike.0, at.get("alike")),
        Expected::EmptyList(_) => Wanted::Value(scope.entry("[]", at.span, &ty, Usage::Compared)),
        Expected::Check { check } => {
            let condition = scope.condition(&check.0, at.get("check").span).condition;
            let read = condition.expr.arguments();
            let mut about = site.params().filter(|param| param.place.is_body() && read.contains(&param.name.as_str()));
            let argument = about.next().filter(|_| about.next().is_none()).map(|param| param.name.clone());
            Wanted::Check { condition, argument }
        }
    };
    let (any_order, is_loose) = (matches!(expected, Expected::Set { .. }), matches!(expected, Expected::Alike { .. }));
    Expectation { field: path, wanted, any_order, is_loose }
}

fn arguments(wanted: &Wanted) -> Vec<&str> {
    match wanted {
        Wanted::Argument(name) => vec![name],
        other => other.expr().map(Expr::arguments).unwrap_or_default(),
    }
}

/// The field of the state that `same` or `alike` compares a parameter to, if it can be read back.
fn counterpart(site: &Site, param: &Field, target: &Target, is_loose: bool) -> Option<FieldPath> {
    let types = site.context.types;
    if types.holds_secret(&param.ty) {
        return None;
    }
    let by_wire_name = Some(vec![param.wire.clone()]);
    let Some(state) = &target.ty else { return by_wire_name };
    let Kind::Object(id) = state.kind else {
        return by_wire_name.filter(|_| state.is_dynamic() || matches!(state.kind, Kind::Map(_)));
    };
    let Some(field) = types[id].fields().find(|field| field.wire == param.wire).or(types[id].field(&param.name)) else {
        return by_wire_name.filter(|_| types[id].is_open());
    };
    let obstacle = if param.ty.is_comparable_to(&field.ty) {
        let is_apart = param.ty.layers().zip(field.ty.layers()).any(|(sent, shown)| sent.shares_no_member_with(shown));
        is_apart.then(|| "its enum and the state's have no value in common".into())
    } else {
        Some(format!("it is {}, and in the state {}", types.describe(&param.ty), types.describe(&field.ty)))
    };
    if let Some(obstacle) = obstacle {
        if is_loose {
            return None;
        }
        let message = format!("`same` cannot hold for `{}`: {obstacle}", param.name);
        let hint = format!("write `expect: {{ same: true, {}: … }}`, with a value or a `check`", field.name);
        site.context.report.error(site.at.get("expect").key, message, hint);
    }
    (!types.holds_secret(&field.ty)).then(|| vec![field.wire.clone()])
}
