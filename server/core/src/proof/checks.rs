//! Which command decides each criterion.

use serde::{Deserialize, Serialize};

use crate::documents::plan::Plan;
use crate::{Criterion, CriterionId};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Check {
    pub id: CriterionId,
    pub command: String,
    /// Written by the person, not by a model.
    pub from_issue: bool,
    /// A Worker gave it in place of its own that failed, so it must fail without the work.
    pub is_second_try: bool,
}

/// A check that a Worker gave, for one wording of a criterion.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorkersCheck {
    pub id: CriterionId,
    pub fingerprint: String,
    pub command: String,
    /// The plan's check that it stands in for.
    pub replaces: Option<String>,
    /// The first check that a Worker gave for the criterion, if this is another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub earlier: Option<String>,
    /// One of those had failed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub follows_failure: bool,
}

impl WorkersCheck {
    pub fn is_replacement(&self) -> bool {
        self.replaces.is_some() || self.earlier.is_some()
    }
}

impl std::fmt::Display for WorkersCheck {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: `{}`", self.id, self.command)?;
        match (&self.replaces, &self.earlier) {
            (Some(planned), _) => write!(f, " in place of the plan's `{planned}`"),
            (None, Some(earlier)) => write!(f, " in place of the Worker's earlier `{earlier}`"),
            (None, None) => Ok(()),
        }
    }
}

impl Check {
    /// The issue's own check comes first, then a Worker's, then the plan's. The plan's holds only
    /// for the wording in `planned_for`.
    pub fn choose(
        criteria: &[Criterion],
        given: &[WorkersCheck],
        plan: &Plan,
        planned_for: &[Criterion],
    ) -> Vec<Self> {
        let chosen = criteria.iter().filter_map(|criterion| {
            let planned = plan
                .checks
                .get(&criterion.id)
                .filter(|_| planned_for.contains(criterion));
            let given = given.iter().find(|check| {
                check.id == criterion.id
                    && check.fingerprint == criterion.fingerprint()
                    && check.replaces.as_ref() == planned
            });
            let models = given.map(|check| &check.command).or(planned);
            Some(Self {
                id: criterion.id,
                command: criterion.check.as_ref().or(models)?.clone(),
                from_issue: criterion.check.is_some(),
                is_second_try: criterion.check.is_none()
                    && given.is_some_and(|check| check.follows_failure),
            })
        });
        chosen.collect()
    }

    /// The Architect's check may only look for a new test's name in its file, which the old
    /// version of that file cannot pass.
    pub fn runs_old_tests(&self) -> bool {
        self.from_issue || !self.only_reads()
    }

    /// It looks at files, and runs none.
    pub fn only_reads(&self) -> bool {
        let reads = |words: &Vec<String>| {
            words
                .first()
                .is_some_and(|program| matches!(program.as_str(), "grep" | "rg" | "test" | "["))
        };
        crate::shell::simple_commands(&self.command)
            .iter()
            .all(reads)
    }
}
