//! Everything known about an issue, as a fold of its log.

mod attempt;
mod cases;
mod caveats;
mod events;
mod interventions;
mod lifecycle;
mod planning;
mod runs;
mod steps;
mod threads;
mod work;

use jiff::Timestamp;

pub use attempt::{Attempt, Failure, Phase, Rewriting, Stages};
pub use caveats::Caveats;
pub use lifecycle::{Landing, Lifecycle};
pub use planning::{Dialogue, Discussion, Intake, Planning};
pub use runs::{InFlight, Runs, Steps};
pub use threads::Threads;
pub use work::{Evidence, Work};

use super::event::{FrozenStage, Gate, Status, Step, StepKind};
use crate::checks::WorkersCheck;
use crate::{Criterion, CriterionId, Issue};
use diablo_base::evidence::Author;
use diablo_base::evidence::Check;
use diablo_base::evidence::Pinning;
use diablo_base::id::StageNumber;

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
    pub caveats: Caveats,
    pub threads: Threads,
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

    /// The status once the open run has closed.
    pub fn closing_status(&self) -> Status {
        if self.runs.was_done.is_some() {
            Status::Done
        } else {
            self.status()
        }
    }

    /// The first stage that has not passed. None once only final verification is left, and in
    /// a direct run.
    pub fn stage(&self) -> Option<(StageNumber, &FrozenStage)> {
        let plan = self
            .plan
            .frozen
            .as_ref()
            .filter(|_| !self.runs.is_direct())?;
        let stage = plan.stages.get(self.stages.index)?;
        Some((StageNumber(self.stages.index + 1), stage))
    }

    /// The next step, if it is of this kind.
    pub fn describe(&self, kind: StepKind) -> Step {
        let (stage, title) = match (kind, self.stage()) {
            (StepKind::Setup, _) => (None, "Setup"),
            (StepKind::Plan | StepKind::Negotiate, _) => (None, "Planning"),
            (StepKind::Interview | StepKind::Decompose, _) => (None, "Intake"),
            (_, Some((number, stage))) => (Some(number), stage.title.as_str()),
            (StepKind::Work | StepKind::Commit | StepKind::Measure, None)
                if self.runs.is_direct() =>
            {
                (None, "The change")
            }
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
        let mut checks = crate::checks::choose(
            criteria,
            &self.evidence.workers_checks,
            &self.plan.parsed(),
            planned_for,
        );

        // As with a plan's check, a person's note lets the Worker replace it freely.
        for check in &mut checks {
            if check.author == Author::SecondTry && !self.dialogue.notes.is_empty() {
                check.author = Author::Model;
            }
        }
        checks
    }

    /// Which of a Worker's checks count. The person's own are never replaced, nor those of a plan
    /// that they approved. An automatic plan's can be, once they have given a note.
    pub fn admit_checks(
        &self,
        criteria: &[Criterion],
        given: Vec<(CriterionId, (String, bool))>,
    ) -> Vec<WorkersCheck> {
        let planned_for = self
            .plan
            .frozen
            .as_ref()
            .map_or(&[][..], |plan| &plan.criteria);
        let standing = crate::checks::choose(criteria, &[], &self.plan.parsed(), planned_for);
        let may_replace = !self.plan.is_approved() && !self.dialogue.notes.is_empty();

        let admitted = given.into_iter().filter_map(|(id, (command, keeps))| {
            let criterion = criteria.iter().find(|criterion| criterion.id == id)?;
            let planned = standing.iter().find(|check| check.id == id);
            let is_free = planned.is_none_or(|check| {
                may_replace && check.author != Author::Issue && check.command != command
            });
            let mut own = self.evidence.workers_checks.iter();
            let own =
                own.find(|check| check.id == id && check.fingerprint == criterion.fingerprint());
            let first = own.map(|check| check.earlier.as_ref().unwrap_or(&check.command));

            let mut runs = self.evidence.checks.iter().flat_map(|checks| &checks.runs);
            let has_failed = runs.any(|check| check.id == id && !check.run.holds());
            let earlier = first.filter(|first| **first != command).cloned();

            is_free.then(|| WorkersCheck {
                follows_failure: earlier.is_some()
                    && (has_failed || own.is_some_and(|own| own.follows_failure)),
                id,
                fingerprint: criterion.fingerprint(),
                earlier,
                command,
                keeps,
                replaces: planned.map(|check| check.command.clone()),
            })
        });
        admitted.collect()
    }

    /// Whether a Worker has something to build from: a frozen plan, or in a direct run the issue.
    pub fn can_build(&self) -> bool {
        self.plan.frozen.is_some() || self.runs.is_direct()
    }

    /// Whether every stage is behind, or a direct run's first Worker.
    pub fn is_built(&self) -> bool {
        let is_unbegun = self.runs.is_direct() && self.attempt.phase == Phase::Start;
        self.can_build() && self.stage().is_none() && !is_unbegun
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
