//! Which command decides each criterion.

use diablo_base::evidence::{Author, Check};
use serde::{Deserialize, Serialize};

use crate::documents::plan::Plan;
use crate::{Criterion, CriterionId};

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
    /// It guards what must stay as it was.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub keeps: bool,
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

/// The issue's own check comes first, then a Worker's, then the plan's. The plan's holds only
/// for the wording in `planned_for`.
pub fn choose(
    criteria: &[Criterion],
    given: &[WorkersCheck],
    plan: &Plan,
    planned_for: &[Criterion],
) -> Vec<Check> {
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
        Some(Check {
            id: criterion.id,
            command: criterion.check.as_ref().or(models)?.clone(),
            author: match given {
                _ if criterion.check.is_some() => Author::Issue,
                Some(check) if check.follows_failure => Author::SecondTry,
                Some(check) if check.keeps => Author::Keeper,
                None if plan.keeps.contains(&criterion.id) => Author::Keeper,
                _ => Author::Model,
            },
        })
    });
    chosen.collect()
}
