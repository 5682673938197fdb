//! What is to be proven.

use std::path::PathBuf;

use diablo_base::evidence::{Check, Counterexample};
use diablo_base::globs::{PathSet, target_names};
use diablo_base::id::{CommitId, CriterionId};
use diablo_base::text::holds_word;
use diablo_ecosystems::output::own_name;

#[derive(Debug, Clone, Default)]
pub struct Subject {
    pub base: CommitId,
    pub head: CommitId,
    pub occasion: Occasion,
    pub criteria: Vec<Criterion>,
    pub checks: Vec<Check>,
    /// Those of earlier judges that the work must pass.
    pub counterexamples: Vec<Counterexample>,
    pub allowed: Allowed,
    /// Any wrong version that no test notices fails it.
    pub forbids_survivors: bool,
    /// The person has switched wrong versions off, and takes red then green for a measurement.
    pub has_no_wrong_versions: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Occasion {
    /// A part of an agent's work, which meets only the commands.
    Stage(Work),
    /// All of an agent's work, which a judge sees next.
    Finished(Work),
    /// Anyone's work, which no guard has watched.
    #[default]
    Branch,
    /// Proven work, merged into a target that has moved. The target is the base.
    Merge,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Work {
    /// Where it was done.
    pub worktree: PathBuf,
    /// What the commands change can still be committed.
    pub may_be_rewritten: bool,
}

#[derive(Debug, Clone)]
pub struct Criterion {
    pub id: CriterionId,
    pub text: String,
    /// Stands for its wording.
    pub fingerprint: String,
}

/// What the work may change.
#[derive(Debug, Clone, Default)]
pub struct Allowed {
    /// The paths, folders and globs that it was announced to change.
    pub listed: Vec<String>,
    pub by_a_person: bool,
    /// A person's globs for old tests, or for their files.
    pub patterns: Vec<String>,
    /// What a person wrote about the work.
    pub prose: String,
}

impl Allowed {
    fn lists(&self, path: &str) -> bool {
        self.listed.iter().any(|listed| target_names(listed, path))
    }

    /// Whether a person stands behind a change to it.
    pub fn covers(&self, path: &str) -> bool {
        self.by_a_person && self.lists(path)
    }

    /// Whether a person has said that this old test may change.
    pub(crate) fn lets_change(&self, test: &str, file: &str) -> bool {
        let own_file = test.split("::").next().unwrap_or(test);
        let patterns = PathSet::new(&self.patterns);
        self.covers(file)
            || self.patterns.iter().any(|pattern| pattern == test)
            || [test, file, own_file, own_name(test)]
                .iter()
                .any(|name| patterns.covers(name))
    }

    /// A test's own name counts only if it could be no ordinary word.
    pub(crate) fn is_in_prose(&self, test: &str, file: &str) -> bool {
        let own =
            Some(own_name(test)).filter(|name| pattern!(r"_|[a-z][A-Z]|\S \S+ \S").is_match(name));
        let mut names = file
            .rsplit('/')
            .next()
            .filter(|name| name.contains('.'))
            .into_iter()
            .chain(own);
        names.any(|name| holds_word(&self.prose, name))
    }
}

impl Subject {
    pub(crate) fn commands(&self) -> Vec<&str> {
        self.checks
            .iter()
            .map(|check| check.command.as_str())
            .collect()
    }

    pub(crate) fn work(&self) -> Option<&Work> {
        match &self.occasion {
            Occasion::Stage(work) | Occasion::Finished(work) => Some(work),
            Occasion::Branch | Occasion::Merge => None,
        }
    }

    pub(crate) fn checks_by<'a>(&'a self, command: &'a str) -> impl Iterator<Item = &'a Check> {
        self.checks
            .iter()
            .filter(move |check| check.command == command)
    }
}
