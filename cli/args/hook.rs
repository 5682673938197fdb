//! The arguments of `hook`.

use clap::builder::PossibleValuesParser;
use clap::{Args, Subcommand};
use diablo_conductor::{HOOK_SECONDS, HOOKED_AGENTS};

#[derive(Debug, Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct HookArguments {
    #[command(subcommand)]
    pub change: Option<HookChange>,
    #[command(flatten)]
    pub flags: HookFlags,
}

#[derive(Debug, Args)]
pub struct HookFlags {
    /// Also have a second model judge the change against your prompts; this costs tokens
    #[arg(long)]
    pub judge: bool,
    /// The judge's agent, such as pi, claude, codex or gemini
    #[arg(long, value_name = "NAME", requires = "judge")]
    pub agent: Option<String>,
    /// The judge's model
    #[arg(long, value_name = "MODEL", requires = "judge")]
    pub planner_model: Option<String>,
    /// Let the agent stop if the proof takes longer than this
    #[arg(long, value_name = "SECONDS", default_value_t = Self::USUAL_SECONDS, value_parser = clap::value_parser!(u64).range(1..=Self::USUAL_SECONDS))]
    pub time_limit: u64,
}

impl HookFlags {
    /// Leaves time to answer before the agent's own limit.
    pub const USUAL_SECONDS: u64 = HOOK_SECONDS - 30;
}

#[derive(Debug, Subcommand)]
pub enum HookChange {
    /// Put the hook into this project's settings for an agent
    Install {
        /// The agent
        #[arg(value_name = "AGENT", value_parser = agents())]
        name: String,
        #[command(flatten)]
        flags: HookFlags,
    },
    /// Take the hook out again
    Remove {
        /// The agent [default: each]
        #[arg(value_name = "AGENT", value_parser = agents())]
        name: Option<String>,
    },
}

fn agents() -> PossibleValuesParser {
    PossibleValuesParser::new(HOOKED_AGENTS.map(|agent| agent.name))
}
