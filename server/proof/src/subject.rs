//! What is to be proven.

use std::path::PathBuf;

use diablo_base::evidence::Check;
use diablo_base::globs::target_names;
use diablo_base::id::{CommitId, CriterionId};

#[derive(Debug, Clone, Default)]
pub struct Subject {
    pub base: CommitId,
    pub head: CommitId,
    pub occasion: Occasion,
    pub criteria: Vec<Criterion>,
    pub checks: Vec<Check>,
    pub allowed: Allowed,
    /// Wrong versions go on after each first catch, to find the survivors.
    pub is_thorough: bool,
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

/// The files that the work was announced to change.
#[derive(Debug, Clone, Default)]
pub struct Allowed {
    /// Paths, folders and globs.
    pub listed: Vec<String>,
    pub by_a_person: bool,
}

impl Allowed {
    pub fn lists(&self, path: &str) -> bool {
        self.listed.iter().any(|listed| target_names(listed, path))
    }

    /// Whether a person stands behind a change to it.
    pub fn covers(&self, path: &str) -> bool {
        self.by_a_person && self.lists(path)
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
