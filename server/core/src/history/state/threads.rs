//! Agents' conversations that outlive a step.

use std::collections::BTreeMap;

use diablo_base::id::StageNumber;

use crate::documents::verdict::blocked;
use crate::history::event::{Step, StepEnd, StepKind, StepOutcome, Thread};

#[derive(Debug, Clone, Default)]
pub struct Threads {
    unfinished: Option<Unfinished>,
    /// Some agents count a loaded conversation's cost again.
    costs: BTreeMap<String, f64>,
}

/// A conversation whose step has not had its answer.
#[derive(Debug, Clone)]
pub struct Unfinished {
    pub thread: Thread,
    /// The cause of the halt that it ended in, if it did.
    pub halt: Option<String>,
    pub asked: bool,
    part: (StepKind, Option<StageNumber>),
}

impl Threads {
    pub fn unfinished(&self, step: &Step) -> Option<&Unfinished> {
        self.unfinished
            .as_ref()
            .filter(|found| found.part == (step.kind, step.stage))
    }

    pub fn cost_of(&self, thread: &Thread) -> f64 {
        self.costs.get(&thread.id).copied().unwrap_or_default()
    }

    pub(super) fn open(&mut self, step: &Step, thread: Option<Thread>) {
        let part = (step.kind, step.stage);
        self.unfinished = thread.map(|thread| Unfinished {
            thread,
            halt: None,
            asked: false,
            part,
        });
    }

    pub(super) fn end_step(&mut self, step: &Step, end: &StepEnd) {
        let Some(open) = self
            .unfinished
            .as_mut()
            .filter(|open| open.part == (step.kind, step.stage))
        else {
            return;
        };
        if let Some(cost) = end.usage.cost_usd {
            *self.costs.entry(open.thread.id.clone()).or_default() += cost;
        }

        match &end.outcome {
            StepOutcome::Stopped => {}
            StepOutcome::Worked { reply, .. } if blocked(reply).is_some() => open.asked = true,
            _ => self.forget(),
        }
    }

    pub(super) fn halt(&mut self, cause: &str) {
        if let Some(open) = &mut self.unfinished {
            open.halt = Some(cause.to_owned());
        }
    }

    pub(super) fn forget(&mut self) {
        self.unfinished = None;
    }
}
