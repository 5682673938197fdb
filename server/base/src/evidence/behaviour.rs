//! Old tests that the work breaks.

use serde::{Deserialize, Serialize};

use crate::id::CriterionId;

/// A test that does not pass at the head as the base has it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ChangedBehaviour {
    /// As its runner names it, or else its file.
    pub test: String,
    /// The changed file that holds it, or that it loads.
    pub file: String,
    /// Where the head has the test in that file, counted from 1.
    pub line: Option<u32>,
    /// What the command did with the base's version.
    pub output: String,
    /// It failed on the base too, so the work was to mend it.
    pub failed_before: bool,
    /// Nothing that fails on the base has taken its place. Only `prove` finds that out.
    pub silenced: bool,
    /// By a person.
    pub allowed: bool,
    /// The criterion that a judge has tied it to.
    pub criterion: Option<CriterionId>,
}

impl ChangedBehaviour {
    pub fn is_explained(&self) -> bool {
        self.allowed || self.criterion.is_some()
    }

    pub fn fault(&self) -> String {
        let Self {
            test, file, output, ..
        } = self;
        let what = match self.failed_before {
            true => "failed on the base, and must pass as the base has it",
            false => "no longer holds",
        };
        format!(
            "The old test {test} {what}. If that is meant, a person can pass `--allow-change {file}`.\n\
             With the base's version of {file}, {output}"
        )
    }
}

impl std::fmt::Display for ChangedBehaviour {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.criterion {
            _ if self.allowed => write!(f, "{} (allowed by a person)", self.test),
            Some(id) => write!(f, "{} (for {id}, says a model)", self.test),
            None => f.write_str(&self.test),
        }
    }
}
