//! The steps that build a stage: the Planner's design and the Worker's work.

use diablo_core::history::event::StepOutcome;
use diablo_core::text::bounded;
use serde_json::json;

use super::stop::Performed;
use super::turn::{Continuity, Request, Turn};
use crate::store::files;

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

    let fields = json!({"part": turn.step.part(), "output": output});
    let answer = turn
        .ask(Request {
            template: "design",
            fields,
            continuity: Continuity::Fresh,
        })
        .await?;

    let written = files::read_text(&path)
        .ok()
        .flatten()
        .filter(|note| !note.trim().is_empty());
    if written.is_none() && !answer.whole {
        return Err(turn.cut_off(&answer));
    }

    let note = bounded(&written.unwrap_or(answer.text), MAX_NOTE);
    files::create(&path, &note)?;
    Ok(StepOutcome::Designed { note })
}

pub(super) async fn work(mut turn: Turn<'_>) -> Performed {
    let state = turn.state();
    let fields = json!({
        "part": turn.step.part(),
        "in_stage": turn.step.stage.is_some(),
        "design": state.attempt.design,
        "feedback": state.attempt.feedback,
        "resumed": state.steps.in_flight.as_ref().is_some_and(|step| step.found_edits),
    });

    let answer = turn
        .ask(Request {
            template: "worker",
            fields,
            continuity: Continuity::Fresh,
        })
        .await?;
    match answer.whole {
        true => Ok(StepOutcome::Worked {
            reply: bounded(&answer.text, MAX_NOTE),
        }),
        false => Err(turn.cut_off(&answer)),
    }
}
