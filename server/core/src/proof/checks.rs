//! Which command decides each criterion.

use crate::documents::plan::Plan;
use crate::{Criterion, CriterionId};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Check {
    pub id: CriterionId,
    pub command: String,
    /// Written by the person, not by a model.
    pub from_issue: bool,
}

impl Check {
    /// The issue's own check comes first. The plan's holds only for the wording in `planned_for`.
    pub fn choose(criteria: &[Criterion], plan: &Plan, planned_for: &[Criterion]) -> Vec<Self> {
        let chosen = criteria.iter().filter_map(|criterion| {
            let planned = plan
                .checks
                .get(&criterion.id)
                .filter(|_| planned_for.contains(criterion));
            let command = criterion.check.as_ref().or(planned)?.clone();
            Some(Self {
                id: criterion.id,
                command,
                from_issue: criterion.check.is_some(),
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
