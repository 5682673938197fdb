//! What the steps have found so far.

use diablo_base::evidence::{
    Baseline, Checks, CommandRun, Measurement, Notice, Pin, Pinning, TestCase, TestName,
};
use diablo_base::id::CriterionId;
use serde::Serialize;

#[derive(Debug, Clone, Default)]
pub struct Evidence {
    pub baseline: Option<Baseline>,
    pub measurement: Option<Measurement>,
    pub checks: Option<Checks>,
    /// The wrong versions against the checks.
    pub pinning: Option<Pinning>,
    /// The same against all the tests, for the files in which the checks noticed nothing.
    pub pinning_of_commands: Option<Pinning>,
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
#[derive(Debug, Clone, Default)]
pub struct Survey {
    pub has_code: bool,
    /// The changed files that are settings or data.
    pub not_code: Vec<String>,
    pub faults: Vec<Fault>,
    pub doubts: Vec<Fault>,
}

/// A reason, beside a missing criterion, why a change is not proven.
#[derive(Debug, Clone, Serialize)]
pub struct Fault {
    pub kind: FaultKind,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum FaultKind {
    FailedCommand,
    HiddenTest,
    WeakenedTest,
    RewrittenFiles,
    ProtectedFile,
    UnfitFile,
    Untested,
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
            Found::WrongVersions(first) if self.pinning.is_none() => self.pinning = Some(first),
            Found::WrongVersions(later) => self.pinning_of_commands = Some(later),
            Found::Survey(survey) => self.survey = Some(survey),
        }
    }

    /// The verify commands at the head.
    pub fn commands(&self) -> &[CommandRun] {
        self.measurement
            .as_ref()
            .map_or(&[], |found| &found.commands)
    }

    /// All the wrong versions together.
    pub fn all_pinning(&self) -> Pinning {
        let mut all = self.pinning.clone().unwrap_or_default();
        if let Some(mut later) = self.pinning_of_commands.clone() {
            later
                .survivors
                .retain(|version| !all.survivors.contains(version));
            later.pins.retain(|pin| all.of(&pin.probe).is_none());
            all.extend(&later);
        }
        all
    }

    /// Whether there is changed code in which no check has noticed anything.
    pub(crate) fn checks_leave_code(&self) -> bool {
        let is_without_checks = self
            .checks
            .as_ref()
            .is_none_or(|found| found.runs.is_empty());
        is_without_checks
            || self.pinning.as_ref().is_some_and(|found| {
                !found.pins.iter().any(Pin::disqualifies)
                    && found
                        .files
                        .values()
                        .any(|notice| *notice != Notice::Noticed)
            })
    }
}
