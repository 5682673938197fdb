//! What an issue is doing or waiting for in a few words, and the command that leads on.

use diablo_base::pattern;

use super::issue::{IssueView, Waiting};
use super::snapshot::IssueSnapshot;
use crate::{Halt, Issue, Status};

impl IssueSnapshot {
    pub(super) fn headline(&self, issue: &Issue, view: &IssueView) -> (String, Option<String>) {
        let state = &self.state;
        let say = |headline: &str, command: &str| (headline.to_owned(), Some(command.to_owned()));
        let tally = format!("{} of {} proven", view.proven(), view.criteria.len());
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
                    "watch",
                )
            }
            _ if let Some(cause) = &view.architect_failure => say(
                &format!("The Architect could not answer: {}", without_output(cause)),
                if view.intake { "intake" } else { "plan" },
            ),
            (Some(Waiting::Prd), _) => say("The PRD waits for your approval", "intake"),
            _ if view.intake && self.architect_is_next() => {
                say("Intake stopped before the Architect answered", "intake")
            }
            _ if view.intake => say("Intake waits for you", "intake"),
            (Some(Waiting::Plan), _) => {
                match state.plan.draft().and_then(|draft| draft.reason.as_ref()) {
                    Some(reason) => say(reason, "plan"),
                    None if self.has_draft() => {
                        say("The draft plan waits for your approval", "plan")
                    }
                    None if self.plan_is_edited() => {
                        say("The plan was edited, and waits for your approval", "plan")
                    }
                    None => say(
                        "The criteria changed, so the plan waits for your approval",
                        "plan",
                    ),
                }
            }
            (Some(Waiting::Stage), _) => say(
                &format!(
                    "{} waits for your approval",
                    state.gate().map_or("", |gate| &gate.title)
                ),
                "approve",
            ),
            (None, _) if self.is_negotiating() && self.architect_is_next() => {
                say("Planning stopped before the Architect answered", "plan")
            }
            (None, _) if self.is_negotiating() => {
                say("The Architect waits for your answer", "plan")
            }
            (None, Status::Done) if self.merged && view.proven() < view.criteria.len() => (
                format!(
                    "Merged: {tally}. {} changed since, which needs a new issue",
                    view.unproven()
                ),
                self.has_worktree.then(|| "clean".into()),
            ),
            (None, Status::Done) if self.merged => (
                format!("Merged: {tally}"),
                self.has_worktree.then(|| "clean".into()),
            ),
            (None, Status::Done) if self.is_reverted => (
                "Merged, and then reverted. Revert the revert to have the work back".into(),
                self.has_worktree.then(|| "clean".into()),
            ),
            (None, _) if issue.files.is_empty() && view.status != Status::Open => {
                (format!("Its files are gone; it was {}", view.status), None)
            }
            (None, _)
                if !issue.is_idea() && issue.problems.iter().any(crate::Problem::is_error) =>
            {
                say("The issue has errors", "check")
            }
            (None, Status::Done) if view.criteria.is_empty() => {
                ("Its criteria are gone; it was done".into(), None)
            }
            (None, Status::Done) if view.proven() < view.criteria.len() => say(
                &format!("Changed since it was done: {tally}{not_verified}"),
                "verify",
            ),
            (None, Status::Done) if view.comments.iter().any(|comment| !comment.sent) => say(
                &format!("Done, and your comments wait for a Worker: {tally}"),
                "run",
            ),
            (None, Status::Done) if !view.conflicts.is_empty() => say(
                &format!(
                    "Done, and it conflicts with the target in {}",
                    view.conflicts.join(", ")
                ),
                &format!("diablo update {} --resolve", self.id),
            ),
            (None, Status::Done) => match state.lifecycle.merge_failure() {
                // The cause names a better next step, if there is one.
                Some(cause) => (
                    format!(
                        "Done, and not merged: {}",
                        cause.lines().next().unwrap_or(&tally)
                    ),
                    (!cause.contains("`diablo ")).then(|| "merge".into()),
                ),
                None => say(&format!("Done: {tally}{not_verified}"), "merge"),
            },
            (None, Status::NeedsHuman) => match state.lifecycle.halt() {
                Some(halt) => say(&format!("Halted: {}", about_halt(halt)), &halt.next),
                None => say("Halted", "run"),
            },
            (None, Status::InProgress) if state.attempt.declined => {
                say("Declined; the next run redoes the work", "run")
            }
            (None, Status::InProgress) => say("Stopped before the end", "run"),
            (None, Status::Planned) if let Some(question) = &view.question => say(
                &format!("Planned, and the Worker is still blocked: {question}"),
                &format!("diablo run {} --note \"…\"", self.id),
            ),
            (None, Status::Planned) => say("Planned", "run"),
            (None, Status::Open) if issue.is_idea() => {
                say("An idea with no criteria yet", "intake")
            }
            (None, Status::Open) => match issue.holding_label() {
                Some(label) => say(&format!("Not started, and labelled {label}"), "run"),
                None => say("Not started", "run"),
            },
        }
    }
}

/// An editor cuts the line short, so a stage's title makes way for what went wrong.
fn about_halt(halt: &Halt) -> String {
    let cause = pattern!(r"^(Stage [0-9]+) \(.*\)").replace(&halt.cause, "$1");
    let is_form =
        pattern!(r"(?i)^\W*(?:$|(?:criteria|verdict|caveat)\W*:)|^[\s*+-]*\[.?\]|^\s*```");

    match halt.detail.lines().find(|line| !is_form.is_match(line)) {
        Some(first) if !cause.starts_with("Reached") => {
            format!("{cause}: {}", without_output(first))
        }
        _ => cause.into_owned(),
    }
}

fn without_output(words: &str) -> String {
    let before = words.split(" Its output ends:").next().unwrap_or(words);
    before.trim().replace(".\n", ". ").replace('\n', ": ")
}
