//! Fills in each role's agent and model from the config's defaults.

use std::collections::BTreeMap;

use super::Config;
use super::roles::{Assignment, ModelChoice, PI, PRESETS, Role, RoleChoice, Thinking};

impl Config {
    /// The role's own choice comes first, then `defaults`, then the top-level keys.
    pub fn assignment(&self, role: Role) -> Assignment {
        let own = match self.models.clone().slot(role).take() {
            Some(RoleChoice::Full(choice)) => choice,
            Some(RoleChoice::Model(model)) => ModelChoice {
                model: Some(model),
                ..ModelChoice::default()
            },
            None => ModelChoice::default(),
        };

        let default_agent = self.defaults.agent.as_deref().unwrap_or(PI);
        let agent = own.agent.unwrap_or_else(|| default_agent.to_owned());
        // One agent's model names mean nothing to another.
        let inherit = |new: &Option<String>, old: &Option<String>| {
            new.clone()
                .or(old.clone())
                .filter(|_| agent == default_agent)
        };

        let thinking = if role == Role::Architect {
            Thinking::High
        } else {
            Thinking::Medium
        };
        Assignment {
            provider: own
                .provider
                .or_else(|| inherit(&self.defaults.provider, &self.default_provider)),
            model: own
                .model
                .or_else(|| inherit(&self.defaults.model, &self.default_model)),
            thinking: own.thinking.or(self.defaults.thinking).unwrap_or(thinking),
            agent,
        }
    }

    /// Spells out every role, with the models named on the command line on top.
    pub fn resolve_roles(&mut self, overrides: &BTreeMap<Role, String>) {
        for role in Role::ALL {
            let Assignment {
                agent,
                provider,
                model,
                thinking,
            } = self.assignment(role);
            let model = overrides.get(&role).cloned().or(model);
            let choice = ModelChoice {
                agent: Some(agent),
                provider,
                model,
                thinking: Some(thinking),
            };
            *self.models.slot(role) = Some(RoleChoice::Full(choice));
        }
    }

    /// Has another agent play a role, with none of this one's model names.
    pub fn cast(&mut self, role: Role, agent: &str) {
        if self.assignment(role).agent != agent {
            let agent = Some(agent.to_owned());
            *self.models.slot(role) = Some(RoleChoice::Full(ModelChoice {
                agent,
                ..ModelChoice::default()
            }));
        }
    }

    pub fn agent_names(&self) -> impl Iterator<Item = &str> {
        self.agents
            .keys()
            .map(String::as_str)
            .chain([PI])
            .chain(PRESETS.map(|(name, ..)| name))
    }
}
