//! What counts as proven. These are judgements over facts that the driver has gathered: no file, clock or process.

pub mod checks;
pub mod citation;
pub mod judge;
pub mod junit;
pub mod measurement;
pub mod programs;
pub mod protected;
pub mod runners;
pub mod scripts;
pub mod test_blocks;
pub mod test_files;
pub mod unfit;

use std::fmt;

use serde::{Deserialize, Serialize};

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
    #[doc(hidden)]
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
#[non_exhaustive]
pub struct Citation {
    pub path: String,
    /// Counted from 1.
    pub line: u32,
    /// The file's content when it was cited, as git names it.
    #[doc(hidden)]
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
    pub failed_before: Option<bool>,
    pub check_failed: bool,
}

/// The result of one final verification.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Proof {
    pub commit: CommitId,
    /// In order of id.
    pub criteria: Vec<Finding>,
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

    /// Whether it proves these very words.
    pub fn proves(&self, criterion: &crate::Criterion) -> bool {
        self.of(criterion.id).is_some_and(|found| {
            found.state.is_proven() && found.fingerprint == criterion.fingerprint()
        })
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
