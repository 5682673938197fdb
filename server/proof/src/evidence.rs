//! What the steps have found so far.

use diablo_base::evidence::{
    Baseline, Checks, CommandRun, Measurement, Notice, Pin, Pinning, TestCase, TestName,
};
use diablo_base::id::CriterionId;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Evidence {
    pub baseline: Option<Baseline>,
    pub measurement: Option<Measurement>,
    pub checks: Option<Checks>,
    pub pinning: Option<Pinning>,
    pub survey: Option<Survey>,
    /// The tests that a judge has cited, and that have yet to meet the wrong versions.
    pub cited_tests: Vec<(CriterionId, TestName)>,
}

/// The result of one step.
#[derive(Debug, Clone)]
pub enum Found {
    Base(Baseline),
    /// With the tests in the commands' reports, if they wrote any.
    Commands(Measurement, Option<Vec<TestCase>>),
    Checks(Checks),
    WrongVersions(Pinning),
    Survey(Survey),
}

/// What the changed files show with nothing run.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Survey {
    pub has_code: bool,
    pub has_only_documents: bool,
    /// The changed files that are settings or data.
    pub not_code: Vec<String>,
    pub faults: Vec<Fault>,
    pub doubts: Vec<Fault>,
}

/// A reason, beside a missing criterion, why a change is not proven.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Fault {
    pub kind: FaultKind,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FaultKind {
    FailedCommand,
    HiddenTest,
    WeakenedTest,
    RewrittenFiles,
    ProtectedFile,
    UnfitFile,
    Untested,
    Survivor,
    Counterexample,
    Judgement,
    ChangedBehaviour,
    OpenCriterion,
    Unexamined,
}

impl Evidence {
    pub fn add(&mut self, found: Found) {
        match found {
            Found::Base(baseline) => self.baseline = Some(baseline),
            Found::Commands(measurement, _) => self.measurement = Some(measurement),
            Found::Checks(checks) => self.checks = Some(checks),
            Found::WrongVersions(pinning) => self.pinning = Some(pinning),
            Found::Survey(survey) => self.survey = Some(survey),
        }
    }

    /// The verify commands at the head.
    pub fn commands(&self) -> &[CommandRun] {
        self.measurement
            .as_ref()
            .map_or(&[], |found| &found.commands)
    }

    /// Whether it would be the same another time. A failure at the head may be the machine's, and
    /// the hidden tests and the artifacts lie outside the commit.
    pub fn is_lasting(&self) -> bool {
        let is_settled = |found: &Pinning| {
            let is_open = |pin: &Pin| pin.pinned.is_none() && !pin.ids.is_empty();
            !found.out_of_time
                || !(found.pins.iter().any(is_open)
                    || found.files.values().any(|one| *one == Notice::OutOfTime))
        };
        self.measurement
            .iter()
            .all(|found| found.passed() && found.changed_behaviour.is_empty())
            && self.checks.iter().all(|found| {
                found.passed()
                    && found.hidden.is_empty()
                    && found.runs.iter().all(|check| check.artifacts.is_empty())
                    && found.changed_behaviour.is_empty()
            })
            && self.pinning.iter().all(is_settled)
    }
}
