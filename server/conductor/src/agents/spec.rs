//! Which program and model play a role, and what identifies a conversation with them.

use std::path::Path;

use diablo_core::config::Config;
use diablo_core::config::roles::{AgentCommand, Assignment, PI, PRESETS, Protocol};
use diablo_core::prompts::Brief;
use diablo_core::text::fingerprint;
use serde_json::json;

use crate::{Error, Result, Topic};

pub(super) const INSTALL_PI: &str = "npm install -g @earendil-works/pi-coding-agent";

/// A role's agent, with its program and model settled.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Spec {
    pub launch: AgentCommand,
    pub assignment: Assignment,
}

/// Whether a conversation is kept to be continued.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Memory<'a> {
    None,
    Kept {
        folder: &'a Path,
        resume: Option<&'a str>,
        /// What has been counted of the conversation that is resumed.
        counted_usd: f64,
    },
}

impl Spec {
    /// Refuses unless the agent's program is installed.
    pub(super) fn installed(config: &Config, assignment: Assignment, root: &Path) -> Result<Self> {
        let name = &assignment.agent;
        let preset = PRESETS.iter().find(|(preset, ..)| preset == name);
        let (mut launch, hint) = match (config.agents.get(name), preset) {
            (Some(own), _) => (
                own.clone(),
                format!("Check agents.{name}.command in diablo.config.json."),
            ),
            (None, Some((_, words, package))) => {
                let command = words.iter().map(|word| word.to_string()).collect();
                let hint = format!("Install it with `npm install -g {package}`.");
                (
                    AgentCommand {
                        protocol: Protocol::Acp,
                        command,
                    },
                    hint,
                )
            }
            (None, None) => {
                let named = std::env::var("DIABLO_PI_BIN")
                    .ok()
                    .filter(|path| !path.is_empty());
                let command = vec![named.unwrap_or(PI.into())];
                let hint = format!(
                    "Install it with `{INSTALL_PI}` (Node 22.19 or later), or set DIABLO_PI_BIN."
                );
                (
                    AgentCommand {
                        protocol: Protocol::Pi,
                        command,
                    },
                    hint,
                )
            }
        };

        let program = &mut launch.command[0];
        let found = which::which_in(&*program, std::env::var_os("PATH"), root).map_err(|_| {
            Error::refused(
                format!("the agent {name} is not installed: `{program}` was not found"),
                hint,
            )
            .about(Topic::Setup)
        })?;
        *program = found.to_string_lossy().into_owned();
        Ok(Self { launch, assignment })
    }

    /// A thread that began from another issue, other rules or another model is not continued. The
    /// first of these is stored with a new thread, and either continues one.
    pub fn thread_contexts(&self, brief: &Brief) -> [String; 2] {
        let Brief {
            constitution,
            issue,
            skills,
            commands,
            protect,
            ..
        } = brief;
        let brief = json!({
            "constitution": constitution,
            "issue": issue,
            "skills": skills,
            "commands": commands,
            "protect": protect,
        });

        let Assignment {
            agent,
            provider,
            model,
            thinking,
        } = &self.assignment;
        let current = json!([brief, self.launch, agent, provider, model, thinking]);
        [
            current.to_string(),
            format!("{brief}{}", self.in_format_1()),
        ]
        .map(|text| fingerprint(&text))
    }

    /// The text that format 1 hashed, with its names.
    fn in_format_1(&self) -> String {
        let Assignment {
            agent,
            provider,
            model,
            thinking,
        } = &self.assignment;
        let (command, (initial, rest)) = (&self.launch.command, thinking.name().split_at(1));
        let protocol = if self.launch.protocol == Protocol::Pi {
            "Pi"
        } else {
            "Acp"
        };

        format!(
            "Spec {{ launch: AgentCommand {{ protocol: {protocol}, command: {command:?} }}, \
             casting: Casting {{ agent: {agent:?}, provider: {provider:?}, model: {model:?}, \
             thinking: {}{rest} }} }}",
            initial.to_uppercase()
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_stored_with_a_thread_stays_as_it_is() {
        let launch = AgentCommand {
            protocol: Protocol::Pi,
            command: vec!["/bin/pi".into()],
        };
        let spec = Spec {
            launch,
            assignment: Config::default().assignment(crate::Role::Architect),
        };

        assert_eq!(
            spec.thread_contexts(&Brief::default()),
            ["6ab4489e9901ff5e", "e08ec069c4b84a0e"]
        );
    }
}
