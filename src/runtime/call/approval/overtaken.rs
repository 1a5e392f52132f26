//! After a write, supersedes the requests whose basis it changed, so that no screen goes on showing the old state.

use crate::call::Call;
use crate::ledger::question::words::{Words, fill};
use crate::ledger::question::{BRIEF, Phraser};
use crate::ledger::store;
use crate::ledger::store::requests::Request;
use crate::value::details::Change;
use crate::value::mask::Masker;

const MAX_CHANGES_TOLD: usize = 3;

impl Call {
    /// `changes` are those of the write's result. `record` is the name of its target, which all the `requests` are about.
    pub(crate) async fn supersede(
        &self,
        requests: &[Request],
        tool: &str,
        record: &str,
        changes: &[Change],
        personal: &Masker,
    ) -> store::Result<()> {
        let Some(tool) = self.pipeline.api.tool(tool) else { return Ok(()) };
        for request in requests {
            let (basis, language) = (&request.basis, request.question.language);
            let phraser = Phraser { language, masker: &Masker::default() };
            let watched = || basis.records.iter().filter(|it| it.target == record && it.kind == tool.record.kind);
            let told = changes.iter().filter_map(|change| {
                let mut change = change.clone();
                change.mask(personal);
                let name = watched().find_map(|watched| basis.name_of(watched, &change.field))?;
                let [was, now] = [&change.before, &change.after].map(|value| phraser.value(value, BRIEF));
                Some(format!("{name} {was} → {now}"))
            });
            let told: Vec<_> = told.take(MAX_CHANGES_TOLD).collect();
            if !told.is_empty() {
                let words = Words::of(language);
                let moved = fill(words.moved_by, &[&told.join(words.separator), &self.actor.caller, tool.name]);
                self.pipeline.store.supersede(&request.id, &self.actor.caller, &moved).await?;
            }
        }
        Ok(())
    }
}
