//! Which program and model play a role, and what identifies a conversation with them.

use std::path::Path;

use diablo_base::text::fingerprint;
use diablo_core::config::Config;
use diablo_core::config::roles::{AgentCommand, Assignment, PI, PRESETS, Protocol};
use diablo_core::prompts::Brief;
use diablo_host::process::{Agent, Family, Process, Purpose};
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
    pub(crate) fn installed(config: &Config, assignment: Assignment, root: &Path) -> Result<Self> {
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

    /// The agent's program, with no arguments but its own. `own_folder` keeps its conversation.
    pub(super) fn process(&self, folder: &Path, own_folder: Option<&Path>) -> Process {
        let Assignment {
            provider, model, ..
        } = &self.assignment;
        let family = self.family();
        let in_model = model.as_deref().and_then(|model| model.split_once('/'));
        let in_model = in_model
            .filter(|_| family != Family::Pi)
            .map(|(provider, _)| provider.to_owned());

        let command = &self.launch.command;
        let process = Process::new(Purpose::Agent, &command[0], folder).args(&command[1..]);
        process.for_agent(Agent {
            family,
            provider: provider.clone().or(in_model),
            own_folder: own_folder.map(Path::to_owned),
        })
    }

    /// An agent of the user's own is known by the program or the package that its command names.
    fn family(&self) -> Family {
        let known = [
            ("pi-acp", Family::PiOverAcp),
            ("claude", Family::Claude),
            ("codex", Family::Codex),
            ("gemini", Family::Gemini),
        ];
        let words = self.launch.command.iter();
        let mut names = words.filter_map(|word| word.rsplit('/').next());
        let family_of = |name: &str| known.into_iter().find(|(start, _)| name.starts_with(start));

        match self.launch.protocol {
            Protocol::Pi => Family::Pi,
            Protocol::Acp => names
                .find_map(family_of)
                .map_or(Family::Other, |(_, family)| family),
        }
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
        let earlier = diablo_core::stored::thread_context(&brief, &self.launch, &self.assignment);
        [fingerprint(&current.to_string()), earlier]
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
