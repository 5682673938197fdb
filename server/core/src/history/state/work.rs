//! What is on the branch, and what is known about it.

use std::collections::BTreeMap;

use diablo_base::evidence::{
    Acceptance, Baseline, ChangedBehaviour, Checks, Counterexample, Measurement, Pinning, Proof,
};
use diablo_base::id::CommitId;

use crate::CriterionId;
use crate::checks::WorkersCheck;
use crate::history::event::{Branch, Update};

#[derive(Debug, Clone, Default)]
pub struct Work {
    /// What the last merge that failed rested on.
    pub failed_merge_stamp: Option<String>,
    pub branch: Option<Branch>,
    /// The last commit that the conductor took in.
    pub head: CommitId,
    pub(super) edits: Edits,
    /// An update that is not on the branch yet.
    pub update: Option<Update>,
    /// The commit at which the person last answered a gate or asked for changes.
    pub reviewed: Option<CommitId>,
}

/// What a Worker may have left in the worktree since `head`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Edits {
    #[default]
    None,
    /// The guards have not looked at them yet.
    Unguarded,
    /// The guards have looked, and they are not committed.
    Guarded,
}

impl Work {
    pub fn has_uncommitted_edits(&self) -> bool {
        self.edits != Edits::None
    }

    /// Whether a change found in the worktree now cannot be a Worker's that got past the guards.
    pub fn is_in_a_persons_hands(&self) -> bool {
        self.edits != Edits::Unguarded && self.update.is_none()
    }

    pub(super) fn mark_guarded(&mut self) {
        if self.edits == Edits::Unguarded {
            self.edits = Edits::Guarded;
        }
    }
}

/// The latest of each kind. Each names the commit that it holds for.
#[derive(Debug, Clone, Default)]
pub struct Evidence {
    pub baseline: Option<Baseline>,
    pub measurement: Option<Measurement>,
    pub checks: Option<Checks>,
    pub pinning: Option<Pinning>,
    pub proof: Option<Proof>,
    pub counterexamples: Vec<Counterexample>,
    pub workers_checks: Vec<WorkersCheck>,
    pub accepted: BTreeMap<CriterionId, Acceptance>,
}

impl Evidence {
    /// As final verification last left it.
    pub fn changed_behaviour(&self) -> impl Iterator<Item = &ChangedBehaviour> {
        self.proof.iter().flat_map(|proof| &proof.changed_behaviour)
    }

    /// Whether a command or a check failed when it was last run.
    pub fn is_red(&self) -> bool {
        self.measurement
            .as_ref()
            .is_some_and(|found| !found.passed())
            || self.checks.as_ref().is_some_and(|found| !found.passed())
    }
}
