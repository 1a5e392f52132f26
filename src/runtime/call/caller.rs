//! Who makes a call, and what they may do.

use std::sync::Arc;

use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::backend::Backend;

#[derive(Default)]
pub struct Caller {
    /// Goes into approvals, grants and the audit log.
    pub name: String,
    /// The provider's id of a caller who signed in. Empty for any other.
    pub id: String,
    /// The owner of this caller's grants.
    pub holder: String,
    /// The names, in lower case, under which the person behind it might sign in to the console.
    pub aliases: Vec<String>,
    /// Those of its key or its token, for rules.
    pub groups: Vec<String>,
    pub rights: Rights,
    /// The caller's own account at the backend. `None` for one who uses the server's.
    pub backend: Option<Arc<Backend>>,
    /// Fires when its rights are changed or taken away, which stops its writes that are not yet sent.
    pub revoked: CancellationToken,
}

#[derive(Clone, Default, PartialEq)]
pub struct Rights {
    /// The toolsets that the caller may use. `None` means all.
    pub toolsets: Option<Vec<String>>,
    pub read_only: bool,
    /// Those of the toolsets in which it may write. `None` means all.
    pub writable: Option<Vec<String>>,
    /// Whether an answer from the caller's own client counts as a person's.
    pub may_confirm: bool,
    pub hides_personal: bool,
}

impl Caller {
    pub(super) fn in_expressions(&self) -> impl FnOnce() -> Value + use<> {
        let (name, groups) = (self.name.clone(), self.groups.clone());
        move || serde_json::json!({ "name": name, "groups": groups })
    }

    /// The name of its account at the backend. Empty for the server's own.
    pub(super) fn account(&self) -> &str {
        self.backend.as_ref().map_or("", |backend| &backend.account)
    }

    pub fn may_use(&self, toolset: &str) -> bool {
        allows(&self.rights.toolsets, toolset)
    }

    pub(super) fn may_write_in(&self, toolset: &str) -> bool {
        !self.rights.read_only && allows(&self.rights.writable, toolset)
    }
}

fn allows(toolsets: &Option<Vec<String>>, toolset: &str) -> bool {
    toolsets.as_ref().is_none_or(|allowed| allowed.iter().any(|name| name == toolset))
}

impl Rights {
    /// The rights of someone in all these groups. To read everything in one and write products in another does not
    /// add up to writing everything.
    pub fn of_all(groups: &[&Self]) -> Self {
        let union = |groups: &[&Self]| {
            let lists: Option<Vec<_>> = groups.iter().map(|group| group.toolsets.clone()).collect();
            lists.map(|lists| lists.concat())
        };
        let writers: Vec<_> = groups.iter().copied().filter(|group| !group.read_only).collect();
        Self {
            toolsets: union(groups),
            read_only: writers.is_empty(),
            writable: union(&writers),
            // These two hold for all of a caller's toolsets, so one group must not loosen them for another's.
            may_confirm: !writers.is_empty() && writers.iter().all(|group| group.may_confirm),
            hides_personal: groups.iter().any(|group| group.hides_personal),
        }
    }
}
