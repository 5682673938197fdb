//! What counts as proven. These are judgements over facts that the driver has gathered: no file, clock or process.

pub(crate) mod citation;
pub(crate) mod judge;
pub(crate) mod junit;
pub(crate) mod measurement;
pub(crate) mod protected;
pub(crate) mod runners;
pub(crate) mod scripts;
pub(crate) mod test_files;

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::CriterionId;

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
    pub(crate) fn is_proven(self) -> bool {
        matches!(self, Self::Measured | Self::Attested | Self::Accepted)
    }
}

impl fmt::Display for CriterionState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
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
    pub(crate) blob: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Finding {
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
pub(crate) struct Proof {
    pub commit: String,
    /// In order of id.
    pub criteria: Vec<Finding>,
}

impl Proof {
    pub fn missing(&self) -> impl Iterator<Item = &Finding> {
        self.criteria.iter().filter(|finding| !finding.state.is_proven())
    }

    pub fn of(&self, id: CriterionId) -> Option<&Finding> {
        self.criteria.binary_search_by_key(&id, |finding| finding.id).ok().map(|at| &self.criteria[at])
    }

    /// Whether it proves these very words.
    pub fn proves(&self, criterion: &crate::Criterion) -> bool {
        self.of(criterion.id)
            .is_some_and(|found| found.state.is_proven() && found.fingerprint == criterion.fingerprint())
    }
}

/// A person's word for one wording of a criterion.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Acceptance {
    pub id: CriterionId,
    pub fingerprint: String,
    pub note: Option<String>,
}

impl Acceptance {
    pub fn evidence(&self) -> String {
        format!("accepted by a person{}", self.note.as_ref().map(|note| format!(": {note}")).unwrap_or_default())
    }
}
