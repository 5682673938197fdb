//! Everything known about an issue, as a fold of its log.

mod events;
mod steps;

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::event::{Branch, FrozenPlan, FrozenStage, Gate, Halt, Status, Step, Thread, Topic};
use super::usage::Usage;
use crate::documents::conversation::Turn;
use crate::proof::measurement::{Checks, Measurement};
use crate::proof::{Acceptance, Proof};
use crate::{CriterionId, Role, Tier};

/// Where the current stage, or final verification, stands.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) enum Phase {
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

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Failure {
    Implementation,
    Plan,
    Blocked,
}

/// The work on the current stage, or on final verification.
#[derive(Debug, Clone, Default)]
pub(crate) struct Attempt {
    pub phase: Phase,
    pub retries: u32,
    /// The commit that it began from.
    pub since: String,
    pub design: Option<String>,
    /// Why the last try failed.
    pub feedback: Option<String>,
    /// The Worker's closing words, and the judge's.
    pub handoff: String,
    pub judgement: String,
    pub approved_commit: Option<String>,
    /// A person has declined it, and no run has begun since.
    pub declined: bool,
}

/// Replies that could not be used, since the last one that could.
#[derive(Debug, Clone, Default)]
pub(crate) struct Misses {
    pub unreadable: u32,
    pub void: u32,
    pub complaint: Option<String>,
    pub reply: String,
}

/// A negotiation or an intake.
#[derive(Debug, Clone, Default)]
pub(crate) struct Talk {
    /// The Architect speaks next.
    pub pending: bool,
    /// The plan or PRD as the Architect last wrote it.
    pub text: Option<String>,
    pub thread: Option<Thread>,
    /// Why the person is asked, when they did not start it.
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Intake {
    pub talk: Talk,
    /// As the Architect last wrote it, even if it was rejected.
    pub last_prd: Option<String>,
    pub approved_prd: Option<String>,
    pub files: Option<BTreeMap<String, String>>,
}

#[derive(Debug, Clone)]
pub(crate) struct Run {
    pub id: String,
    pub opened: Timestamp,
    pub commits: u32,
    pub retries: u32,
}

/// What counts against the limits. `approve` carries it on; `run` and `verify` start it again.
#[derive(Debug, Clone, Default)]
pub(crate) struct Spent {
    pub steps: u64,
    pub active_ms: u64,
    pub usage: Usage,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct State {
    status: Status,
    pub updated: Option<Timestamp>,
    /// The id of the process that started the last step.
    pub stepped_by: String,
    /// The run that has opened and not closed.
    pub run: Option<Run>,
    pub tier: Option<Tier>,
    pub models: BTreeMap<Role, String>,
    verify_config: serde_json::Value,
    /// `verify` judges the issue as it stands and calls no Worker.
    pub verify_only: bool,
    pub spent: Spent,
    pub usage: Usage,
    pub steps: u32,
    pub in_flight: Option<(Step, Timestamp)>,
    pub misses: Misses,

    pub branch: Option<Branch>,
    /// The last commit that the conductor took in.
    pub head: String,
    /// A Worker has been at work since `head`, and what it did is not committed.
    pub uncommitted_work: bool,
    /// The guards have not looked at that work yet.
    unseen_work: bool,
    /// The Worker now at work found the changes of an earlier one.
    pub resumed_work: bool,

    pub turns: Vec<(Topic, Turn)>,
    pub intake: Option<Intake>,
    pub draft: Option<Talk>,
    /// An auto-plan that is written and not frozen yet.
    pub proposal: Option<String>,
    pub frozen: Option<FrozenPlan>,

    /// The Worker's closing words, by the key of each stage that passed.
    pub passed: BTreeMap<String, String>,
    stage_index: usize,
    pub attempt: Attempt,
    pub notes: Vec<String>,
    pub measurement: Option<Measurement>,
    pub checks: Option<Checks>,
    pub proof: Option<Proof>,
    pub accepted: BTreeMap<CriterionId, Acceptance>,

    pub halt: Option<Halt>,
    pub done: Option<String>,
    /// Done, with `autoMerge` not yet tried.
    pub integrating: bool,
    /// The target's commit just after the merge.
    pub merged: Option<String>,
    pub merge_failure: Option<String>,
}

impl State {
    pub fn status(&self) -> Status {
        if self.draft.is_some() { Status::Open } else { self.status }
    }

    /// The first stage that has not passed, and its number. None once only final verification is left.
    pub fn stage(&self) -> Option<(usize, &FrozenStage)> {
        Some((self.stage_index + 1, self.frozen.as_ref()?.stages.get(self.stage_index)?))
    }

    /// Whether a change that is found in the worktree now cannot be a Worker's that got past the guards.
    pub fn is_in_a_persons_hands(&self) -> bool {
        !self.unseen_work
    }

    pub fn gate(&self) -> Option<&Gate> {
        match &self.attempt.phase {
            Phase::AtGate(gate) if self.draft.is_none() => Some(gate),
            _ => None,
        }
    }
}
