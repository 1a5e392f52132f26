//! `import --update`: a three-way merge of the earlier import, the new one and the spec as it has been edited.

pub mod base;
mod merge;
mod names;
mod text;

use std::path::Path;
use std::{panic, thread};

use anyhow::{Context, Result, anyhow, ensure};
use toolspec_build::syntax::Spec;
use toolspec_build::yaml::Node;
use toolspec_build::{self as compiler, Source, SpecError};
use toolspec_model::text::printable;

use self::merge::{Log, Merge};
use self::names::renamed;
use self::text::{CONFLICT, Entry};
use super::notes::Notes;
use super::{Imported, Selection, render, settle};
use crate::drift::{self, routes::Routes};

/// Each round may show more that the spec cannot do without, or unfold more mappings.
const MAX_ROUNDS: usize = 12;
const CHANGES_SHOWN: usize = 30;

/// Gives the lines that tell what was done.
pub fn run(path: &Path, given: &Selection, import: impl Fn(&Selection) -> Result<Imported>) -> Result<Vec<String>> {
    let source = Source::read(path).map_err(|message| anyhow!(message))?;
    let has_crlf = std::fs::read(path)?.windows(2).any(|pair| pair == b"\r\n");
    let source = with_text(&source, source.text.strip_suffix('\n').unwrap_or(&source.text).to_owned() + "\n");
    let (old, stored) = base::read(path)?.unzip();
    let selection = stored.filter(|_| *given == Selection::default()).unwrap_or_else(|| given.clone());
    let (whole, (own, old)) = side_by_side(
        // An operation that was picked earlier may be gone by now.
        || import(&Selection { is_lenient: selection != *given, ..selection.clone() }),
        || {
            (
                read(&source),
                old.map(|text| {
                    read(&Source::new(&base::path(path).to_string_lossy(), &text, None)).map(|(spec, _)| spec)
                }),
            )
        },
    );
    let (own, root) = own.context("mend the spec first")?;
    let is_block = Entry::root(&source.text, &root).child("tools").is_some() && !text::is_in_braces(&source.text);
    ensure!(is_block, "--update needs a spec in YAML's block style, not JSON or one in braces");
    let (whole, old) = (whole?, old.transpose().with_context(|| base::damaged(path))?);

    let (new, old) = side_by_side(
        || fitted(whole.spec.clone(), whole.notes.clone(), old.as_ref(), &own),
        || old.clone().map(|spec| tree_with_own_names(spec, &own)),
    );
    let old = old.transpose()?;
    let (merged, log, errors) = merge(&source, root, old.as_ref(), &new?)?;
    let document = if selection == Selection::default() { None } else { import(&Selection::default()).ok() };
    let merged = mark_faults(&merged, &errors, document.as_ref().unwrap_or(&whole))?;

    // The spec comes first. Should its base stay behind, the next update finds the changes made already.
    base::replace_file(path, &if has_crlf { merged.replace('\n', "\r\n") } else { merged.clone() })?;
    base::write(path, &whole.text, &selection)?;
    Ok(report(path, &merged, &log, old.is_some()))
}

fn side_by_side<A, B: Send>(this: impl FnOnce() -> A, that: impl FnOnce() -> B + Send) -> (A, B) {
    thread::scope(|scope| {
        // As much as the main thread has, for a deeply nested spec.
        let other = thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, that);
        (this(), other.expect("a thread can be started").join().unwrap_or_else(|panic| panic::resume_unwind(panic)))
    })
}

fn tree_with_own_names(earlier: Spec, own: &Spec) -> Result<Node> {
    let rendered = render::render(&renamed(earlier, own)?, &Notes::default())?;
    Ok(read(&Source::new("the earlier import", &rendered.text, None))?.1)
}

fn read(source: &Source) -> Result<(Spec, Node)> {
    compiler::read(source).map_err(|errors| anyhow!("\n{errors}"))
}

fn with_text(source: &Source, text: String) -> Source {
    let mut source = source.clone();
    source.text = text;
    source
}

