//! Fills a role's template with what every role is told of the run so far.

use std::path::Path;

use diablo_base::text::bounded;
use diablo_core::history::event::{Step, StepKind, Topic};
use diablo_core::history::state::State;
use diablo_core::prompts::{self, Brief, Document};
use diablo_host::files;
use serde_json::{Value, json};

use crate::agents::Ready;
use crate::{Result, Role};

const MOST_OPEN_NOTES: usize = 20;
const MOST_CAVEATS: usize = 8;
const MOST_SETTLED_NOTES: usize = 5;
/// Earlier stages are in the code by now.
const MOST_HANDOFFS: usize = 5;

/// The step that a prompt is for.
pub(super) struct Occasion<'a> {
    pub state: &'a State,
    pub step: &'a Step,
    pub brief: &'a Brief,
    pub worktree: &'a Path,
    pub is_build: bool,
    pub is_confined: bool,
}

pub(super) fn render(
    turn: &Occasion,
    template: &str,
    fields: &Value,
    ready: &Ready,
) -> Result<String> {
    // Each actor gets the constitution once, and some agents load a part of it by themselves.
    let mut brief = turn.brief.clone();
    let read = |name: &&str| files::read_text(&turn.worktree.join(name)).ok()?;
    let read_itself = ready
        .reads
        .iter()
        .find_map(read)
        .map(|text| Document::new("", &text).text);
    brief
        .constitution
        .retain(|document| Some(&document.text) != read_itself.as_ref());

    let (state, is_build) = (turn.state, turn.is_build);
    let frozen = state.plan.frozen.as_ref();
    let stages = frozen
        .into_iter()
        .flat_map(|plan| &plan.stages)
        .zip(1_u32..);
    let passed: Vec<_> = stages
        .filter_map(|(stage, number)| {
            Some(Document::new(
                number.to_string(),
                state.stages.passed.get(&stage.key)?,
            ))
        })
        .collect();
    let red_base = state
        .evidence
        .baseline
        .iter()
        .flat_map(|base| base.failures());
    let planned = state
        .dialogue
        .turns
        .iter()
        .rfind(|(topic, said)| *topic == Topic::Plan && !said.is_person());

    // Final verification's word replaces its last, so it must give its own doubts again.
    let caveats = state
        .caveats
        .iter()
        .filter(|caveat| Some(caveat.role) != turn.step.role || caveat.role == Role::Worker);
    let caveats: Vec<_> = caveats.map(|caveat| &caveat.text).collect();
    let findings = |said: &str| {
        said.lines()
            .filter(|line| !line.contains("CAVEAT:"))
            .collect::<Vec<_>>()
            .join("\n")
    };

    let shared = json!({
        "plan": frozen.filter(|_| is_build).map(|plan| Document::new("", &plan.text).text),
        "architect_said": planned.filter(|_| is_build).map(|(_, said)| bounded(findings(&said.text).trim(), 1500)),
        "passed": latest(&passed, MOST_HANDOFFS),
        "red_base": red_base.map(|run| bounded(&run.describe(), 1500)).collect::<Vec<_>>(),
        "caveats": latest(&caveats, MOST_CAVEATS),
        "continued": ready.remembers,
        "confined": turn.is_confined,
    });
    let unfinished = state.threads.unfinished(turn.step);
    let resumed =
        unfinished.filter(|open| ready.remembers && ready.thread.as_ref() == Some(&open.thread.id));
    let why = resumed.map(|open| json!({"asked": open.asked, "stopped_by": open.halt, "is_worker": turn.step.kind == StepKind::Work}));

    let template = if resumed.is_some() {
        "resume"
    } else {
        template
    };
    prompts::render(
        template,
        [
            json!(brief),
            shared,
            notes(state),
            fields.clone(),
            json!(why),
        ],
    )
}

/// The notes that no judge has passed yet, and the last few of the others.
fn notes(state: &State) -> Value {
    let all = &state.dialogue.notes;
    let (settled, open) = all.split_at(state.dialogue.settled_notes.min(all.len()));
    let (settled, open) = (
        latest(settled, MOST_SETTLED_NOTES),
        latest(open, MOST_OPEN_NOTES),
    );

    json!({
        "notes": open,
        "settled_notes": settled.iter().map(|note| bounded(note, 1000)).collect::<Vec<_>>(),
        "older_notes": all.len() - settled.len() - open.len(),
    })
}

fn latest<T>(items: &[T], most: usize) -> &[T] {
    &items[items.len().saturating_sub(most)..]
}
