//! Reads one line of the log. Serde copies all of a flattened or tagged value before it reads any, which would be most
//! of the cost of listing many issues. Most lines start or end a step, so those are read in one pass.

use jiff::Timestamp;
use serde::Deserialize;

use super::event::{Event, Record, Snapshot, Step, StepEnd, StepKind, StepOutcome};
use crate::{Role, Usage};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Line<'a> {
    v: u32,
    ts: Timestamp,
    run_id: String,
    r#type: &'a str,
    step: Option<u32>,
    kind: Option<StepKind>,
    role: Option<Role>,
    stage: Option<usize>,
    title: Option<String>,
    snapshot: Option<Snapshot>,
    wall_ms: Option<u64>,
    waited_ms: Option<u64>,
    usage: Option<Usage>,
    outcome: Option<StepOutcome>,
}

impl Line<'_> {
    fn into_step(self) -> Option<Event> {
        let Self { step, kind, role, stage, title, snapshot, wall_ms, waited_ms, usage, outcome, .. } = self;
        match self.r#type {
            "step-start" => {
                Some(Event::StepStart(Step { step: step?, kind: kind?, role, stage, title: title?, snapshot }))
            }
            "step-end" => Some(Event::StepEnd(StepEnd {
                step: step?,
                wall_ms: wall_ms?,
                waited_ms: waited_ms?,
                usage: usage?,
                outcome: outcome?,
            })),
            _ => None,
        }
    }
}

impl Record {
    pub fn parse(text: &str) -> serde_json::Result<Self> {
        let mut line: Line = serde_json::from_str(text)?;
        let (v, ts, run_id) = (line.v, line.ts, std::mem::take(&mut line.run_id));
        let event = line.into_step().map_or_else(|| serde_json::from_str(text), Ok)?;
        Ok(Self { v, ts, run_id, event })
    }
}
