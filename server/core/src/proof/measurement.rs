//! What Diablo saw when it ran commands and checks itself.

use serde::{Deserialize, Serialize};

use crate::id::{CommitId, CriterionId, StepId};
use crate::text::fenced;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CommandRun {
    pub command: String,
    /// How it failed, such as `exited 1`. None only for exit 0.
    pub failure: Option<String>,
    pub timed_out: bool,
    /// A test runner said that it ran no test.
    pub ran_no_test: bool,
    /// The end of its output.
    pub tail: String,
    /// Known only for a verify command that failed.
    pub fails_on_base: Option<bool>,
}

impl CommandRun {
    pub fn passed(&self) -> bool {
        self.failure.is_none()
    }

    /// Whether it ran something and that passed, as a criterion's check must.
    pub fn holds(&self) -> bool {
        self.passed() && !self.ran_no_test
    }

    pub fn headline(&self) -> String {
        let result = match &self.failure {
            Some(failure) => failure,
            None if self.ran_no_test => "ran no test",
            None => "passed",
        };
        let on_base = match self.fails_on_base {
            Some(true) => ". It fails on the base commit too",
            Some(false) => ". It passes on the base commit",
            None => "",
        };
        format!("`{}` {result}{on_base}", self.command)
    }

    pub fn describe(&self) -> String {
        match self.tail.trim() {
            "" => format!("{}.", self.headline()),
            _ => format!(
                "{}. Its output ends:\n{}",
                self.headline(),
                fenced(&self.tail)
            ),
        }
    }
}

/// Runs that failed once weakened test files were put back as the base has them.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Weakening {
    pub files: Vec<String>,
    pub failures: Vec<CommandRun>,
}

impl Weakening {
    fn faults(&self) -> impl Iterator<Item = String> {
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

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Measurement {
    pub commit: CommitId,
    pub commands: Vec<CommandRun>,
    pub weakening: Weakening,
    /// Each test from the base that the branch changed, and how.
    pub changed_tests: Vec<String>,
    /// Files that the commands left behind.
    pub leftovers: Vec<String>,
    /// The step whose folder holds the tests from the JUnit reports.
    pub junit_step: Option<StepId>,
}

impl Measurement {
    pub fn passed(&self) -> bool {
        self.faults().next().is_none()
    }

    pub fn faults(&self) -> impl Iterator<Item = String> {
        self.commands
            .iter()
            .filter(|run| !run.passed())
            .map(CommandRun::describe)
            .chain(self.weakening.faults())
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CheckRun {
    pub id: CriterionId,
    /// Written by the person, not by the Architect.
    pub from_issue: bool,
    pub run: CommandRun,
    /// None when no test ran on the base.
    pub failed_before: Option<bool>,
}

impl CheckRun {
    /// A check of the Architect's that passes without the work says nothing about the work.
    pub fn measures(&self) -> bool {
        self.run.holds() && (self.from_issue || self.failed_before != Some(false))
    }

    pub fn headline(&self) -> String {
        let before = match self.failed_before {
            _ if !self.run.holds() => "",
            Some(true) => ", and failed before the work",
            Some(false) => ", and also passed before the work",
            None => "; it ran no test before the work",
        };
        format!("{}{before}", self.run.headline())
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Checks {
    pub commit: CommitId,
    pub runs: Vec<CheckRun>,
    pub weakening: Weakening,
    pub leftovers: Vec<String>,
}

impl Checks {
    pub fn passed(&self) -> bool {
        self.faults().next().is_none()
    }

    pub fn faults(&self) -> impl Iterator<Item = String> {
        let failed = self.runs.iter().filter(|check| !check.run.holds());
        failed
            .map(|check| format!("The check of {}: {}", check.id, check.run.describe()))
            .chain(self.weakening.faults())
    }
}
