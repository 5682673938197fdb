//! The step that tries wrong versions: on the checks before final verification, and on the tests
//! that it cites afterwards.

use diablo_base::evidence::{Pin, Probe};
use diablo_core::history::event::StepOutcome;
use diablo_core::history::state::State;

use crate::measure::pinning::{self, Request};
use crate::measure::{Measurer, Subject};
use crate::{Result, Tier};

pub(super) async fn pin(
    state: &State,
    measurer: &Measurer,
    subject: &Subject,
) -> Result<StepOutcome> {
    let evidence = &state.evidence;
    let checks = evidence.checks.iter().flat_map(|checks| &checks.runs);
    let mut clean: Vec<_> = checks.clone().map(|check| check.run.clone()).collect();
    clean.extend(
        evidence
            .measurement
            .iter()
            .flat_map(|found| found.commands.clone()),
    );
    clean.sort_by(|one, other| one.command.cmp(&other.command));
    clean.dedup_by(|one, other| one.command == other.command);

    let wanted: Vec<_> = match state
        .attempt
        .held
        .as_ref()
        .and_then(|held| held.proof.as_ref())
    {
        Some(proof) => {
            let cited = proof
                .criteria
                .iter()
                .filter_map(|one| Some((one.id, one.untried_test.clone()?)));
            cited.map(|(id, test)| (id, Probe::Test(test))).collect()
        }
        None => checks
            .map(|check| (check.id, Probe::Command(check.run.command.clone())))
            .collect(),
    };

    // Cited tests are tried only on what the checks missed.
    let earlier = evidence
        .pinning
        .as_ref()
        .filter(|earlier| earlier.commit == subject.head);
    let request = Request {
        pins: Pin::for_each(wanted),
        clean: &clean,
        thorough: earlier.is_none() && state.runs.tier() != Some(Tier::Quick),
        survivors: earlier.map_or(&[], |earlier| &earlier.survivors),
    };
    pinning::pin(measurer, subject, request)
        .await
        .map(StepOutcome::Pinned)
}
