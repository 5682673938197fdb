//! The doubts that still stand.

use diablo_base::id::StageNumber;

use crate::Role;
use crate::history::event::{Caveat, Step, StepEnd, StepKind, StepOutcome};

const MOST_KEPT: usize = 60;

#[derive(Debug, Clone, Default)]
pub struct Caveats(Vec<(StepKind, Option<StageNumber>, Caveat)>);

impl Caveats {
    /// A judge's word replaces the last one's on the same part. The others speak only of their own
    /// turn, so theirs add up.
    pub(super) fn take(&mut self, step: &Step, end: &StepEnd) {
        let is_dropped = matches!(
            end.outcome,
            StepOutcome::Void { .. } | StepOutcome::Unreadable { .. }
        );
        let Some(role): Option<Role> = step.role.filter(|_| !is_dropped) else {
            return;
        };
        if matches!(end.outcome, StepOutcome::Judged(_)) {
            self.0
                .retain(|(kind, stage, _)| (*kind, *stage) != (step.kind, step.stage));
        }

        for text in &end.caveats {
            if self.iter().all(|known| known.text != *text) {
                self.0.push((
                    step.kind,
                    step.stage,
                    Caveat {
                        role,
                        text: text.clone(),
                    },
                ));
            }
        }
        self.0.drain(..self.0.len().saturating_sub(MOST_KEPT));
    }

    pub fn iter(&self) -> impl Iterator<Item = &Caveat> {
        self.0.iter().map(|(.., caveat)| caveat)
    }
}
