//! How far the stages have come.

use std::collections::BTreeMap;

use diablo_base::evidence::Rewrite;
use diablo_base::id::{CommitId, StageKey};

use crate::history::event::{Gate, Judgement};

/// The stages that are behind.
#[derive(Debug, Clone, Default)]
pub struct Stages {
    /// The Worker's closing words for each stage that passed.
    pub passed: BTreeMap<StageKey, String>,
    /// And what its Verifier said.
    pub findings: BTreeMap<StageKey, String>,
    /// And the commits that it lies between.
    pub ranges: BTreeMap<StageKey, (CommitId, CommitId)>,
    /// Of the first stage in the frozen plan that has not passed.
    pub(super) index: usize,
}

/// Where the current stage, or final verification, stands.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Phase {
    #[default]
    Start,
    Work,
    Commit,
    Verify,
    Failed(Failure),
    Verified,
    AtGate(Gate),
    Approved,
}

/// Only a failure of the implementation earns a retry.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Failure {
    Implementation,
    Plan,
    Environment,
    Blocked,
}

/// The work on the current stage, or on final verification.
#[derive(Debug, Clone, Default)]
pub struct Attempt {
    pub phase: Phase,
    pub retries: u32,
    /// The commit that it began from.
    pub since: CommitId,
    pub design: Option<String>,
    /// Why the last try failed.
    pub feedback: Option<String>,
    /// The Worker's closing words.
    pub handoff: String,
    /// Those of the Workers before it.
    pub earlier_handoffs: Vec<String>,
    /// The judge's closing words.
    pub judgement: String,
    pub approved_commit: Option<CommitId>,
    /// A person has declined it, and no run has begun since.
    pub declined: bool,
    pub rewrite: Rewriting,
    /// A PASS that waits until the tests that it cites have met the wrong versions.
    pub held: Option<Judgement>,
    /// The Worker has had its one retry for unpinned checks.
    pub(super) told_of_unpinned: bool,
    /// The last failure may be mended already, so a Worker is called only if it happens again.
    pub(super) remeasuring: bool,
}

/// Commands get one chance after each Worker to change tracked files, as a formatter needs.
#[derive(Debug, Clone, Default)]
pub enum Rewriting {
    #[default]
    Allowed,
    /// The next step commits this.
    Pending(Rewrite),
    Used,
}

impl Rewriting {
    pub fn pending(&self) -> Option<&Rewrite> {
        match self {
            Self::Pending(rewrite) => Some(rewrite),
            _ => None,
        }
    }
}

impl Attempt {
    pub(super) fn fail(&mut self, failure: Failure, feedback: String) {
        self.phase = Phase::Failed(failure);
        self.feedback = Some(feedback);
        self.remeasuring = false;
        self.rewrite = Rewriting::Allowed;
    }

    /// A person has sent it back, so the Worker gets fresh retries.
    pub(super) fn return_to_worker(&mut self) {
        self.phase = Phase::Work;
        self.retries = 0;
        self.remeasuring = false;
    }
}
