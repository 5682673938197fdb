//! Everything known about an issue, as a fold of its log.

mod attempt;
mod events;
mod lifecycle;
mod planning;
mod runs;
mod steps;
mod work;

use jiff::Timestamp;

pub use attempt::{Attempt, Failure, Phase, Rewriting, Stages};
pub use lifecycle::{Landing, Lifecycle};
pub use planning::{Dialogue, Discussion, Intake, Planning};
pub use runs::{InFlight, Runs, Steps};
pub use work::{Evidence, Work};

use super::event::{FrozenStage, Gate, Status, Step, StepKind};
use crate::id::StageNumber;
use crate::proof::checks::Check;
use crate::proof::pinning::Pinning;
use crate::{Criterion, Issue};

#[derive(Debug, Clone, Default)]
pub struct State {
    /// When the last record was written. None for an empty log.
    pub updated: Option<Timestamp>,
    pub lifecycle: Lifecycle,
    pub runs: Runs,
    pub steps: Steps,
    pub dialogue: Dialogue,
    pub plan: Planning,
    pub work: Work,
    pub stages: Stages,
    pub attempt: Attempt,
    pub evidence: Evidence,
}

impl State {
    /// An issue whose plan is under discussion is open, whatever it was before.
    pub fn status(&self) -> Status {
        if self.plan.draft().is_some() {
            Status::Open
        } else {
            self.lifecycle.status()
        }
    }

    /// The first stage that has not passed. None once only final verification is left.
    pub fn stage(&self) -> Option<(StageNumber, &FrozenStage)> {
        let stage = self.plan.frozen.as_ref()?.stages.get(self.stages.index)?;
        Some((StageNumber(self.stages.index + 1), stage))
    }

    /// The next step, if it is of this kind.
    pub fn describe(&self, kind: StepKind) -> Step {
        let (stage, title) = match (kind, self.stage()) {
            (StepKind::Setup, _) => (None, "Setup"),
            (StepKind::Plan | StepKind::Negotiate, _) => (None, "Planning"),
            (StepKind::Interview | StepKind::Decompose, _) => (None, "Intake"),
            (_, Some((number, stage))) => (Some(number), stage.title.as_str()),
            (_, None) => (None, "Final verification"),
        };
        Step {
            step: self.steps.latest.next(),
            kind,
            role: kind.role(),
            stage,
            title: title.to_owned(),
            snapshot: None,
        }
    }

    /// A run judges the criteria that its plan was frozen for; `verify` judges them as they are.
    pub fn judged_criteria(&self, issue: &Issue) -> Vec<Criterion> {
        match self
            .plan
            .frozen
            .as_ref()
            .filter(|_| !self.runs.verify_only())
        {
            Some(frozen) => frozen.criteria.clone(),
            None => issue.contract(),
        }
    }

    pub fn checks_for(&self, criteria: &[Criterion]) -> Vec<Check> {
        let planned_for = self
            .plan
            .frozen
            .as_ref()
            .map_or(&[][..], |plan| &plan.criteria);
        Check::choose(criteria, &self.plan.parsed(), planned_for)
    }

    /// The wrong versions' result, if it is of the latest commit.
    pub fn pinning(&self) -> Option<&Pinning> {
        self.evidence
            .pinning
            .as_ref()
            .filter(|found| found.commit == self.work.head)
    }

    /// What the Worker has yet to be told of checks that notice nothing.
    pub fn unpinned_feedback(&self) -> Option<String> {
        self.pinning()
            .filter(|_| !self.attempt.told_of_unpinned)?
            .feedback()
    }

    /// The gate that waits for an answer. A reopened plan comes before it.
    pub fn gate(&self) -> Option<&Gate> {
        match &self.attempt.phase {
            Phase::AtGate(gate) if self.plan.draft().is_none() => Some(gate),
            _ => None,
        }
    }
}
