//! The state machine: given what has happened, the one thing to do now.

use diablo_base::Action;

use super::event::StepKind;
use super::halt::{Limit, Part, Reason};
use super::state::{Failure, Phase, State};
use crate::Role;
use crate::config::Limits;
use crate::config::policy::Policy;
use crate::documents::verdict::blocked;

/// What a command wants the driver to reach.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    Build(Policy),
    Negotiate,
    Intake,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Next {
    Step(StepKind),
    Freeze,
    Retry,
    OpenGate,
    PassStage,
    Finish,
    WriteIssues,
    Halt(Reason),
    /// A person speaks next.
    Wait,
    Done,
}

impl Goal {
    pub fn is_build(self) -> bool {
        matches!(self, Self::Build(_))
    }

    /// What takes the goal up again.
    pub fn action(self, state: &State) -> Action {
        match self {
            Self::Build(_) if state.runs.verify_only() => Action::Verify,
            Self::Build(_) => Action::Run,
            Self::Negotiate => Action::Plan,
            Self::Intake => Action::Intake,
        }
    }
}

/// Only a build counts against the limits: a person is there for each turn of the other goals.
pub fn next(state: &State, goal: Goal, limits: &Limits) -> Next {
    match goal {
        Goal::Build(policy) => match build(state, policy) {
            Next::Step(kind) => match exhausted(state, kind, limits) {
                Some(limit) => Next::Halt(Reason::Limit(limit)),
                None => Next::Step(kind),
            },
            other => other,
        },
        Goal::Negotiate if state.plan.draft().is_some_and(|draft| draft.pending) => {
            Next::Step(StepKind::Negotiate)
        }
        Goal::Negotiate => Next::Wait,
        Goal::Intake => intake(state),
    }
}

/// The role most likely to act after this step, so that its agent can start early.
pub fn role_after(state: &State, kind: StepKind, policy: Policy) -> Option<Role> {
    use StepKind::{Design, Plan, Verify, Work};
    let stages = state
        .plan
        .frozen
        .as_ref()
        .map_or(0, |plan| plan.stages.len());
    let opening = if policy.design {
        Role::Planner
    } else {
        Role::Worker
    };
    let is_red = state
        .evidence
        .measurement
        .as_ref()
        .is_some_and(|found| !found.passed());

    match (kind, state.stage()) {
        (Plan, _) => Some(opening),
        (Design, _) => Some(Role::Worker),
        (Work, Some(_)) => Some(Role::Verifier),
        (Work, None) => Some(Role::Planner),
        (Verify, _) if is_red => Some(Role::Worker),
        (Verify, _) if policy.gate => None,
        (Verify, Some((number, _))) if number.0 < stages => Some(opening),
        (Verify, _) => Some(Role::Planner),
        _ => None,
    }
}

fn intake(state: &State) -> Next {
    let Some(intake) = &state.dialogue.intake else {
        return Next::Done;
    };

    match (&intake.files, &intake.approved_prd) {
        (Some(_), _) => Next::WriteIssues,
        (None, Some(_)) => ask(state, StepKind::Decompose, Role::Architect),
        (None, None) if intake.discussion.pending => Next::Step(StepKind::Interview),
        (None, None) => Next::Wait,
    }
}

fn build(state: &State, policy: Policy) -> Next {
    if state.lifecycle.done().is_some() {
        return Next::Done;
    } else if state.plan.draft().is_some() {
        return Next::Wait;
    } else if state.plan.proposal().is_some() {
        return Next::Freeze;
    } else if !state.can_build() {
        return ask(state, StepKind::Plan, Role::Architect);
    }

    let (attempt, in_stage) = (&state.attempt, state.stage().is_some());
    let verify_only = state.runs.verify_only();
    let may_retry = attempt.retries < policy.retries && !verify_only;
    // Before the judge is paid, if it is known by then that a check notices nothing.
    let may_mend_checks = may_retry && state.unpinned_feedback().is_some();
    // `verify` does not ask again about a commit that the person has approved.
    let approved = verify_only && attempt.approved_commit.as_ref() == Some(&state.work.head);

    match &attempt.phase {
        Phase::Start if in_stage && policy.design => Next::Step(StepKind::Design),
        Phase::Start if !state.is_built() => Next::Step(StepKind::Work),
        Phase::Work => Next::Step(StepKind::Work),
        Phase::Commit => Next::Step(StepKind::Commit),
        Phase::Start | Phase::Verify => match verification(state, policy) {
            Next::Step(StepKind::Final) if may_mend_checks => Next::Retry,
            step => step,
        },
        Phase::Verified if may_mend_checks => Next::Retry,
        // No agent would be left to hear it.
        Phase::Verified | Phase::Approved
            if state.dialogue.unheard && !in_stage && !verify_only =>
        {
            Next::Step(StepKind::Work)
        }
        Phase::Failed(Failure::Implementation) if may_retry => Next::Retry,
        Phase::Failed(failure) => Next::Halt(failed(state, *failure)),
        Phase::Verified if policy.gate && !approved => Next::OpenGate,
        Phase::AtGate(_) if policy.gate => Next::Wait,
        Phase::Verified | Phase::AtGate(_) | Phase::Approved if in_stage => Next::PassStage,
        Phase::Verified | Phase::AtGate(_) | Phase::Approved => Next::Finish,
    }
}

