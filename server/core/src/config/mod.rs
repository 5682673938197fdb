//! `diablo.config.json`. Every key is optional; the doc comments here become the JSON Schema's descriptions.

mod casting;
pub mod commit_message;
mod parse;
pub mod policy;
pub mod roles;
pub mod tier;
mod validate;

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use parse::{config_problems, config_schema};
use roles::{AgentCommand, ModelChoice, Models};
use tier::Tier;

/// Settings for Diablo.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(
    default,
    deny_unknown_fields,
    rename_all = "camelCase",
    expecting = "an object"
)]
#[schemars(title = "diablo.config.json")]
pub struct Config {
    /// The schema for editors. Diablo ignores it.
    #[serde(rename = "$schema", skip_serializing_if = "Option::is_none")]
    pub schema: Option<String>,
    /// The agent and model for every role that does not name its own.
    pub defaults: ModelChoice,
    /// The older spelling of defaults.provider.
    #[serde(rename = "default_provider", skip_serializing_if = "Option::is_none")]
    pub default_provider: Option<String>,
    /// The older spelling of defaults.model.
    #[serde(rename = "default_model", skip_serializing_if = "Option::is_none")]
    pub default_model: Option<String>,
    /// The agent and model per role. A string names the model alone.
    pub models: Models,
    /// Agents by name, beside the built-in pi, claude, codex and gemini.
    pub agents: BTreeMap<String, AgentCommand>,
    pub workflow: Workflow,
    /// Whether a run waits for a person after each verified stage and after final verification.
    pub gate: GateMode,
    pub retry: Retry,
    pub verify: Verify,
    pub integration: Integration,
    pub limits: Limits,
    pub constitution: Constitution,
    pub worktree: Worktree,
    pub sandbox: Sandbox,
    pub issues: Issues,
    /// Variables for agents, commands and hooks. A value may use $DIABLO_ROOT, $DIABLO_CHECKOUT,
    /// $DIABLO_PORT, and any variable that is set.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    /// A folder in which <name>/SKILL.md replaces the built-in skill of that name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skills_dir: Option<String>,
}

impl Config {
    /// A package's globs start from its folder, and git's paths from the top. `package` ends in `/`.
    pub fn within(mut self, package: &str) -> Self {
        let (verify, worktree) = (&mut self.verify, &mut self.worktree);
        for glob in [&mut verify.junit, &mut verify.protect, &mut worktree.copy]
            .into_iter()
            .flatten()
        {
            if !package.is_empty() {
                *glob = format!("{package}{}", glob.trim_start_matches("./"));
            }
        }
        self
    }

    /// As the log keeps it. A value under `env` may be a secret, so only its hash is there.
    pub fn for_log(&self) -> serde_json::Value {
        let mut config = self.clone();
        for value in config.env.values_mut() {
            *value = format!("sha256:{}", diablo_base::text::fingerprint(value));
        }
        serde_json::json!(config)
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = "an object with the key `tier`"
)]
pub struct Workflow {
    /// How much ceremony a run has.
    pub tier: Tier,
    /// Whether a run with no --tier is direct: one Worker, then final verification.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub direct: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum GateMode {
    #[default]
    None,
    Approval,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = "an object with the key `limit`"
)]
pub struct Retry {
    /// How often a failed stage goes back to the Worker before the run halts.
    pub limit: u32,
}

impl Default for Retry {
    fn default() -> Self {
        Self { limit: 2 }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = "an object with keys such as `commands`"
)]
pub struct Verify {
    /// Shell commands that must exit 0 on every commit.
    pub commands: Vec<String>,
    /// Fast commands that run after each stage in place of verify.commands, which then run before
    /// final verification.
    #[serde(rename = "perStage", skip_serializing_if = "Vec::is_empty")]
    pub per_stage: Vec<String>,
    /// Commands that run only at final verification, and that alone may read sandbox.hide. The
    /// agents learn only that one failed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hidden: Vec<String>,
    /// Globs for the JUnit reports that the commands write.
    pub junit: Vec<String>,
    /// Globs for files that are tests whatever their names, and after a `!` for files that are none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<String>,
    /// Globs for files that a Worker may change only under a plan that a person approved.
    pub protect: Vec<String>,
    /// Wrong versions of the change, which show whether the checks notice mistakes.
    #[serde(skip_serializing_if = "Mutation::is_default")]
    pub mutation: Mutation,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(
    default,
    deny_unknown_fields,
    rename_all = "camelCase",
    expecting = "an object with the key `budgetMs`"
)]
pub struct Mutation {
    /// How long wrong versions are tried. By default ten times one run of the checks, from 30
    /// seconds to 10 minutes. 0 turns them off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget_ms: Option<u32>,
}

