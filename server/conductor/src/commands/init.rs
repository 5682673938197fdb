//! `init`: a config that fits the project. It never overwrites a file.

use serde_json::json;

use crate::process::{Process, Purpose};
use crate::store::files;
use crate::workspace::ecosystems::{self, Ecosystem, Kind};
use crate::{Project, Result};
use diablo_core::config::{Config, FILE_NAME};

#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct InitOptions {
    /// Also write a starter `AGENTS.md`.
    pub agents: bool,
    /// Also write a starter `CLAUDE.md`.
    pub claude: bool,
    pub github_actions: bool,
}

impl Project {
    /// Each file's name, and its text if it was written.
    pub fn init(&self, options: &InitOptions) -> Result<Vec<(&'static str, Option<String>)>> {
        let config = self.config()?;
        let rules = include_str!("../../templates/rules.md");
        let workflow = include_str!("../../templates/workflow.yml");
        let prefix = &config.integration.branch_prefix;
        if options.github_actions
            && !prefix
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c))
        {
            return Err(crate::Error::refused(
                format!("the branch prefix `{prefix}` cannot go into a workflow"),
                "Use letters, digits, `-`, `_`, `.` and `/`.",
            ));
        }
        let wanted = [
            (true, FILE_NAME, self.proposed_config()),
            (options.agents, "AGENTS.md", rules.to_owned()),
            (options.claude, "CLAUDE.md", rules.to_owned()),
            (
                options.github_actions,
                ".github/workflows/diablo.yml",
                workflow.replace("BRANCH_PREFIX", prefix),
            ),
        ];
        let wanted = wanted.into_iter().filter(|(wanted, ..)| *wanted);
        wanted
            .map(|(_, name, text)| {
                Ok((
                    name,
                    files::create(&self.root().join(name), &text)?.then_some(text),
                ))
            })
            .collect()
    }

    /// What `init` left out of its config, and what the person's own tools need to be told.
    pub fn init_warnings(&self) -> Vec<String> {
        let found = ecosystems::detect(self.root());
        let left_out = found.iter().filter_map(|ecosystem| {
            let (program, test) = (self.missing_program(ecosystem)?, ecosystem.test.as_ref()?);
            Some(format!(
                "`{test}` is not proposed, because {program} is not installed."
            ))
        });
        left_out
            .chain(ecosystems::collects_worktrees(self.root()))
            .collect()
    }

    /// With no setup to install pytest, it must be there already.
    fn missing_program<'a>(&self, ecosystem: &'a Ecosystem) -> Option<&'a str> {
        ecosystem.missing_program().or_else(|| {
            let asking =
                Process::new(Purpose::Query, "python3", self.root()).args(["-c", "import pytest"]);
            let needs_pytest = ecosystem.kind == Kind::Python && ecosystem.setup.is_empty();
            (needs_pytest && asking.read().is_none()).then_some("pytest")
        })
    }

    pub(super) fn proposed_config(&self) -> String {
        let mut found = ecosystems::detect(self.root());
        found.retain(|ecosystem| self.missing_program(ecosystem).is_none());
        let commands: Vec<_> = found.iter().flat_map(|ecosystem| &ecosystem.test).collect();
        let setup: Vec<_> = found
            .iter()
            .flat_map(|ecosystem| &ecosystem.setup)
            .collect();

        let reader = self.reader().ok();
        let target = self
            .target(&Config::default())
            .ok()
            .map(|(name, _)| name)
            .or_else(|| reader.as_ref()?.current_branch());
        let is_local = |name: &&str| {
            self.root().join(name).is_file()
                && reader
                    .as_ref()
                    .is_some_and(|reader| reader.blob("HEAD", name).is_none())
        };
        let copy: Vec<_> = [".env", ".env.local", ".env.test", ".npmrc"]
            .into_iter()
            .filter(is_local)
            .collect();
        let mut config =
            json!({"verify": {"commands": commands}, "worktree": {"copy": copy, "setup": setup}});
        if let Some(target) = target {
            config["integration"] = json!({"targetBranch": target});
        }
        format!("{config:#}\n")
    }
}