/// A judge is asked only about a commit that has been measured.
fn verification(state: &State, policy: Policy) -> Next {
    let (evidence, head) = (&state.evidence, &state.work.head);

    if state.work.has_uncommitted_edits() || state.attempt.rewrite.pending().is_some() {
        Next::Step(StepKind::Commit)
    } else if evidence
        .measurement
        .as_ref()
        .is_none_or(|found| found.commit != *head || (found.per_stage && state.stage().is_none()))
    {
        Next::Step(StepKind::Measure)
    } else if state.stage().is_some() {
        ask(state, StepKind::Verify, Role::Verifier)
    } else if evidence
        .checks
        .as_ref()
        .is_none_or(|found| found.commit != *head)
    {
        Next::Step(StepKind::Check)
    } else if state.attempt.held.is_some() || (policy.wrong_versions && has_untried_tests(state)) {
        Next::Step(StepKind::Pin)
    } else {
        ask(state, StepKind::Final, Role::Planner)
    }
}

/// Wrong versions of code that fails already would show nothing.
fn has_untried_tests(state: &State) -> bool {
    let has_checks = state
        .evidence
        .checks
        .as_ref()
        .is_some_and(|checks| !checks.runs.is_empty());
    let has_commands = state
        .evidence
        .measurement
        .as_ref()
        .is_some_and(|found| !found.commands.is_empty());
    (has_checks || has_commands) && !state.evidence.is_red() && state.pinning().is_none()
}

/// A step whose reply must be usable gets one more chance for each way of missing.
fn ask(state: &State, kind: StepKind, role: Role) -> Next {
    let unusable = &state.steps.unusable;

    match (&unusable.unreadable[..], &unusable.void[..]) {
        ([_, .., last], _) => Next::Halt(Reason::UnreadableTwice {
            role,
            complaint: last.complaint.clone(),
            reply: last.reply.clone(),
        }),
        (_, [_, .., patch]) => Next::Halt(Reason::VoidTwice {
            role,
            patch: patch.clone(),
        }),
        _ => Next::Step(kind),
    }
}

fn failed(state: &State, failure: Failure) -> Reason {
    let attempt = &state.attempt;
    let feedback = attempt.feedback.clone().unwrap_or_default();
    let part = match state.stage() {
        Some((number, stage)) => Part::Stage(number, stage.title.clone()),
        None if state.runs.is_direct() => Part::DirectRun,
        None => Part::FinalVerification,
    };

    match failure {
        Failure::Blocked => {
            let question = blocked(&attempt.handoff).unwrap_or_else(|| attempt.handoff.clone());
            Reason::Blocked { part, question }
        }
        Failure::Plan => Reason::PlanAtFault { part, feedback },
        Failure::Environment => Reason::EnvironmentAtFault { part, feedback },
        Failure::Implementation => Reason::Failed {
            part,
            tries: attempt.retries + 1,
            feedback,
        },
    }
}

/// Steps that call no model go on past the limits on steps and cost, so paid work is measured.
fn exhausted(state: &State, kind: StepKind, limits: &Limits) -> Option<Limit> {
    let spent = &state.runs.spent;

    if spent.active_ms >= limits.run_budget_ms.get() {
        Some(Limit::RunBudgetMs(limits.run_budget_ms.get()))
    } else if kind.role().is_none() {
        None
    } else if spent.steps >= limits.max_steps.get() {
        Some(Limit::MaxSteps(limits.max_steps.get()))
    } else {
        let reached = limits
            .max_cost_usd
            .filter(|limit| spent.usage.cost_usd >= Some(*limit));
        reached.map(Limit::MaxCostUsd)
    }
}
