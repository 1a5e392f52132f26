//! What a write adds to its tool: the read-back, the undo and the summary.

use indexmap::IndexSet;
use proc_macro2::TokenStream;
use quote::quote;
use toolspec_model::SETTLE;

use super::expression::Writer;
use super::tool::read;
use super::{Settings, choice, duration, number, option, slice};
use crate::ir::{
    Approval, Entries, Expect, Expectation, Expr, Rotation, State, Tool, Undo, Variable, Verification, Wait, Wanted,
    Watch, Write,
};

/// `WRITE`, and if it is read back, `STATE` and `TARGET`.
pub fn statics(write: &Write, writer: &Writer) -> TokenStream {
    let mut settings = Settings::default();
    settings.optional("undo", write.undo.as_ref().map(|it| undo(it, writer)));
    settings.optional("merge", write.merge.map(choice));
    if let Some(summary) = &write.summary {
        let named = [summary.fields_of(&Variable::Given), summary.fields_of(&Variable::Merged)];
        settings.optional("summary", Some(writer.text("summary", summary)));
        settings.list("in_summary", named.concat().into_iter().collect::<IndexSet<_>>());
    }
    let rotations = write.rotates.iter().map(|Rotation { setting, when, value }| {
        let when = when.as_ref().map_or(quote!(&true), |when| writer.condition(&format!("changes {setting}"), when));
        let value = writer.text(&format!("new {setting}"), value);
        quote!(Rotation { setting: #setting, when: #when, value: #value })
    });
    settings.list("rotates", rotations);
    settings.optional("wait", write.wait.as_ref().map(|it| wait(it, writer)));
    settings.add(write.if_match, quote!(if_match: true,));
    settings.optional("idempotency_key", write.idempotency_key.as_ref());
    settings.optional("approval", write.approval.as_ref().map(approval));
    let (base, read_back) = match &write.verification {
        Verification::Impossible(reason) => (quote!(Write::new(Verification::Impossible(#reason))), None),
        Verification::ReadBack(read_back) => (quote!(Write::read_back(&STATE)), Some(state(read_back, writer))),
    };
    let write = settings.over(quote!(Write), base);
    quote!(static WRITE: Write = #write; #read_back)
}

pub fn approval(Approval { count, group }: &Approval) -> TokenStream {
    let (count, group) = (number(*count), option(group.as_ref()));
    quote!(::toolspec::contract::Approval { count: #count, group: #group })
}

fn wait(wait: &Wait, writer: &Writer) -> TokenStream {
    let until = writer.condition("job is done", &wait.until);
    let failed = wait.failed.as_ref().map_or(quote!(&false), |failed| writer.condition("job has failed", failed));
    let at_most = duration(wait.at_most);
    quote!(::toolspec::contract::Wait { until: #until, failed: #failed, at_most: #at_most })
}

fn undo(undo: &Undo, writer: &Writer) -> TokenStream {
    let Undo::Call { tool, args } = undo else { return quote!(Undo::Restore) };
    let (module, args) = (&writer.naming.modules[*tool], writer.for_read_back().entries("undo", args));
    quote!(Undo::Call { tool: &#module::TOOL, args: #args })
}

fn state(state: &State, writer: &Writer) -> TokenStream {
    let (tool, writer, mut settings) = (writer.tool, writer.for_read_back(), Settings::default());
    settings.optional("after", state.after.as_ref().map(|after| writer.entries("after", after)));
    settings.add(state.creates, quote!(creates: true,));
    settings.list("found_by", state.read.find.iter().flat_map(Expr::arguments).collect::<IndexSet<_>>());
    if !state.creates {
        settings.list("needs", writer.typed_arguments(read_back_expressions(state, tool)));
    }
    settings.field("settle", (state.settle != SETTLE).then(|| duration(state.settle)));
    match &state.expect {
        Expect::Gone => settings.field("expect", Some(quote!(Expect::Gone))),
        Expect::Replied => settings.field("expect", Some(quote!(Expect::Replied))),
        Expect::Fields(fields) => {
            let expectations = slice(fields.iter().map(|it| expectation(it, &writer)));
            settings.field("expect", Some(quote!(Expect::Fields(#expectations))));
            settings.list("remembered", fields.iter().flat_map(needed_of_before).collect::<IndexSet<_>>());
        }
    }
    settings.field("watch", (state.watch != Watch::All).then(|| choice(state.watch)));
    settings.list("volatile", state.volatile.iter().map(slice));
    settings.list("unchecked", &state.unchecked);
    let target = read("target", &state.read, &Variable::Before, state.watch, &writer);
    quote! {
        static STATE: State = State { #settings ..State::of(&TARGET) };
        static TARGET: Read = #target;
    }
}

/// All that may be evaluated when a write in doubt is read back later.
fn read_back_expressions<'a>(state: &'a State, tool: &'a Tool) -> Vec<&'a Expr> {
    let reads = [&state.read].into_iter().chain(tool.lookups.iter().map(|(_, read)| read));
    let mut maps: Vec<&Entries> = reads.clone().map(|read| &read.args).chain(&state.after).collect();
    if let Some(Write { undo: Some(Undo::Call { args, .. }), .. }) = &tool.write {
        maps.push(args);
    }
    let mut expressions: Vec<&Expr> = maps.into_iter().flatten().map(|(_, entry)| &entry.expr).collect();
    expressions.extend(reads.flat_map(|read| read.find.iter().chain(&read.deleted).chain(&read.each)));
    if let Expect::Fields(expectations) = &state.expect {
        expressions.extend(expectations.iter().filter_map(|expectation| expectation.wanted.expr()));
    }
    expressions
}

fn needed_of_before(expectation: &Expectation) -> impl Iterator<Item = &str> {
    expectation.wanted.expr().into_iter().flat_map(|expr| expr.fields_of(&Variable::Before))
}

fn expectation(Expectation { field, wanted, any_order, is_loose }: &Expectation, writer: &Writer) -> TokenStream {
    let (name, field) = (format!("expected {}", field.join(" ")), slice(field));
    let expectation = match wanted {
        Wanted::Argument(name) => quote!(Expectation::argument(#field, #name)),
        Wanted::Value(value) => {
            let value = writer.entry(&name, value);
            quote!(Expectation::new(#field, Wanted::Value(#value)))
        }
        Wanted::Check { condition, argument } => {
            let (source, holds) = (&condition.source, writer.condition(&name, &condition.expr));
            let argument = option(argument.as_ref());
            quote!(Expectation::new(#field, Wanted::Check { source: #source, holds: #holds, argument: #argument }))
        }
    };
    match (any_order, is_loose) {
        (true, _) => quote!(#expectation.in_any_order()),
        (_, true) => quote!(#expectation.loosely()),
        _ => expectation,
    }
}
