//! What becomes of the judges' counter-examples.

use diablo_base::evidence::{CaseState, Counterexample};

use super::Evidence;
use crate::documents::remarks::numbered;
use crate::history::event::Judgement;

impl Evidence {
    pub fn failing_cases(&self) -> impl Iterator<Item = &Counterexample> {
        self.counterexamples.iter().filter(|case| case.fails())
    }

    fn case(&mut self, number: u32) -> Option<&mut Counterexample> {
        self.counterexamples
            .iter_mut()
            .find(|case| case.number == number)
    }

    pub(super) fn take_reruns(&mut self, reruns: &[Counterexample]) {
        for rerun in reruns {
            if let Some(case) = self.case(rerun.number) {
                case.clone_from(rerun);
            }
        }
    }

    pub(super) fn take_disputes(&mut self, reply: &str) {
        for (number, reason) in numbered(reply, "DISPUTE") {
            if let Some(case) = self.case(number).filter(|case| case.fails()) {
                case.dispute = Some(reason);
            }
        }
    }

    /// A judge can drop only what is disputed, and a dispute that it does not uphold is over.
    pub(super) fn take_ruling(&mut self, judgement: &Judgement) {
        for (number, reason) in numbered(&judgement.reply, "DROP") {
            if let Some(case) = self.case(number).filter(|case| case.dispute.is_some()) {
                case.drop_because(&reason);
            }
        }

        let cases = &mut self.counterexamples;
        cases.retain(|case| case.state != CaseState::Unconfirmed);
        cases.iter_mut().for_each(|case| case.dispute = None);
        cases.extend(judgement.counterexamples.iter().cloned());
    }

    pub(super) fn drop_cases(&mut self, numbers: &[u32]) {
        for number in numbers {
            if let Some(case) = self.case(*number) {
                case.drop_because("a person said so");
            }
        }
    }
}
