//! Values of the right type that cannot work.

use std::path::{Component, Path};

use diablo_base::text::suggestion;

use super::Config;
use super::roles::Role;

impl Config {
    /// Each key whose value cannot work, and why.
    pub(super) fn bad_values(&self) -> Vec<(String, String)> {
        let mut found = Vec::new();
        let mut add = |key: &str, cause: String| found.push((key.to_owned(), cause));
        let (verify, worktree, integration) = (&self.verify, &self.worktree, &self.integration);

        for (key, commands) in [
            ("verify.commands", &verify.commands),
            ("verify.perStage", &verify.per_stage),
            ("verify.hidden", &verify.hidden),
            ("worktree.setup", &worktree.setup),
        ] {
            if commands
                .iter()
                .any(|command| command.trim().is_empty() || command.contains('\0'))
            {
                add(key, "a command is empty or holds a NUL. Remove it.".into());
            }
        }

        for (key, globs) in [
            ("verify.junit", &verify.junit),
            ("verify.protect", &verify.protect),
            ("worktree.copy", &worktree.copy),
            ("issues.sources", &self.issues.sources),
        ] {
            globs
                .iter()
                .filter_map(|glob| glob_fault(glob))
                .for_each(|cause| add(key, cause));
        }

        for (key, name) in [
            (
                "integration.branchPrefix",
                Some(format!("{}issue", integration.branch_prefix)),
            ),
            (
                "integration.targetBranch",
                integration.target_branch.clone(),
            ),
        ] {
            if let Some(name) = name.filter(|name| !is_branch_name(name)) {
                add(
                    key,
                    format!("`{name}` cannot be a git branch. Choose another name."),
                );
            }
        }

        if let Some(cause) = integration
            .commit_message
            .as_deref()
            .and_then(super::commit_message::fault)
        {
            add("integration.commitMessage", cause);
        }

        let sandbox = &self.sandbox;
        if !verify.hidden.is_empty() && !sandbox.is_on() {
            add(
                "verify.hidden",
                "nothing hides them while the sandbox is off. Set sandbox.mode to on.".into(),
            );
        }
        for (key, paths) in [
            ("sandbox.write", &sandbox.write),
            ("sandbox.hide", &sandbox.hide),
            ("sandbox.read", &sandbox.read),
        ] {
            if paths
                .iter()
                .any(|path| path.trim().is_empty() || path.contains(['*', '\0']))
            {
                add(key, "each entry is one path, and no glob.".into());
            }
        }

        let is_name = |name: &String| {
            pattern!(r"^(?:[A-Za-z0-9_]+\*?|\*[A-Za-z0-9_]*)+$").is_match(name)
                && !name.contains("**")
        };
        if !sandbox.env.iter().all(is_name) {
            let cause =
                "each entry is a variable's name, with no `$` and no value. `env` sets values.";
            add("sandbox.env", cause.into());
        }

        if self.limits.max_cost_usd.is_some_and(|limit| limit <= 0.0) {
            add(
                "limits.maxCostUsd",
                "it must be above 0. Remove the key for no limit.".into(),
            );
        }

        for (name, value) in &self.env {
            if !pattern!(r"^[A-Za-z_][A-Za-z0-9_]*$").is_match(name) || value.contains('\0') {
                let cause = "a variable's name has letters, digits and `_`, and its value no NUL.";
                add(&format!("env.{name}"), cause.into());
            } else if name.starts_with("DIABLO_") {
                add(
                    &format!("env.{name}"),
                    "Diablo sets these itself. Use another name.".into(),
                );
            }
        }

        found.extend(self.bad_agents());
        found
    }

    fn bad_agents(&self) -> Vec<(String, String)> {
        let mut found = Vec::new();
        for (name, agent) in &self.agents {
            if agent.command.first().is_none_or(String::is_empty) {
                let cause = "it needs at least the program's name.";
                found.push((format!("agents.{name}.command"), cause.into()));
            }
        }

        for role in Role::ALL {
            let agent = self.assignment(role).agent;
            if self.agent_names().all(|name| name != agent) {
                let key = match self.defaults.agent.as_ref() == Some(&agent) {
                    true => "defaults.agent".to_owned(),
                    false => format!("models.{}.agent", role.to_string().to_lowercase()),
                };
                let hint = suggestion(&agent, self.agent_names());
                let cause = format!("there is no agent `{agent}`. {hint}Define it under `agents`.");
                found.push((key, cause));
            }
        }

        found.dedup();
        found
    }
}

fn glob_fault(pattern: &str) -> Option<String> {
    let mut parts = Path::new(pattern).components();
    let inside = parts.all(|part| matches!(part, Component::Normal(_) | Component::CurDir));

    match glob::Pattern::new(pattern) {
        Err(error) => Some(format!("`{pattern}` is not a glob: {}.", error.msg)),
        Ok(_) if pattern.contains('{') => Some(format!(
            "`{pattern}` has braces. Write a glob for each choice."
        )),
        Ok(_) if !inside || pattern.trim_matches(['.', '/']).is_empty() => Some(format!(
            "`{pattern}` must be a path inside the repository, from its root."
        )),
        Ok(_) => None,
    }
}

/// A name that starts with a dash would be taken for an option.
fn is_branch_name(name: &str) -> bool {
    let reference = format!("refs/heads/{name}");
    !name.starts_with('-') && gix_validate::reference::name(reference.as_str().into()).is_ok()
}
