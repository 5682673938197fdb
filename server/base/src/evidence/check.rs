//! The commands that decide criteria, and what they did.

use serde::{Deserialize, Serialize};

use super::artifact::Artifact;
use super::behaviour::ChangedBehaviour;
use super::command_run::CommandRun;
use super::counterexample::Counterexample;
use super::finding::Finding;
use super::measurement::{Surroundings, Weakening};
use crate::id::{CommitId, CriterionId};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Check {
    pub id: CriterionId,
    pub command: String,
    pub author: Author,
}

/// Who gave a check. That decides what it must show.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Author {
    /// The person, in the issue.
    Issue,
    /// The person, for one proof.
    CommandLine,
    Model,
    /// A Worker, in place of its own that failed.
    SecondTry,
    /// A model, for behaviour that must stay as it was.
    Keeper,
}

impl Author {
    pub fn is_person(self) -> bool {
        matches!(self, Self::Issue | Self::CommandLine)
    }
}

/// One criterion's check, on the branch and on its base.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CheckRun {
    pub id: CriterionId,
    /// Written by the person, not by the Architect.
    pub from_issue: bool,
    /// It is in the issue, and is known to run no test that the branch added or changed.
    #[serde(
        default,
        rename = "personsAlone",
        skip_serializing_if = "std::ops::Not::not"
    )]
    pub is_persons_alone: bool,
    pub run: CommandRun,
    /// None when no test ran on the base.
    pub failed_before: Option<bool>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub artifacts: Vec<Artifact>,
}

impl CheckRun {
    pub fn headline(&self) -> String {
        let before = match self.failed_before {
            _ if !self.run.holds() => "",
            Some(true) => ", and failed before the work",
            Some(false) => ", and also passed before the work",
            None => "; it ran no test before the work",
        };
        format!("{}{before}", self.run.headline())
    }
}

/// The criteria's checks on one commit.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Checks {
    pub commit: CommitId,
    pub runs: Vec<CheckRun>,
    /// Whether each hidden command passed. Agents can read the log, so it holds no more.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hidden: Vec<bool>,
    /// The criteria whose checks failed, which no judge is asked about.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    /// Those that bind, as they did on this commit.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub counterexamples: Vec<Counterexample>,
    pub weakening: Weakening,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changed_behaviour: Vec<ChangedBehaviour>,
    #[serde(flatten)]
    pub surroundings: Surroundings,
}

impl Checks {
    pub fn is_denied(&self) -> bool {
        self.runs.iter().any(|check| check.run.denied)
    }

    pub fn passed(&self) -> bool {
        self.faults().next().is_none()
    }

    pub fn faults(&self) -> impl Iterator<Item = String> {
        let failed = self.runs.iter().filter(|check| !check.run.holds());
        let failed =
            failed.map(|check| format!("The check of {}: {}", check.id, check.run.describe()));
        let hidden = self.hidden.contains(&false).then(|| "A hidden test failed. Only the person sees which. Make the code hold for the issue in general, not just for the tests that you can read.".to_owned());
        // A judge must hear a dispute.
        let cases = self
            .counterexamples
            .iter()
            .filter(|case| case.fails() && case.dispute.is_none());
        failed
            .chain(cases.map(Counterexample::describe))
            .chain(hidden)
            .chain(self.weakening.faults())
            .chain(self.surroundings.faults())
    }
}
