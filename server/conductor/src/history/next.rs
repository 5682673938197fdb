//! The state machine: given what has happened, the one thing to do now.

use super::event::{Halt, StepKind};
use super::state::{Failure, Phase, State};
use crate::config::Limits;
use crate::config::tier::Policy;
use crate::documents::verdict::blocked;
use crate::text::duration;
use crate::{IssueId, Role};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Goal {
    Build(Policy),
    Negotiate,
    Intake,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Next {
    Step(StepKind),
    Freeze,
    Retry,
    OpenGate,
    PassStage,
    Finish,
    WriteIssues,
    Halt(Halt),
    /// A person speaks next.
    Wait,
    Done,
}

pub(crate) fn next(state: &State, goal: Goal, limits: &Limits, issue: &IssueId) -> Next {
    let next = match goal {
        Goal::Build(policy) => build(state, policy, issue),
        Goal::Negotiate if state.draft.as_ref().is_some_and(|talk| talk.pending) => Next::Step(StepKind::Negotiate),
        Goal::Negotiate => Next::Wait,
        Goal::Intake => intake(state, issue),
    };
    match (&next, goal) {
        (Next::Step(kind), Goal::Build(_)) => exhausted(state, *kind, limits, issue).map_or(next, Next::Halt),
        _ => next,
    }
}

/// The role most likely to act after this step, so that its agent can start early.
pub(crate) fn role_after(state: &State, kind: StepKind, policy: Policy) -> Option<Role> {
    let stages = state.frozen.as_ref().map_or(0, |plan| plan.stages.len());
    let opening = if policy.design { Role::Planner } else { Role::Worker };
    match (kind, state.stage()) {
        (StepKind::Plan, _) => Some(opening),
        (StepKind::Design, _) => Some(Role::Worker),
        (StepKind::Work | StepKind::Commit | StepKind::Measure, Some(_)) => Some(Role::Verifier),
        (StepKind::Work | StepKind::Commit | StepKind::Measure | StepKind::Check, None) => Some(Role::Planner),
        (StepKind::Verify, _) if state.measurement.as_ref().is_some_and(|found| !found.passed()) => Some(Role::Worker),
        (StepKind::Verify, Some((number, _))) if !policy.gate => {
            Some(if number < stages { opening } else { Role::Planner })
        }
        _ => None,
    }
}

fn intake(state: &State, issue: &IssueId) -> Next {
    let Some(intake) = &state.intake else { return Next::Done };
    match (&intake.files, &intake.approved_prd) {
        (Some(_), _) => Next::WriteIssues,
        (None, Some(_)) => ask(state, StepKind::Decompose, &format!("diablo intake {issue}")),
        (None, None) if intake.talk.pending => Next::Step(StepKind::Interview),
        (None, None) => Next::Wait,
    }
}

fn build(state: &State, policy: Policy, issue: &IssueId) -> Next {
    let again = format!("diablo {} {issue}", if state.verify_only { "verify" } else { "run" });
    if state.done.is_some() {
        return Next::Done;
    } else if state.draft.is_some() {
        return Next::Wait;
    } else if state.frozen.is_none() {
        return if state.proposal.is_some() { Next::Freeze } else { ask(state, StepKind::Plan, &again) };
    }
    let (attempt, in_stage) = (&state.attempt, state.stage().is_some());
    let approved = attempt.approved_commit.as_ref() == Some(&state.head) && state.verify_only;
    match &attempt.phase {
        Phase::Start if in_stage && policy.design => Next::Step(StepKind::Design),
        Phase::Start if in_stage => Next::Step(StepKind::Work),
        Phase::Work => Next::Step(StepKind::Work),
        Phase::Commit => Next::Step(StepKind::Commit),
        Phase::Start | Phase::Verify if state.uncommitted_work => Next::Step(StepKind::Commit),
        Phase::Start | Phase::Verify if state.measurement.as_ref().is_none_or(|found| found.commit != state.head) => {
            Next::Step(StepKind::Measure)
        }
        Phase::Start | Phase::Verify if in_stage => ask(state, StepKind::Verify, &again),
        Phase::Start | Phase::Verify if state.checks.as_ref().is_none_or(|found| found.commit != state.head) => {
            Next::Step(StepKind::Check)
        }
        Phase::Start | Phase::Verify => ask(state, StepKind::Final, &again),
        Phase::Failed(Failure::Implementation) if attempt.retries < policy.retries && !state.verify_only => Next::Retry,
        Phase::Failed(failure) => Next::Halt(failed(state, *failure, issue)),
        Phase::Verified if policy.gate && !approved => Next::OpenGate,
        Phase::AtGate(_) if policy.gate => Next::Wait,
        Phase::Verified | Phase::AtGate(_) | Phase::Approved if in_stage => Next::PassStage,
        Phase::Verified | Phase::AtGate(_) | Phase::Approved => Next::Finish,
    }
}

/// A step whose reply must be usable gets one more chance for each way of missing.
fn ask(state: &State, kind: StepKind, again: &str) -> Next {
    let misses = &state.misses;
    let role = kind.role().map(|role| role.to_string()).unwrap_or_default();
    if misses.unreadable > 1 {
        let detail = format!("{}\n\nIt said:\n{}", misses.complaint.as_deref().unwrap_or_default(), misses.reply);
        Next::Halt(Halt::new(format!("The {role}'s answer could not be read, twice"), detail, again))
    } else if misses.void > 1 {
        let cause = format!("The {role} changed the work it was judging, twice, so its verdicts are void");
        Next::Halt(Halt::new(cause, &misses.reply, again))
    } else {
        Next::Step(kind)
    }
}

fn failed(state: &State, failure: Failure, issue: &IssueId) -> Halt {
    let part = state
        .stage()
        .map_or("Final verification".into(), |(number, stage)| format!("Stage {number} ({})", stage.title));
    let feedback = state.attempt.feedback.clone().unwrap_or_default();
    let with_note = format!("diablo run {issue} --note \"…\"");
    match failure {
        Failure::Blocked => {
            let reason = blocked(&state.attempt.handoff).unwrap_or_else(|| state.attempt.handoff.clone());
            Halt::new(format!("{part}: the Worker is blocked"), reason, with_note)
        }
        Failure::Plan => Halt::new(format!("{part} found the plan at fault"), feedback, format!("diablo plan {issue}")),
        Failure::Implementation => {
            let tries = match state.attempt.retries {
                0 => String::new(),
                retries => format!(" {} times", retries + 1),
            };
            Halt::new(format!("{part} failed{tries}"), feedback, format!("diablo run {issue}"))
        }
    }
}

fn exhausted(state: &State, kind: StepKind, limits: &Limits, issue: &IssueId) -> Option<Halt> {
    let spent = &state.spent;
    let calls_model = kind.role().is_some();
    if spent.active_ms >= limits.run_budget_ms.get() {
        Some(limit_halt("runBudgetMs", duration(limits.run_budget_ms.get()), issue))
    } else if calls_model && spent.steps >= limits.max_steps.get() {
        Some(limit_halt("maxSteps", limits.max_steps.to_string(), issue))
    } else {
        let limit = limits.max_cost_usd.filter(|limit| calls_model && spent.usage.cost_usd >= Some(*limit))?;
        Some(limit_halt("maxCostUsd", format!("${limit}"), issue))
    }
}

pub(crate) fn limit_halt(key: &str, value: String, issue: &IssueId) -> Halt {
    let detail =
        "The work so far is kept. The next run starts the count again; the limit is set in diablo.config.json.";
    Halt::new(format!("Reached limits.{key} ({value})"), detail, format!("diablo run {issue}"))
}
