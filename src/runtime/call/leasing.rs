//! A call's wait for its targets.

use std::time::Duration;

use super::Call;
use super::guard::{Targets, abandoned};
use crate::ledger::store;
use crate::ledger::store::audit::Subject;
use crate::ledger::store::leases::{Lease, release};
use crate::ledger::store::past::History;
use crate::value::outcome::{Outcome, Status};

impl Call {
    pub(crate) async fn lease(&self, target: &str) -> Result<Lease, Outcome> {
        self.wait_for_turn(self.pipeline.store.lease(target)).await
    }

    /// Leases `names` in sorted order, so that two calls cannot deadlock. Gives the call's history as it is then.
    pub(super) async fn lease_all(
        &self,
        names: &mut Vec<String>,
        subject: &Subject,
        targets: &Targets,
    ) -> Result<(Vec<Lease>, History), Outcome> {
        names.sort();
        names.dedup();
        let (store, recall, mut leases) = (&self.pipeline.store, targets.recall(subject, names), Vec::new());
        let history = async {
            let Some((last, others)) = names.split_last() else { return Ok(store.history(&recall).await?) };
            for name in others {
                leases.push(self.lease(name).await?);
            }
            let (lease, history) = self.wait_for_turn(store.lease_with_history(last, &recall)).await?;
            leases.push(lease);
            Ok(history)
        };
        match history.await {
            Ok(history) => Ok((leases, history)),
            Err(refusal) => {
                release(leases).await;
                Err(refusal)
            }
        }
    }

    /// Waits as long as the write ahead may take for its read, its request and its read-back.
    async fn wait_for_turn<T>(&self, leasing: impl Future<Output = store::Result<T>>) -> Result<T, Outcome> {
        let patience = self.pipeline.longest_timeout().saturating_mul(3).max(Duration::from_secs(20));
        tokio::select! {
            leased = leasing => Ok(leased?),
            () = self.abandoned() => Err(abandoned()),
            () = tokio::time::sleep(patience) => {
                let error = "Nothing was sent: another write to the same target is still under way.";
                Err(Outcome::error(Status::Failed, error, "Read the target, and then try again."))
            }
        }
    }
}
