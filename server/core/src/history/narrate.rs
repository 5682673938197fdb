//! One sentence per event, shared by the terminal, the progress file, Telegram and the editors.

use diablo_base::evidence::{Checks, Measurement, OUTPUT_FOLLOWS, Pinning};
use diablo_base::text::{duration, headline};
use serde::Serialize;

use super::event::{Event, Record, RunOpen, Step, StepEnd, StepKind, StepOutcome};
use super::state::State;
use crate::documents::verdict::{Verdict, blocked};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    Plain,
    Good,
    Bad,
    Attention,
}

/// A line of the log, with its sentence if it has one.
#[derive(Debug, Clone, Serialize)]
pub struct Entry {
    /// The line as `events.jsonl` holds it.
    pub event: serde_json::Value,
    pub tone: Tone,
    pub text: Option<String>,
    #[serde(skip)]
    pub milestone: Option<Milestone>,
    /// The same for every entry that one command wrote.
    #[serde(skip)]
    pub run_id: String,
}

/// The events that a front end does more with than showing their sentence.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Milestone {
    RunOpened,
    RunClosed,
    StepStarted,
    ArchitectAnswered,
    TurnFailed,
    PlanFrozen,
    IntakeDone,
    GateOpened,
    Halted,
    Merged,
    MergeFailed,
}

impl Milestone {
    fn of(event: &Event) -> Option<Self> {
        Some(match event {
            Event::RunOpen(_) => Self::RunOpened,
            Event::RunClose { .. } => Self::RunClosed,
            Event::StepStart(_) => Self::StepStarted,
            Event::StepEnd(StepEnd {
                outcome: StepOutcome::Drafted { .. } | StepOutcome::Interviewed { .. },
                ..
            }) => Self::ArchitectAnswered,
            Event::TurnFailed { .. } => Self::TurnFailed,
            Event::PlanFrozen(_) => Self::PlanFrozen,
            Event::IntakeDone { .. } => Self::IntakeDone,
            Event::GateOpen(_) => Self::GateOpened,
            Event::Halt(_) => Self::Halted,
            Event::Merged { .. } => Self::Merged,
            Event::MergeFailed { .. } => Self::MergeFailed,
            _ => return None,
        })
    }
}

impl Entry {
    /// `before` is the state that the record has not been applied to yet.
    pub fn of(before: &State, record: &Record) -> Self {
        let (tone, text) = sentence(before, record).map_or((Tone::Plain, None), |(tone, text)| {
            (tone, Some(headline(&text, 400)))
        });
        Self {
            event: serde_json::to_value(record).unwrap_or_default(),
            tone,
            text,
            milestone: Milestone::of(&record.event),
            run_id: record.run_id.clone(),
        }
    }

    /// One that is in no log.
    pub fn warning(text: String) -> Self {
        Self {
            event: serde_json::json!({"type": "warning", "text": text}),
            tone: Tone::Attention,
            text: Some(text),
            milestone: None,
            run_id: String::new(),
        }
    }

    /// Keeps only what the command that wrote the last of these entries wrote.
    pub fn keep_latest_run(entries: &mut Vec<Self>) {
        let latest = entries.last().map(|entry| entry.run_id.clone());
        entries.retain(|entry| Some(&entry.run_id) == latest.as_ref());
    }

    /// The event's `type`.
    pub fn kind(&self) -> &str {
        self.event["type"].as_str().unwrap_or_default()
    }
}

impl Step {
    pub fn part(&self) -> String {
        self.stage.map_or_else(
            || self.title.clone(),
            |number| format!("Stage {number} - {}", self.title),
        )
    }

    /// Who or what is at work, and on which part.
    pub fn label(&self) -> String {
        let actor = match self.kind {
            StepKind::Setup => "worktree.setup".into(),
            StepKind::Commit => "commit".into(),
            StepKind::Measure => "verify.commands".into(),
            StepKind::Check => "checks".into(),
            StepKind::Pin => "wrong versions".into(),
            _ => self.role.map(|role| role.to_string()).unwrap_or_default(),
        };
        format!("{} · {actor}", self.part())
    }
}

