//! What an issue is doing or waiting for in a few words, and the command that leads on.

use diablo_base::evidence::OUTPUT_FOLLOWS;
use diablo_base::{Action, pattern};
use diablo_core::history::halt::Kind;

use super::issue::{IssueView, Waiting};
use super::snapshot::IssueSnapshot;
use crate::{CriterionState, Halt, Issue, Status};

impl IssueSnapshot {
    pub(super) fn headline(&self, issue: &Issue, view: &IssueView) -> (String, Option<Action>) {
        let state = &self.state;
        let say = |headline: &str, action| (headline.to_owned(), Some(action));
        let tally = view.tally();
        let not_verified = state
            .runs
            .verify_halt
            .as_ref()
            .map_or(String::new(), |halt| {
                format!(". Not verified again: {}", about_halt(halt))
            });
        match (view.waiting, view.status) {
            _ if self.running => {
                let step = state
                    .steps
                    .in_flight
                    .as_ref()
                    .map(|flight| flight.step.label());
                let step = step
                    .or(self.live.as_ref().map(|live| live.label.clone()))
                    .unwrap_or("starting".into());
                let doing = self.live.as_ref().map(|live| match live.retry_at {
                    Some(at) => format!(
                        ", waiting for the provider until {}",
                        at.to_zoned_datetime(jiff::tz::TimeZone::system())
                            .strftime("%H:%M")
                    ),
                    None if live.activity.is_empty() => String::new(),
                    None => format!(" · {}", diablo_base::text::headline(&live.activity, 80)),
                });
                say(
                    &format!("Running: {step}{}", doing.unwrap_or_default()),
                    Action::Watch,
                )
            }
            _ if let Some(cause) = &view.architect_failure => say(
                &format!("The Architect could not answer: {}", without_output(cause)),
                if view.intake {
                    Action::Intake
                } else {
                    Action::Plan
                },
            ),
            (Some(Waiting::Prd), _) => say("The PRD waits for your approval", Action::Intake),
            _ if view.intake && self.architect_is_next() => say(
                "Intake stopped before the Architect answered",
                Action::Intake,
            ),
            _ if view.intake => say("Intake waits for you", Action::Intake),
            (Some(Waiting::Plan), _) => {
                match state.plan.draft().and_then(|draft| draft.reason.as_ref()) {
                    Some(reason) => say(reason, Action::Plan),
                    None if self.has_draft() => {
                        say("The draft plan waits for your approval", Action::Plan)
                    }
                    None if self.plan_is_edited() => say(
                        "The plan was edited, and waits for your approval",
                        Action::Plan,
                    ),
                    None => say(
                        "The criteria changed, so the plan waits for your approval",
                        Action::Plan,
                    ),
                }
            }
            (Some(Waiting::Stage), _) => say(
                &format!(
                    "{} waits for your approval",
                    state.gate().map_or("", |gate| &gate.title)
                ),
                Action::Approve,
            ),
            (None, _) if self.is_negotiating() && self.architect_is_next() => say(
                "Planning stopped before the Architect answered",
                Action::Plan,
            ),
            (None, _) if self.is_negotiating() => {
                say("The Architect waits for your answer", Action::Plan)
            }
            (None, Status::Done) if self.merged && state.runs.here.is_some() => (
                format!("In your working tree: {tally}"),
                self.has_worktree.then_some(Action::Clean),
            ),
            (None, Status::Done) if self.merged && view.proven() < view.criteria.len() => (
                format!(
                    "Merged: {tally}. {} changed since, which needs a new issue",
                    view.unproven()
                ),
                self.has_worktree.then_some(Action::Clean),
            ),
            (None, Status::Done) if self.merged => (
                format!("Merged: {tally}"),
                self.has_worktree.then_some(Action::Clean),
            ),
            (None, Status::Done) if self.is_reverted => (
                "Merged, and then reverted. Revert the revert to have the work back".into(),
                self.has_worktree.then_some(Action::Clean),
            ),
            (None, _) if issue.files.is_empty() && view.status != Status::Open => {
                (format!("Its files are gone; it was {}", view.status), None)
            }
            (None, _)
                if !issue.is_idea() && issue.problems.iter().any(crate::Problem::is_error) =>
            {
                say("The issue has errors", Action::Check)
            }
            (None, Status::Done) if view.criteria.is_empty() => {
                ("Its criteria are gone; it was done".into(), None)
            }
            (None, Status::Done) if view.proven() < view.criteria.len() => say(
                &format!("Changed since it was done: {tally}{not_verified}"),
                Action::Verify,
            ),
            (None, Status::Done) if view.comments.iter().any(|comment| !comment.sent) => say(
                &format!("Done, and your comments wait for a Worker: {tally}"),
                Action::Run,
            ),
            (None, Status::Done) if !view.conflicts.is_empty() => say(
                &format!(
                    "Done, and it conflicts with the target in {}",
                    view.conflicts.join(", ")
                ),
                Action::Resolve,
            ),
            (None, Status::Done) => match &view.merge_failure {
                // Its hint names a better next step, if there is one.
                Some(error) => (
                    format!(
                        "Done, and not merged: {}",
                        without_output(error.cause.lines().next().unwrap_or(&tally))
                            .trim_end_matches('.')
                    ),
                    error
                        .hint
                        .as_ref()
                        .is_none_or(|hint| hint.actions().next().is_none())
                        .then_some(Action::Merge),
                ),
                None => say(&format!("Done: {tally}{not_verified}"), Action::Merge),
            },
            (None, Status::NeedsHuman) => match state.lifecycle.halt() {
                Some(halt) if halt.reason == Kind::Failed && self.has_moved_on => {
                    say("Halted, and the branch has changed since", Action::Run)
                }
                Some(halt)
                    if halt.reason == Kind::Failed && view.count(CriterionState::Stale) > 0 =>
                {
                    say("Halted, and the criteria have changed since", halt.action)
                }
                Some(halt) => say(&format!("Halted: {}", about_halt(halt)), halt.action),
                None => say("Halted", Action::Run),
            },
            (None, Status::InProgress) if state.attempt.declined => {
                say("Declined; the next run redoes the work", Action::Run)
            }
            (None, Status::InProgress) => say("Stopped before the end", Action::Run),
            (None, Status::Planned) if let Some(question) = &view.question => say(
                &format!("Planned, and the Worker is still blocked: {question}"),
                Action::Answer,
            ),
            (None, Status::Planned) => say("Planned", Action::Run),
            (None, Status::Open) if issue.is_idea() => {
                say("An idea with no criteria yet", Action::Intake)
            }
            (None, Status::Open) => match issue.holding_label() {
                Some(label) => say(&format!("Not started, and labelled {label}"), Action::Run),
                None => say("Not started", Action::Run),
            },
        }
    }
}

/// An editor cuts the line short, so a stage's title makes way for what went wrong.
fn about_halt(halt: &Halt) -> String {
    let cause = &halt.brief;
    let is_form =
        pattern!(r"(?i)^\W*(?:$|(?:criteria|verdict|caveat)\W*:)|^[\s*+-]*\[.?\]|^\s*```");

    match halt.detail.lines().find(|line| !is_form.is_match(line)) {
        Some(first) if halt.reason != Kind::Limit => {
            format!("{cause}: {}", without_output(first))
        }
        _ => cause.clone(),
    }
}

fn without_output(words: &str) -> String {
    let before = words.split(OUTPUT_FOLLOWS).next().unwrap_or(words);
    before.trim().replace(".\n", ". ").replace('\n', ": ")
}
