//! How each criterion stands.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::artifact::Artifact;
use super::behaviour::ChangedBehaviour;
use super::counterexample::Counterexample;
use super::pinning::{Pin, Pinning, Probe};
use super::test_case::TestName;
use crate::id::{CommitId, CriterionId};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CriterionState {
    Open,
    Measured,
    Attested,
    Accepted,
    Missing,
    Stale,
}

impl CriterionState {
    pub fn is_proven(self) -> bool {
        matches!(self, Self::Measured | Self::Attested | Self::Accepted)
    }
}

impl fmt::Display for CriterionState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Open => "open",
            Self::Measured => "measured",
            Self::Attested => "attested",
            Self::Accepted => "accepted",
            Self::Missing => "missing",
            Self::Stale => "stale",
        })
    }
}

/// A place in the tree that evidence points to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Citation {
    pub path: String,
    /// Counted from 1.
    pub line: u32,
    /// The file's content when it was cited, as git names it.
    pub blob: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub id: CriterionId,
    pub fingerprint: String,
    pub state: CriterionState,
    /// What proves it, or what is missing.
    pub evidence: String,
    pub citations: Vec<Citation>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub artifacts: Vec<Artifact>,
    /// Stands for the words of a spec that give the criterion its meaning, beside its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub requirement: Option<String>,
    pub failed_before: Option<bool>,
    pub check_failed: bool,
    /// Whether its check or cited test noticed a wrong version. None if that is not known.
    #[serde(default)]
    pub pinned: Option<bool>,
    /// The new or changed test that measures it, and has yet to meet the wrong versions.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub untried_test: Option<TestName>,
}

impl Finding {
    pub fn open(id: CriterionId, fingerprint: &str) -> Self {
        Self {
            id,
            fingerprint: fingerprint.into(),
            state: CriterionState::Open,
            evidence: String::new(),
            citations: Vec::new(),
            artifacts: Vec::new(),
            requirement: None,
            failed_before: None,
            check_failed: false,
            pinned: None,
            untried_test: None,
        }
    }

    /// For a cited test: with no catch, it is the judge's word.
    pub fn require_a_catch(&mut self) {
        if self.state == CriterionState::Measured && self.pinned != Some(true) {
            self.state = CriterionState::Attested;
            self.evidence += ", and has met no wrong version";
        }
    }

    /// An unpinned probe measures nothing. `may_be_attested` is whether a judge's word can stand in.
    pub fn take_pin(&mut self, pin: &Pin, may_be_attested: bool) {
        (self.pinned, self.untried_test) = (pin.pinned, None);

        let is_models_word = matches!(
            self.state,
            CriterionState::Measured | CriterionState::Attested
        );
        if pin.disqualifies() && is_models_word {
            self.evidence = format!(
                "{} passes, but noticed no wrong version of the change",
                pin.probe
            );
            self.state = match may_be_attested {
                true => CriterionState::Attested,
                false => CriterionState::Missing,
            };
        }
    }
}

/// The result of one final verification.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Proof {
    pub commit: CommitId,
    /// In order of id.
    pub criteria: Vec<Finding>,
    #[serde(
        default,
        rename = "changedBehaviour",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub changed_behaviour: Vec<ChangedBehaviour>,
}

impl Proof {
    pub fn missing(&self) -> impl Iterator<Item = &Finding> {
        self.criteria
            .iter()
            .filter(|finding| !finding.state.is_proven())
    }

    pub fn of(&self, id: CriterionId) -> Option<&Finding> {
        self.criteria
            .binary_search_by_key(&id, |finding| finding.id)
            .ok()
            .map(|at| &self.criteria[at])
    }

    /// A counter-example that fails outranks all that speaks for its criterion.
    pub fn refute(&mut self, cases: &[Counterexample]) {
        for case in cases.iter().filter(|case| case.fails()) {
            for finding in self
                .criteria
                .iter_mut()
                .filter(|finding| finding.id == case.criterion)
            {
                finding.state = CriterionState::Missing;
                finding.evidence = format!("counter-example {} fails", case.number);
            }
        }
    }

    pub fn has_untried_tests(&self) -> bool {
        self.criteria
            .iter()
            .any(|finding| finding.untried_test.is_some())
    }

    /// Takes in what the cited tests made of the wrong versions.
    pub fn take_pins(&mut self, pinning: &Pinning, is_strict: bool) {
        for finding in &mut self.criteria {
            let test = finding.untried_test.take().map(Probe::Test);
            if let Some(pin) = test.and_then(|test| pinning.of(&test)) {
                finding.take_pin(pin, !is_strict);
                if pinning.needs_a_catch {
                    finding.require_a_catch();
                }
            }
        }
    }

    /// Whether it proves these very words.
    pub fn proves(&self, id: CriterionId, fingerprint: &str) -> bool {
        self.of(id)
            .is_some_and(|found| found.state.is_proven() && found.fingerprint == fingerprint)
    }
}

/// A person's word for one wording of a criterion.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Acceptance {
    pub id: CriterionId,
    pub fingerprint: String,
    pub note: Option<String>,
}

impl Acceptance {
    pub fn evidence(&self) -> String {
        format!(
            "accepted by a person{}",
            self.note
                .as_ref()
                .map(|note| format!(": {note}"))
                .unwrap_or_default()
        )
    }
}