fn sentence(before: &State, record: &Record) -> Option<(Tone, String)> {
    use Tone::{Attention, Bad, Good, Plain};
    Some(match &record.event {
        Event::RunOpen(opening) => (Plain, about_run(before, opening)),
        Event::BranchCut(branch) => (Plain, format!("Cut {} from {}", branch.name, branch.target)),
        Event::BaseMeasured(base) if base.failures().next().is_none() => (
            Good,
            format!(
                "On the base, {} passed",
                count(base.commands.len(), "command")
            ),
        ),
        Event::StepEnd(StepEnd {
            wall_ms, outcome, ..
        }) => {
            let step = &before.steps.in_flight.as_ref()?.step;
            let (tone, words) = result(outcome)?;
            (
                tone,
                format!("{}: {words} ({})", step.label(), duration(*wall_ms)),
            )
        }
        Event::ProviderWait { until, error } => {
            let wait = duration(until.duration_since(record.ts).as_millis().max(0) as u64);
            (
                Attention,
                format!(
                    "The provider is unavailable; the next try is in {wait}, at {}: {error}",
                    until.strftime("%H:%M UTC")
                ),
            )
        }
        Event::Warning { text } => (Attention, text.clone()),
        Event::PlanHeld { reason } => (Attention, reason.clone()),
        Event::PlanFrozen(plan) => {
            let how = if plan.approved { "approved" } else { "frozen" };
            (
                Good,
                format!("Plan {how}: {}", count(plan.stages.len(), "stage")),
            )
        }
        Event::TurnFailed { cause } => (Bad, cause.clone()),
        Event::IntakeDiscarded => (Plain, "Intake discarded".into()),
        Event::PlanDiscarded => (Plain, "Draft discarded".into()),
        Event::PrdAnswer { prd } => (
            Plain,
            format!(
                "PRD {}",
                if prd.is_some() {
                    "approved"
                } else {
                    "rejected"
                }
            ),
        ),
        Event::IntakeDone { files } => (Good, format!("Wrote {}", files.join(", "))),
        Event::OutsideChange { head, .. } => (
            Plain,
            format!("Took in changes made by hand, up to {}", head.short()),
        ),
        Event::Note { text } => (Plain, format!("Note for the Worker: {text}")),
        Event::Steered { text, .. } => (Plain, format!("You said: {text}")),
        Event::CommentsSent { ids, .. } => (
            Plain,
            format!("The Worker gets {}", count(ids.len(), "line comment")),
        ),
        Event::Updating(update) if update.conflicts.is_empty() => (
            Plain,
            format!("Took in the target at {}", update.base.short()),
        ),
        Event::Updating(update) => (
            Attention,
            format!(
                "A Worker resolves the conflicts in {}",
                update.conflicts.join(", ")
            ),
        ),
        Event::Retargeted { target } => (Plain, format!("The target is {target} now")),
        Event::Retry => (
            Attention,
            format!(
                "Retry {}: the Worker gets the feedback",
                before.attempt.retries + 1
            ),
        ),
        Event::GateOpen(gate) => (Attention, format!("{} waits for approval", gate.title)),
        Event::GateAnswer { approved, .. } => (
            Plain,
            if *approved { "Approved" } else { "Declined" }.into(),
        ),
        Event::Accepted(acceptance) => (Good, format!("{} accepted by a person", acceptance.id)),
        Event::Halt(halt) => (Bad, format!("Halted: {}", halt.cause)),
        Event::Done { commit } => (
            Good,
            format!("Every criterion is met at {}", commit.short()),
        ),
        Event::Merged { here: true, .. } => (
            Good,
            "The change is in your working tree, uncommitted".into(),
        ),
        Event::Merged { target, commit, .. } => {
            (Good, format!("Merged into {target} as {}", commit.short()))
        }
        Event::MergeFailed { cause, .. } => (
            Bad,
            format!("Not merged: {}", cause.lines().next().unwrap_or_default()),
        ),
        Event::Cleaned { kept_branch } => (
            Plain,
            format!(
                "Removed the worktree{}",
                if *kept_branch { "" } else { " and the branch" }
            ),
        ),
        _ => return None,
    })
}

