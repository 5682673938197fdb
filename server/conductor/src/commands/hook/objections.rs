//! Sorts what a proof found into what the agent can mend, and what only the person should hear.

use diablo_base::text::{bounded, fenced};
use diablo_proof::FaultKind;

use crate::BranchProof;

const MOST_SURVIVORS: usize = 6;

#[derive(Default)]
pub(super) struct Objections {
    pub for_the_agent: Vec<String>,
    pub for_the_person: Vec<String>,
}

/// `told` are the changed behaviours that the agent has heard of.
pub(super) fn of(proof: &BranchProof, told: &[String]) -> Objections {
    let mut found = Objections::default();
    for command in proof.commands.iter().filter(|command| !command.passed) {
        let output = fenced(&bounded(
            command.output.as_deref().unwrap_or_default(),
            2000,
        ));
        match command.is_excused {
            true => found.for_the_person.push(command.summary.clone()),
            false => found
                .for_the_agent
                .push(format!("{}.\n{output}", command.summary)),
        }
    }

    for fault in &proof.findings {
        match fault.kind {
            FaultKind::WeakenedTest => {}
            FaultKind::Untested if proof.commands.is_empty() => {
                found.for_the_person.push(fault.text.clone())
            }
            _ => found.for_the_agent.push(bounded(&fault.text, 3000)),
        }
    }
    let untested = proof
        .survivors
        .iter()
        .filter(|version| proof.untested.contains(&version.path));
    let untested: String = untested
        .take(MOST_SURVIVORS)
        .map(|version| format!("- {version}\n"))
        .collect();
    if !untested.is_empty() {
        found.for_the_agent.push(format!("{untested}Add a test that calls this code and asserts its results, so that such a mistake fails it."));
    }

    for changed in proof
        .changed_behaviour
        .iter()
        .filter(|one| !one.is_explained())
    {
        let place = format!("{}:{}", changed.file, changed.line.unwrap_or(1));
        match told.contains(&changed.test) {
            true => found.for_the_person.push(format!("Changed behaviour: the old test {} at {place} no longer holds.", changed.test)),
            false => found.for_the_agent.push(format!(
                "{place}: the old test {} no longer holds as it was written. If the person asked for that, \
                 say so and stop. Otherwise put the test back, and fix the code.",
                changed.test
            )),
        }
    }

    let doubts = proof
        .doubts
        .iter()
        .filter(|doubt| doubt.kind != FaultKind::ChangedBehaviour);
    found
        .for_the_person
        .extend(doubts.map(|doubt| bounded(&doubt.text, 1500)));
    found
        .for_the_person
        .extend(proof.judge.iter().flat_map(|ruling| ruling.caveats.clone()));
    if found.for_the_agent.is_empty()
        && let Some(first) = proof.survivors.first()
    {
        found.for_the_person.push(format!(
            "No test noticed {first}. Such wrong versions in all: {}.",
            proof.survivors.len()
        ));
    }
    found
}
