//! `init`: a config that fits the project. It never overwrites a file.

use diablo_base::CONFIG_FILE;
use diablo_core::config::Config;
use diablo_ecosystems::{runners, toolchains};
use diablo_host::files;
use diablo_proof::checkouts::detection::{self, OnDisk};
use serde_json::json;

use crate::store::sources::Sources;
use crate::{Project, Result};

#[derive(Debug, Clone, Default)]
pub struct InitOptions {
    /// Also write a starter `AGENTS.md`.
    pub agents: bool,
    /// Also write a starter `CLAUDE.md`.
    pub claude: bool,
    /// With the address that the workflows install Diablo from. If it is empty, a variable names that.
    pub github_actions: Option<String>,
}

part! {
    /// Sets a project up.
    pub Init of Project
}

impl Init<'_> {
    /// Each file's name, and its text if it was written.
    pub fn init(&self, options: &InitOptions) -> Result<Vec<(&'static str, Option<String>)>> {
        let config = self.config()?;
        let rules = include_str!("../../templates/rules.md");
        let workflow = include_str!("../../templates/workflow.yml");
        let prefix = &config.integration.branch_prefix;
        if options.github_actions.is_some()
            && !prefix
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c))
        {
            return Err(crate::Error::refused(
                format!("the branch prefix `{prefix}` cannot go into a workflow"),
                "Use letters, digits, `-`, `_`, `.` and `/`.",
            ));
        }
        let install = install_step(options.github_actions.as_deref().unwrap_or_default())?;
        let wanted = [
            (true, CONFIG_FILE, self.proposed_config()),
            (options.agents, "AGENTS.md", rules.to_owned()),
            (options.claude, "CLAUDE.md", rules.to_owned()),
            (
                options.github_actions.is_some(),
                ".github/workflows/diablo.yml",
                workflow
                    .replace("BRANCH_PREFIX", prefix)
                    .replace("INSTALL_DIABLO\n", &install),
            ),
            (
                options.github_actions.is_some(),
                ".github/workflows/diablo-proof.yml",
                include_str!("../../templates/prove.yml").replace("INSTALL_DIABLO\n", &install),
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
        let found = toolchains::detect(&OnDisk(self.root()));
        let left_out = found.iter().filter_map(|ecosystem| {
            let (program, test) = (detection::missing_for(ecosystem)?, ecosystem.test.as_ref()?);
            Some(format!(
                "`{test}` is not proposed, because {program} is not installed."
            ))
        });
        left_out
            .chain(runners::collects_worktrees(&OnDisk(self.root())))
            .collect()
    }

    /// The usual files of local settings that the user's checkout has and git does not.
    fn local_settings(&self) -> Vec<String> {
        let reader = self.reader().ok();
        let is_local = |name: &&str| {
            self.root().join(name).is_file()
                && reader
                    .as_ref()
                    .is_some_and(|reader| reader.blob("HEAD", name).is_none())
        };
        [".env", ".env.local", ".env.test", ".npmrc"]
            .into_iter()
            .filter(is_local)
            .map(String::from)
            .collect()
    }

    fn proposed_config(&self) -> String {
        let found = detection::installed(self.root());
        let commands: Vec<_> = found.iter().flat_map(|ecosystem| &ecosystem.test).collect();
        let setup: Vec<_> = found
            .iter()
            .flat_map(|ecosystem| &ecosystem.setup)
            .collect();
        let mut config = json!({
            "verify": {"commands": commands},
            "worktree": {"copy": self.local_settings(), "setup": setup},
        });

        let usual = self.target(&Config::default()).ok().map(|(name, _)| name);
        if let Some(target) = usual.or_else(|| self.reader().ok()?.current_branch()) {
            config["integration"] = json!({"targetBranch": target});
        }
        let sources = Sources(self).spec_folders();
        if !sources.is_empty() {
            config["issues"] = json!({"sources": sources});
        }
        format!("{config:#}\n")
    }
}

fn install_step(address: &str) -> Result<String> {
    let source = match address.trim().trim_end_matches('/') {
        "" => "${{ vars.DIABLO_SOURCE }}",
        address if diablo_base::pattern!(r"^https?://[\w.:/-]+$").is_match(address) => address,
        other => {
            return Err(crate::Error::refused(
                format!("{other:?} is not the address of a repository"),
                "Give --github-actions one such as https://github.com/owner/diablo.",
            ));
        }
    };
    let step = include_str!("../../templates/install.yml");
    Ok(step
        .replace("DIABLO_ADDRESS", source)
        .replace("DIABLO_VERSION", env!("CARGO_PKG_VERSION")))
}