impl Verify {
    /// The commands that finished work must pass.
    pub fn final_commands(&self) -> &[String] {
        match self.commands.is_empty() {
            true => &self.per_stage,
            false => &self.commands,
        }
    }

    /// The commands that follow a stage, or else the final ones.
    pub fn after(&self, is_stage: bool) -> &[String] {
        match is_stage && !self.per_stage.is_empty() {
            true => &self.per_stage,
            false => self.final_commands(),
        }
    }

    /// Both lists, with each command once.
    pub fn all(&self) -> Vec<String> {
        let fast = self.per_stage.iter();
        let fast = fast.filter(|command| !self.commands.contains(command));
        self.commands.iter().chain(fast).cloned().collect()
    }
}

impl Mutation {
    fn is_default(&self) -> bool {
        self.budget_ms.is_none()
    }

    pub fn is_on(&self) -> bool {
        self.budget_ms != Some(0)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(
    default,
    deny_unknown_fields,
    rename_all = "camelCase",
    expecting = "an object"
)]
pub struct Integration {
    /// The branch that work is cut from and merged into. By default main, the remote's default, master or the current one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target_branch: Option<String>,
    /// What stands before the issue's name in its branch.
    pub branch_prefix: String,
    /// Whether a done issue is merged at once.
    pub auto_merge: bool,
    /// Whether a branch is merged with its commits, or as one.
    pub strategy: Strategy,
    /// The message of every commit that Diablo makes, with {issue}, {title}, {stage} and {summary}.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit_message: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Strategy {
    #[default]
    Merge,
    Squash,
}

impl Default for Integration {
    fn default() -> Self {
        Self {
            target_branch: None,
            branch_prefix: "diablo/".into(),
            auto_merge: false,
            strategy: Strategy::Merge,
            commit_message: None,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(
    default,
    deny_unknown_fields,
    rename_all = "camelCase",
    expecting = "an object"
)]
pub struct Limits {
    /// The time limit for one agent step, command or hook.
    pub step_timeout_ms: NonZeroU64,
    /// The time limit for a run, waiting aside.
    pub run_budget_ms: NonZeroU64,
    /// The most agent steps in a run.
    pub max_steps: NonZeroU64,
    /// How long one step waits for a provider that is down or rate-limited.
    pub provider_wait_ms: u64,
    /// The most that a run may cost, in US dollars.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_cost_usd: Option<f64>,
    /// The largest file that a Worker may commit outside Git LFS.
    pub max_file_bytes: NonZeroU64,
}

impl Default for Limits {
    fn default() -> Self {
        const MINUTE: u64 = 60_000;
        let positive = |n| NonZeroU64::new(n).expect("the defaults are positive");
        Self {
            step_timeout_ms: positive(20 * MINUTE),
            run_budget_ms: positive(240 * MINUTE),
            max_steps: positive(200),
            provider_wait_ms: 360 * MINUTE,
            max_cost_usd: None,
            max_file_bytes: positive(50_000_000),
        }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = "an object with the key `files`"
)]
pub struct Constitution {
    /// Files that every role reads, beside AGENTS.md (else CLAUDE.md) and CONTEXT.md.
    pub files: Vec<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = "an object with the keys `copy` and `setup`"
)]
pub struct Worktree {
    /// Paths or globs of ignored files, such as .env, to copy into each worktree. They are never committed.
    pub copy: Vec<String>,
    /// Shell commands to run in each new checkout, and again where Diablo measures when a manifest
    /// or lock file changes.
    pub setup: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = "an object with keys such as `mode`"
)]
pub struct Sandbox {
    /// Whether agents, commands and hooks run in the sandbox.
    pub mode: SandboxMode,
    /// Further paths that they may write, and sockets that they may reach. Each is absolute, starts
    /// with ~, or is from the root.
    pub write: Vec<String>,
    /// Further paths that they may not read.
    pub hide: Vec<String>,
    /// Paths that they may read although they are hidden by default, such as ~/.aws.
    pub read: Vec<String>,
    /// Variables that they get although the name looks like a secret's, or leads to a cache or a
    /// socket. `*` stands for any characters.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub env: Vec<String>,
    /// Whether verify commands and checks reach anything but a loopback of their own.
    pub network: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SandboxMode {
    On,
    Off,
}

impl Sandbox {
    pub fn is_on(&self) -> bool {
        self.mode == SandboxMode::On
    }
}

impl Default for Sandbox {
    fn default() -> Self {
        Self {
            mode: SandboxMode::On,
            write: Vec::new(),
            hide: Vec::new(),
            read: Vec::new(),
            env: Vec::new(),
            network: true,
        }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = "an object with the key `sources`"
)]
pub struct Issues {
    /// Folders whose specs are listed and run beside the issues in .scratch.
    pub sources: Vec<String>,
}
