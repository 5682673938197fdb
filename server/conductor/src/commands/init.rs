//! `init`: a config that fits the project. It never overwrites a file.

use std::path::Path;

use serde_json::json;

use crate::store::files;
use crate::{Project, Result};
use diablo_core::config::{Config, FILE_NAME};

/// A lock file, the tool that runs the project's scripts, and the command that installs its dependencies.
const NODE_TOOLS: [(&str, &str, &str); 5] = [
    ("pnpm-lock.yaml", "pnpm", "pnpm install --frozen-lockfile"),
    ("yarn.lock", "yarn", "yarn install --frozen-lockfile"),
    ("bun.lock", "bun run", "bun install --frozen-lockfile"),
    ("bun.lockb", "bun run", "bun install --frozen-lockfile"),
    ("package-lock.json", "npm", "npm ci"),
];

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

    fn proposed_config(&self) -> String {
        let (commands, setup) = detect(self.root());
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

/// The test commands and the setup commands of the ecosystems that the folder shows.
fn detect(root: &Path) -> (Vec<String>, Vec<String>) {
    let has = |name: &str| root.join(name).exists();
    let read = |name: &str| {
        files::read_text(&root.join(name))
            .ok()
            .flatten()
            .unwrap_or_default()
    };
    let mut found: Vec<(Option<String>, Option<&str>)> = Vec::new();
    if has("Cargo.toml") {
        let scope = if read("Cargo.toml").contains("[workspace]") {
            " --workspace"
        } else {
            ""
        };
        found.push((Some(format!("cargo test{scope}")), Some("cargo fetch")));
    }
    if has("package.json") {
        let (tool, install) = NODE_TOOLS
            .into_iter()
            .find(|(lock_file, ..)| has(lock_file))
            .map_or(
                ("npm", "npm install --no-package-lock"),
                |(_, tool, install)| (tool, install),
            );
        let manifest: serde_json::Value =
            serde_json::from_str(read("package.json").trim_start_matches('\u{feff}'))
                .unwrap_or_default();
        let tests = manifest["scripts"]["test"]
            .as_str()
            .is_some_and(|script| !script.contains("no test specified"));
        found.push((tests.then(|| format!("{tool} test")), Some(install)));
    }
    if has("uv.lock") {
        found.push((Some("uv run pytest".into()), Some("uv sync --frozen")));
    } else if has("pyproject.toml") || has("pytest.ini") || has("setup.py") {
        found.push((Some("python3 -m pytest".into()), None));
    }
    if has("go.mod") {
        found.push((Some("go test ./...".into()), Some("go mod download")));
    }
    if found.is_empty()
        && read("Makefile")
            .lines()
            .any(|line| line.starts_with("test:"))
    {
        found.push((Some("make test".into()), None));
    }
    (
        found.iter().filter_map(|(test, _)| test.clone()).collect(),
        found
            .iter()
            .filter_map(|(_, setup)| setup.map(str::to_owned))
            .collect(),
    )
}