fn result(outcome: &StepOutcome) -> Option<(Tone, String)> {
    use Tone::{Attention, Bad, Good};
    let first_line = |text: &str| headline(text.lines().next().unwrap_or_default(), 160);
    let tally = |total: usize, noun: &str, failed: Option<String>| match failed {
        Some(fault) => Some((Bad, first_line(&fault).replace(OUTPUT_FOLLOWS, ""))),
        None => (total > 0).then(|| (Good, format!("{} passed", count(total, noun)))),
    };
    Some(match outcome {
        StepOutcome::Ready => (Good, "ready".into()),
        StepOutcome::Drafted {
            complaint: Some(complaint),
            ..
        }
        | StepOutcome::Unreadable { complaint, .. } => (Attention, first_line(complaint)),
        StepOutcome::Drafted { .. } | StepOutcome::Interviewed { .. } => (Good, "answered".into()),
        StepOutcome::Decomposed { files } => (Good, count(files.len(), "issue file")),
        StepOutcome::Designed { .. } => (Good, "designed".into()),
        StepOutcome::Worked { reply, .. } if blocked(reply).is_some() => (Bad, "blocked".into()),
        StepOutcome::Worked { .. } => (Good, "finished".into()),
        StepOutcome::Committed { commits: 0, .. } => (Attention, "nothing changed".into()),
        StepOutcome::Committed { commit, .. } => (Good, commit.short().into()),
        StepOutcome::Rejected { feedback } => (Bad, first_line(feedback)),
        StepOutcome::Measured(Measurement { surroundings, .. })
        | StepOutcome::Checked(Checks { surroundings, .. })
            if let Some(rewrite) = &surroundings.rewrite =>
        {
            (Attention, format!("changed {}", rewrite.paths.join(", ")))
        }
        StepOutcome::Measured(found) => {
            return tally(found.commands.len(), "command", found.faults().next());
        }
        StepOutcome::Checked(checks) => {
            return tally(
                checks.runs.len() + checks.hidden.len() + checks.counterexamples.len(),
                "check",
                checks.faults().next(),
            );
        }
        StepOutcome::Pinned(found)
            if found.tried == 0
                && found.pins.iter().all(|pin| pin.ids.is_empty())
                && !found.out_of_time =>
        {
            return None;
        }
        StepOutcome::Pinned(found) => about_pins(found),
        StepOutcome::Judged(said)
            if let Some(case) = said.counterexamples.iter().find(|case| case.fails()) =>
        {
            (
                Bad,
                format!(
                    "counter-example {} is confirmed: {}",
                    case.number,
                    case.last_words()
                ),
            )
        }
        StepOutcome::Judged(said) => (
            if said.verdict == Verdict::Pass {
                Good
            } else {
                Bad
            },
            said.verdict.to_string(),
        ),
        StepOutcome::Void { .. } => (Attention, "void, because it changed the tree".into()),
        StepOutcome::Stopped => (Attention, "stopped".into()),
    })
}

fn about_run(before: &State, opening: &RunOpen) -> String {
    let verb = if before.can_build() && before.runs.settings.is_some() {
        "Going on"
    } else {
        "Running"
    };
    let how = if opening.direct {
        "directly".into()
    } else {
        format!("at tier {}", opening.tier)
    };
    format!(
        "{verb} {how}{}",
        if opening.confined {
            ", in the sandbox"
        } else {
            ""
        }
    )
}

fn about_pins(found: &Pinning) -> (Tone, String) {
    let ids = |pinned| {
        let pins = found.pins.iter().filter(|pin| pin.pinned == Some(pinned));
        Some(crate::CriterionId::list(
            pins.flat_map(|pin| pin.ids.clone()),
        ))
        .filter(|ids| !ids.is_empty())
    };
    let missed = found.pins.iter().find_map(|pin| pin.missed.first());
    let example = missed
        .map(|version| format!(", such as {version}"))
        .unwrap_or_default();
    let parts = [
        Some(format!("{} tried", found.tried)),
        ids(true).map(|ids| format!("{ids} caught one")),
        ids(false).map(|ids| format!("{ids} caught none{example}")),
        (!found.survivors.is_empty()).then(|| count(found.survivors.len(), "survivor")),
        found.shortfall(),
    ];

    let tone = if found.feedback().is_some() {
        Tone::Attention
    } else if found.tried == 0 {
        Tone::Plain
    } else {
        Tone::Good
    };
    (
        tone,
        parts.into_iter().flatten().collect::<Vec<_>>().join("; "),
    )
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
