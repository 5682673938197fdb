//! Which agent and model plays each role.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

pub const PI: &str = "pi";

/// The built-in ACP agents: name, command, and the npm package that holds it.
pub const PRESETS: [(&str, &[&str], &str); 3] = [
    (
        "claude",
        &["claude-agent-acp"],
        "@agentclientprotocol/claude-agent-acp",
    ),
    ("codex", &["codex-acp"], "@agentclientprotocol/codex-acp"),
    ("gemini", &["gemini", "--acp"], "@google/gemini-cli"),
];

/// A part that an agent plays in a run, whichever model is behind it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Architect,
    Planner,
    Worker,
    Verifier,
}

impl Role {
    pub const ALL: [Self; 4] = [Self::Architect, Self::Planner, Self::Worker, Self::Verifier];
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Architect => "Architect",
            Self::Planner => "Planner",
            Self::Worker => "Worker",
            Self::Verifier => "Verifier",
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Thinking {
    Off,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

impl Thinking {
    /// As Pi's `--thinking` takes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Minimal => "minimal",
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
            Self::Xhigh => "xhigh",
            Self::Max => "max",
        }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "an object")]
pub struct ModelChoice {
    /// pi, claude, codex, gemini, or a name under agents.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// Pi's name for the provider.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider: Option<String>,
    /// The model's exact id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// Pi's thinking level: medium by default, and high for the Architect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thinking: Option<Thinking>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum RoleChoice {
    Model(String),
    Full(ModelChoice),
}

// Derived untagged enums forget which key was wrong, and where.
impl<'de> Deserialize<'de> for RoleChoice {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        serde_untagged::UntaggedEnumVisitor::new()
            .string(|model| Ok(Self::Model(model.to_owned())))
            .map(|map| map.deserialize().map(Self::Full))
            .deserialize(deserializer)
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = "an object with a key per role"
)]
pub struct Models {
    /// Writes the plan and leads intake.
    architect: Option<RoleChoice>,
    /// Designs each stage and does final verification.
    planner: Option<RoleChoice>,
    /// Changes the code.
    worker: Option<RoleChoice>,
    /// Judges each stage.
    verifier: Option<RoleChoice>,
}

impl Models {
    pub(super) fn slot(&mut self, role: Role) -> &mut Option<RoleChoice> {
        match role {
            Role::Architect => &mut self.architect,
            Role::Planner => &mut self.planner,
            Role::Worker => &mut self.worker,
            Role::Verifier => &mut self.verifier,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    Pi,
    Acp,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "an object with the keys `protocol` and `command`"
)]
pub struct AgentCommand {
    /// Pi's RPC mode, or the Agent Client Protocol.
    pub protocol: Protocol,
    /// The program and its arguments.
    pub command: Vec<String>,
}

/// A role's choice with every default filled in.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Assignment {
    pub agent: String,
    pub provider: Option<String>,
    pub model: Option<String>,
    pub thinking: Thinking,
}
