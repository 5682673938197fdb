//! Settles each role's agent and model before anything is spent, and starts agents ahead of time.

use std::collections::BTreeMap;
use std::path::Path;

use diablo_core::config::Config;
use diablo_core::config::roles::Protocol;
use diablo_host::process::Launcher;

use super::catalogue::Catalogue;
use super::conversation::Conversation;
use super::spec::{Memory, Spec};
use crate::{Error, Result, Role};

#[derive(Default)]
pub(crate) struct AgentPool {
    specs: BTreeMap<Role, Spec>,
    /// Started and given no prompt, each with whether its conversation is kept.
    waiting: Vec<((Spec, bool), Conversation)>,
}

impl AgentPool {
    /// Refuses unless each role's agent is installed and knows its model. Calls no model.
    pub async fn resolve(
        config: &Config,
        roles: &[Role],
        launcher: &Launcher,
        root: &Path,
    ) -> Result<Self> {
        let mut pool = Self::default();
        let mut catalogues = BTreeMap::new();

        for role in roles {
            let mut spec = Spec::installed(config, config.assignment(*role), root)?;
            let is_alike = |known: &Spec| {
                known.launch == spec.launch && known.assignment.model == spec.assignment.model
            };

            if spec.launch.protocol == Protocol::Pi {
                let agent = spec.assignment.agent.clone();
                if !catalogues.contains_key(&agent) {
                    catalogues.insert(agent.clone(), Catalogue::of(&spec, launcher, root).await?);
                }
                catalogues[&agent].choose(&mut spec.assignment, *role)?;
            } else if !pool.specs.values().any(is_alike) {
                Conversation::probe(&spec, launcher, root, async |agent| agent.ready(None).await)
                    .await?;
            }
            pool.specs.insert(*role, spec);
        }
        Ok(pool)
    }

    pub fn spec(&self, role: Role) -> Result<&Spec> {
        self.specs
            .get(&role)
            .ok_or_else(|| Error::failed(format!("this command has no {role}")))
    }

    /// Starts a role's agent now, so that its step does not wait for it.
    pub fn warm(&mut self, role: Role, launcher: &Launcher, folder: &Path, memory: Memory) {
        let is_kept = matches!(memory, Memory::Kept { .. });
        if let Some(key) = self.specs.get(&role).map(|spec| (spec.clone(), is_kept))
            && self.waiting.iter().all(|(other, _)| *other != key)
            && let Ok(conversation) = Conversation::start(&key.0, launcher, folder, memory)
        {
            self.waiting.push((key, conversation));
        }
    }

    /// An agent that was started ahead of time serves only a new conversation.
    pub fn conversation(
        &mut self,
        role: Role,
        launcher: &Launcher,
        folder: &Path,
        memory: Memory,
    ) -> Result<Conversation> {
        let key = (
            self.spec(role)?.clone(),
            matches!(memory, Memory::Kept { .. }),
        );
        if !matches!(
            memory,
            Memory::Kept {
                resume: Some(_),
                ..
            }
        ) && let Some(at) = self.waiting.iter().position(|(other, _)| *other == key)
            && let (_, mut warm) = self.waiting.remove(at)
            && warm.is_alive()
        {
            return Ok(warm);
        }
        Conversation::start(&key.0, launcher, folder, memory)
    }

    pub async fn dismiss(&mut self) {
        futures::future::join_all(self.waiting.drain(..).map(|(_, agent)| agent.close())).await;
    }
}
