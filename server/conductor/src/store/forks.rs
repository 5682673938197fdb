//! Where an issue's branch leaves its target.

use diablo_base::id::CommitId;
use diablo_core::history::event::Branch;
use diablo_core::history::state::State;
use diablo_host::git::read::Reader;

pub(crate) trait Forks {
    /// That moves when the branch is rebased or the target is merged in.
    fn base_of(&self, branch: &Branch, head: &CommitId) -> CommitId;
    /// The commit that an issue's work up to `head` stands on.
    fn base_under(&self, state: &State, head: &CommitId) -> CommitId;
}

impl Forks for Reader {
    fn base_of(&self, branch: &Branch, head: &CommitId) -> CommitId {
        let fork = self
            .branch_tip(&branch.target)
            .and_then(|target| self.merge_base(&target, head));
        let has_moved = |fork: &CommitId| {
            self.is_ancestor(&branch.base, fork) || !self.is_ancestor(&branch.base, head)
        };
        fork.filter(|fork| fork != head && has_moved(fork))
            .unwrap_or_else(|| branch.base.clone())
    }

    fn base_under(&self, state: &State, head: &CommitId) -> CommitId {
        state
            .work
            .branch
            .as_ref()
            .map(|branch| self.base_of(branch, head))
            .unwrap_or_default()
    }
}
