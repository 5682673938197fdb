//! What the verify commands did on a commit.

use serde::{Deserialize, Serialize};

use super::behaviour::ChangedBehaviour;
use super::command_run::CommandRun;
use crate::id::{CommitId, StepId, TreeId};
use crate::text::bounded;

/// The state of a worktree: its commit, and the tree of its files, committed or not.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    pub head: CommitId,
    pub tree: TreeId,
}

/// The verify commands on the base commit, before any work.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Baseline {
    /// Stands for the commit and the config.
    pub key: String,
    pub commands: Vec<CommandRun>,
    /// Tracked files that the commands change with no work done.
    pub rewritten: Vec<String>,
}

impl Baseline {
    pub fn of(&self, command: &str) -> Option<&CommandRun> {
        self.commands.iter().find(|run| run.command == command)
    }

    pub fn failures(&self) -> impl Iterator<Item = &CommandRun> {
        self.commands.iter().filter(|run| !run.passed())
    }
}

/// Runs that failed once weakened test files were put back. It is only read, from stored logs.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Weakening {
    pub files: Vec<String>,
    pub failures: Vec<CommandRun>,
}

impl Weakening {
    pub(super) fn faults(&self) -> impl Iterator<Item = String> {
        self.failures.iter().map(|run| {
            format!(
                "No task lists {}, yet the branch weakens it. With the base's version, {}\n\
                 Restore it and make the code pass, or say BLOCKED if the issue needs it changed.",
                self.files.join(", "),
                run.describe()
            )
        })
    }
}

/// Tracked files that commands changed, so that what they measured was not the commit.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Rewrite {
    pub paths: Vec<String>,
    /// Has them as the commands left them.
    pub tree: TreeId,
}

impl Rewrite {
    pub fn fault(&self) -> String {
        format!(
            "The commands change {} as they run, so what they measure is not the commit.",
            bounded(&self.paths.join(", "), 2000)
        )
    }
}

/// What a set of commands did beside passing or failing.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Surroundings {
    /// Files that the commands left behind or changed.
    pub leftovers: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rewrite: Option<Rewrite>,
    /// After a failure, what the worktree has and a clone would not.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub uncommitted: Vec<String>,
}

impl Surroundings {
    pub(super) fn faults(&self) -> impl Iterator<Item = String> {
        let hint = (!self.uncommitted.is_empty()).then(|| {
            format!(
                "This was measured in a fresh checkout of the commit. The worktree also has \
                 these, which git ignores or cannot hold, and which could explain it: {}",
                self.uncommitted.join(", ")
            )
        });
        self.rewrite.iter().map(Rewrite::fault).chain(hint)
    }
}

/// The verify commands on one commit.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Measurement {
    pub commit: CommitId,
    pub commands: Vec<CommandRun>,
    pub weakening: Weakening,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changed_behaviour: Vec<ChangedBehaviour>,
    /// Each test from the base that the branch changed, and how.
    pub changed_tests: Vec<String>,
    /// The step whose folder holds the tests from the JUnit reports.
    pub junit_step: Option<StepId>,
    /// The commands were `verify.perStage`, which final verification does not accept.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub per_stage: bool,
    #[serde(flatten)]
    pub surroundings: Surroundings,
}

impl Measurement {
    pub fn is_denied(&self) -> bool {
        self.commands.iter().any(|run| run.denied)
    }

    pub fn passed(&self) -> bool {
        self.faults().next().is_none()
    }

    pub fn faults(&self) -> impl Iterator<Item = String> {
        let failed = self
            .commands
            .iter()
            .filter(|run| !run.passed())
            .map(CommandRun::describe);
        failed
            .chain(self.weakening.faults())
            .chain(self.surroundings.faults())
    }
}