/// The text of the new import, without the tools that a person has removed, and with the names that they have given.
fn fitted(mut new: Spec, mut notes: Notes, old: Option<&Spec>, own: &Spec) -> Result<String> {
    if let Some(old) = old {
        let (earlier, kept, all) = (Routes::of(old), Routes::of(own), new.clone());
        let is_kept = |name: &str| own.tools.contains_key(name) || kept.find_exactly(&old.tools[name], old).is_some();
        new.tools.retain(|_, tool| earlier.find_exactly(tool, &all).is_none_or(is_kept));
    }
    settle::settle(&mut renamed(new, own)?, &mut notes)
}

/// With what was done, and the errors that the merge could not avoid.
fn merge(own: &Source, mut root: Node, old: Option<&Node>, new: &str) -> Result<(Source, Log, Vec<SpecError>)> {
    let (mut own, new_root) = (own.clone(), read(&Source::new("the new import", new, None))?.1);
    let (mut merge, mut rounds) = (Merge { has_base: old.is_some(), ..Merge::default() }, 0..MAX_ROUNDS);
    loop {
        merge = Merge { has_base: merge.has_base, needed: merge.needed, ..Merge::default() };
        merge.mapping(&Entry::root(&own.text, &root), old, &Entry::root(new, &new_root), &[]);
        let may_repeat = rounds.next().is_some();
        if may_repeat && !merge.unfoldings.is_empty() {
            own.text = text::apply(&own.text, merge.unfoldings);
            (merge.unfoldings, root) = (Vec::new(), read(&own)?.1);
            continue;
        }
        let merged = with_text(&own, text::apply(&own.text, std::mem::take(&mut merge.edits)));
        let errors = compiler::check(&merged).err().map(|it| it.errors).unwrap_or_default();
        // An error names what it misses.
        let known = merge.needed.len();
        merge
            .needed
            .extend(errors.iter().flat_map(|error| error.message.split('`').skip(1).step_by(2)).map(Into::into));
        if !may_repeat || merge.needed.len() == known {
            if !errors.is_empty() {
                read(&merged).context("the changes cannot be merged, so nothing was written")?;
            }
            return Ok((merged, merge.log, errors));
        }
    }
}

/// Marks what the document does not support, and the errors, unless they are marked already.
fn mark_faults(merged: &Source, errors: &[SpecError], document: &Imported) -> Result<String> {
    let text = &merged.text;
    let starts: Vec<_> = [0].into_iter().chain(text.match_indices('\n').map(|(end, _)| end + 1)).collect();
    let faults = drift::find(merged, document)?.faults.into_iter().map(|fault| (fault.line, fault.cause));
    // A line of an error may be inside a text, where a comment would become part of it.
    let errors = errors.iter().map(|error| (1, format!("`toolspec check` finds an error: {}", error.message)));
    let edits = faults.chain(errors).filter_map(|(line, cause)| text::mark_conflict(text, starts[line - 1], &cause));
    Ok(text::apply(text, edits.collect()))
}

fn report(path: &Path, text: &str, log: &[(&str, String)], has_base: bool) -> Vec<String> {
    let count = |wanted: &str| log.iter().filter(|(done, _)| *done == wanted).count();
    let (file, [added, changed, removed]) = (path.display(), ["added", "changed", "removed"].map(count));
    let mut lines = vec![format!("Updated {file}: {added} entries added, {changed} changed, {removed} removed.")];
    let mut log: Vec<_> = log.iter().collect();
    log.sort_by_key(|(_, path)| (!path.starts_with("tools."), path.matches('.').count()));
    lines.extend(log.iter().take(CHANGES_SHOWN).map(|(done, path)| format!("  - {done} {path}")));
    if log.len() > CHANGES_SHOWN {
        lines.push(format!("  - and {} more", log.len() - CHANGES_SHOWN));
    }
    if !has_base {
        let base = base::path(path);
        lines.push(format!("There was no {}, so all that differs was taken for your edit.", base.display()));
    }
    let conflicts =
        text.lines().zip(1..).filter_map(|(line, number)| Some((line.trim().strip_prefix(CONFLICT)?, number)));
    let conflicts: Vec<_> = conflicts.map(|(cause, number)| format!("  - {file}:{number}: {cause}")).collect();
    if !conflicts.is_empty() {
        lines.push(format!("Conflicts ({}). Settle each, and delete its `{}` line:", conflicts.len(), CONFLICT.trim()));
    }
    lines.into_iter().chain(conflicts).map(|line| printable(&line)).collect()
}
