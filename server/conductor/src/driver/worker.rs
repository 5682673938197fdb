//! The steps that build a stage: the Planner's design and the Worker's work.

use std::collections::BTreeMap;

use diablo_base::text::bounded;
use diablo_core::documents::remarks;
use diablo_core::documents::verdict::blocked;
use diablo_core::history::event::StepOutcome;
use diablo_host::files;
use serde_json::json;

use super::reading;
use super::stop::Performed;
use super::turn::{Continuity, Request, Turn};
use crate::CriterionId;
use crate::judge::diff;
use crate::store::forks::Forks;

/// The most bytes of a note or a reply that the log keeps.
pub(super) const MAX_NOTE: usize = 24_000;

/// A Planner that writes no file has its reply taken for the note.
pub(super) async fn design(mut turn: Turn<'_>) -> Performed {
    let number = turn.step.stage.map_or(0, |number| number.0);
    let output = turn
        .context()
        .paths
        .artifact(&format!("stage-{number}-design"));
    let path = turn.worktree.folder().join(&output);
    files::remove(&path)?;

    let fields =
        json!({"part": turn.step.part(), "output": output, "reading": reading::from_plan(&turn)});
    let answer = turn
        .ask(Request {
            template: "design",
            fields,
            continuity: Continuity::Fresh,
        })
        .await?;

    turn.context().mask_file(&path)?;
    let written = files::read_text(&path)
        .ok()
        .flatten()
        .filter(|note| !note.trim().is_empty());
    if written.is_none() && !answer.whole {
        return Err(turn.cut_off(&answer));
    }

    if let Some(note) = &written {
        turn.context()
            .step
            .add_caveats(remarks::caveats(note, false));
    }
    let note = bounded(&written.unwrap_or(answer.text), MAX_NOTE);
    files::create(&path, &note)?;
    Ok(StepOutcome::Designed { note })
}

pub(super) async fn work(mut turn: Turn<'_>) -> Performed {
    let (state, reader) = (turn.state(), &turn.worktree.reader);
    let criteria = state.judged_criteria(&turn.material.issue);
    let checks = state.checks_for(&criteria);
    let is_unchecked = |id: &CriterionId| checks.iter().all(|check| check.id != *id);
    let unchecked = criteria
        .iter()
        .map(|criterion| criterion.id)
        .filter(is_unchecked);

    let uncommitted = turn
        .worktree
        .changes()
        .await?
        .into_iter()
        .map(|change| change.path);
    let uncommitted = bounded(&uncommitted.collect::<Vec<_>>().join(", "), 1500);
    let since = match turn.step.stage {
        Some(_) => state.attempt.since.clone(),
        None => reader.base_under(state, &state.work.head),
    };
    let so_far = diff::changes(reader, &since, &state.work.head, diff::DIFF_BYTES / 2)?;
    let handed = match state.plan.frozen {
        _ if !so_far.is_empty() || !uncommitted.is_empty() => json!({}),
        Some(_) => reading::from_plan(&turn),
        None => reading::from_issue(&turn),
    };

    let fields = json!({
        "part": turn.step.part(),
        "in_stage": turn.step.stage.is_some(),
        "direct": state.runs.is_direct(),
        "commands": turn.context().config.verify.after(turn.step.stage.is_some()),
        "design": state.attempt.design,
        "feedback": state.attempt.feedback,
        "has_cases": state.evidence.failing_cases().next().is_some(),
        "reading": handed,
        "so_far": so_far,
        "conflicts": state.work.update.as_ref().map(|update| &update.conflicts),
        "theirs": state.work.update.as_ref().map(|update| &update.theirs),
        "uncommitted": uncommitted,
        "unchecked": CriterionId::list(unchecked),
        "may_replace": state.plan.frozen.is_some() && !state.plan.is_approved() && !state.dialogue.notes.is_empty(),
    });
    let answer = turn
        .ask(Request {
            template: "worker",
            fields,
            continuity: Continuity::Resumable,
        })
        .await?;
    if !answer.whole {
        return Err(turn.cut_off(&answer));
    }

    let replies = answer.earlier.iter().chain([&answer.text]);
    let given: BTreeMap<_, _> = replies.flat_map(|reply| remarks::checks(reply)).collect();
    let work = &turn.state().work;
    let untouched = blocked(&answer.text).is_some()
        && work.update.is_none()
        && turn.worktree.head()? == work.head
        && turn.worktree.changes().await?.is_empty();
    Ok(StepOutcome::Worked {
        untouched,
        checks: turn
            .state()
            .admit_checks(&criteria, given.into_iter().collect()),
        reply: bounded(&answer.text, MAX_NOTE),
    })
}
