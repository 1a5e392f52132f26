//! A tool's examples: their values must fit their types. The rules are run on them once they are compiled.

use super::Strictness;
use super::reads::Lookup;
use super::tool::Site;
use super::types::json;
use super::write::Target;
use crate::compiler::ir::{Example, Kind, Type};
use crate::compiler::syntax::{self, Literal};
use crate::compiler::yaml::Node;

pub fn check(site: &Site, target: &Target, lookups: &[Lookup]) -> Vec<Example> {
    let examples = site.tool.examples.iter().enumerate();
    examples.map(|(index, it)| example(site, it, site.at.get("examples").item(index), target, lookups)).collect()
}

fn example(site: &Site, example: &syntax::Example, at: &Node, target: &Target, lookups: &[Lookup]) -> Example {
    let (report, values) = (site.context.report, site.context.values());
    let args = json(&example.args);
    values.check(&args, &Kind::Object(site.signature.arguments).into(), Strictness::Argument, at.get("args"));

    let reply = |value: &Literal, ty: Option<&Type>, at: &Node| {
        let value = json(value);
        ty.iter().for_each(|ty| values.check(&value, ty, Strictness::Reply, at));
        value.to_string()
    };
    if example.before.is_some() && (site.tool.state.is_none() || target.creates) {
        report.error(at.get("before").key, "this tool reads no state beforehand", "remove `before`");
    }
    let given_lookups = example.lookups.iter().map(|(name, value)| {
        let at = at.get("lookups").get(name);
        let lookup = lookups.iter().find(|lookup| lookup.name == *name);
        if lookup.is_none() {
            report.unknown(at.key, "look-up", name, site.tool.lookups.keys());
        }
        (name.clone(), reply(value, lookup.and_then(|lookup| lookup.result.as_ref()), at))
    });
    let ids = || site.tool.rules.iter().map(|rule| &rule.id);
    for (index, id) in example.violates.iter().enumerate().filter(|(_, id)| !ids().any(|known| known == *id)) {
        report.unknown(at.get("violates").item(index).span, "rule", id, ids());
    }
    Example {
        args: args.to_string(),
        before: example.before.as_ref().map(|value| reply(value, target.ty.as_ref(), at.get("before"))),
        lookups: given_lookups.collect(),
        violates: example.violates.clone(),
    }
}
