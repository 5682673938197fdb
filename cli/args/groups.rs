//! The arguments that commands share, or have too many of to list in place.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand, ValueEnum};
use diablo_conductor::Tier;

#[derive(Debug, Args)]
pub struct Named {
    /// The issue's name, or the path of a spec
    pub issue: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, Args)]
pub struct Format {
    /// No colours and no animation
    #[arg(long)]
    pub plain: bool,
    /// Print JSON; for a run, its events, one per line
    #[arg(long, conflicts_with = "plain")]
    pub json: bool,
}

#[derive(Debug, Clone, Copy, Default, Args)]
pub struct Shown {
    #[command(flatten)]
    pub format: Format,
    /// Return once the work has started, and leave it running
    #[arg(long)]
    pub detach: bool,
}

#[derive(Debug, Args)]
pub struct GateAnswer {
    #[command(flatten)]
    pub issue: Named,
    /// Answer only if this gate is the one waiting; `status --json` gives its id
    #[arg(long, value_name = "ID")]
    pub gate: Option<String>,
}

#[derive(Debug, Default, Args)]
pub struct RunFlags {
    /// How much ceremony the run has
    #[arg(long, ignore_case = true, value_parser = PossibleValuesParser::new(Tier::ALL.map(Tier::name)).try_map(|name| name.parse::<Tier>()))]
    pub tier: Option<Tier>,
    /// Only a Worker and final verification: tier quick with no Architect and no stage Verifier
    #[arg(long)]
    pub direct: bool,
    /// The branch to start from and merge into; it is remembered
    #[arg(long, value_name = "BRANCH")]
    pub target: Option<String>,
    /// The most that it may cost in US dollars; with --all, for all the issues together
    #[arg(long, value_name = "USD", value_parser = dollars)]
    pub max_cost: Option<f64>,
    /// Keep the frozen plan for criteria that were reworded since
    #[arg(long)]
    pub new_wording: bool,
    /// Let the work break the old tests with this name, or in these files; repeatable
    #[arg(long, value_name = "PATTERN")]
    pub allow_change: Vec<String>,
    /// Drop the counter-example with this number, as wrong; repeatable
    #[arg(long, value_name = "N")]
    pub drop_case: Vec<u32>,
    /// The Architect's model for this run
    #[arg(long, value_name = "MODEL")]
    pub architect_model: Option<String>,
    /// The Planner's model for this run
    #[arg(long, value_name = "MODEL")]
    pub planner_model: Option<String>,
    /// The Worker's model for this run
    #[arg(long, value_name = "MODEL")]
    pub worker_model: Option<String>,
    /// The Verifier's model for this run
    #[arg(long, value_name = "MODEL")]
    pub verifier_model: Option<String>,
    /// Words for the Worker; on a done issue, a request for changes
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub note: Option<String>,
    #[command(flatten)]
    pub shown: Shown,
}

#[derive(Debug, Args)]
pub struct Run {
    #[command(flatten)]
    pub issue: Named,
    #[command(flatten)]
    pub flags: RunFlags,
    /// Run every ready issue, each in its own process and worktree
    #[arg(long, conflicts_with_all = ["issue", "note", "drop_case"])]
    pub all: bool,
    /// With --all, how many run at once [default: 2]
    #[arg(long, value_name = "N", requires = "all", conflicts_with = "issue")]
    pub jobs: Option<NonZeroUsize>,
    /// With --all, only list what would run
    #[arg(long, requires = "all", conflicts_with = "issue")]
    pub dry_run: bool,
}

#[derive(Debug, Args)]
pub struct Log {
    #[command(flatten)]
    pub issue: Named,
    /// Go on showing it until the run ends
    #[arg(long)]
    pub follow: bool,
    /// Only this step
    #[arg(long, value_name = "N")]
    pub step: Option<u32>,
    /// Print JSON, one passage per line
    #[arg(long)]
    pub json: bool,
}

#[derive(Debug, Args)]
pub struct Comment {
    /// The issue's name
    pub issue: String,
    /// Such as src/money.rs:12
    #[arg(value_name = "PATH:LINE", required_unless_present_any = ["list", "drop", "edit"], requires = "text")]
    pub place: Option<String>,
    /// What should change there
    #[arg(allow_hyphen_values = true)]
    pub text: Option<String>,
    /// List the comments that are not dealt with
    #[arg(long, conflicts_with_all = ["place", "drop"])]
    pub list: bool,
    /// Remove this comment
    #[arg(long, value_name = "N", conflicts_with = "place")]
    pub drop: Option<u32>,
    /// Give this comment other words
    #[arg(long, num_args = 2, value_names = ["N", "TEXT"], allow_hyphen_values = true, conflicts_with_all = ["place", "drop", "list"])]
    pub edit: Vec<String>,
    /// The line as an editor showed it
    #[arg(long, hide = true, requires = "place")]
    pub as_read: Option<String>,
}

#[derive(Debug, Args)]
pub struct Do {
    /// What should hold, such as "Reject unknown currency codes"
    pub text: String,
    /// A command that exits 0 only when it holds
    #[arg(long, value_name = "CMD")]
    pub check: Option<String>,
    /// The issue's name [default: made from the text]
    #[arg(long, value_name = "NAME")]
    pub name: Option<String>,
    /// Start from the working tree, and leave the change there as uncommitted edits
    #[arg(long, conflicts_with = "target")]
    pub here: bool,
    #[command(flatten)]
    pub flags: RunFlags,
}

#[derive(Debug, Args)]
pub struct Prove {
    /// The branch that the work left [default: the target branch]
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
    /// The commit to prove [default: the working tree, uncommitted work included]
    #[arg(long, value_name = "REF")]
    pub head: Option<String>,
    /// A command that must fail on the base, pass now and notice a wrong version; repeatable
    #[arg(long, value_name = "CMD")]
    pub check: Vec<String>,
    /// Let the work break the old tests with this name, or in these files; repeatable
    #[arg(long, value_name = "PATTERN")]
    pub allow_change: Vec<String>,
    /// Take the criteria and their checks from this issue or spec
    #[arg(long, value_name = "NAME")]
    pub issue: Option<String>,
    /// Also have a model judge the change, and run its counter-examples; this costs tokens
    #[arg(long)]
    pub judge: bool,
    /// What the change is meant to do [default: its commit messages]
    #[arg(
        long,
        value_name = "TEXT",
        requires = "judge",
        conflicts_with = "issue",
        allow_hyphen_values = true
    )]
    pub intent: Option<String>,
    /// The judge's agent, such as pi, claude, codex or gemini
    #[arg(long, value_name = "NAME", requires = "judge")]
    pub agent: Option<String>,
    /// The judge's model
    #[arg(long, value_name = "MODEL", requires = "judge")]
    pub planner_model: Option<String>,
    /// Drop the counter-example with this number, as wrong; repeatable
    #[arg(long, value_name = "N")]
    pub drop_case: Vec<u32>,
    /// Fail if any wrong version goes unnoticed
    #[arg(long)]
    pub no_survivors: bool,
    /// Forget the results and the checkout of earlier proofs
    #[arg(long)]
    pub fresh: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// Print markdown, for a pull request
    #[arg(long, conflicts_with = "json")]
    pub markdown: bool,
}

/// One answer in a conversation, for scripts and editors.
#[derive(Debug, Args)]
pub struct Reply {
    /// Say one thing, print the answer and exit
    #[arg(
        long,
        value_name = "TEXT",
        allow_hyphen_values = true,
        conflicts_with = "approve"
    )]
    pub say: Option<String>,
    /// Approve the draft as it is on disk
    #[arg(long)]
    pub approve: bool,
    /// Answer only if the draft still has this hash
    #[arg(long, value_name = "HASH", hide = true)]
    pub hash: Option<String>,
    /// Return once the Architect has started, and leave it working
    #[arg(long)]
    pub detach: bool,
}

#[derive(Debug, Args)]
pub struct Plan {
    #[command(flatten)]
    pub issue: Named,
    #[command(flatten)]
    pub reply: Reply,
    /// Drop the draft; a plan that was frozen before comes back
    #[arg(long, conflicts_with_all = ["say", "approve"])]
    pub discard: bool,
    /// The Architect's model for this command
    #[arg(long, value_name = "MODEL")]
    pub architect_model: Option<String>,
}

#[derive(Debug, Args)]
pub struct Intake {
    /// A name for the feature
    pub feature: String,
    #[command(flatten)]
    pub reply: Reply,
    /// Reject the PRD; --say gives the reason
    #[arg(long, conflicts_with = "approve")]
    pub reject: bool,
    /// Leave the intake
    #[arg(long, conflicts_with_all = ["say", "approve", "reject"])]
    pub discard: bool,
}

#[derive(Debug, Subcommand)]
pub enum Telegram {
    /// Check a bot's token, find your chat and send a test message
    Setup {
        /// The chat to use, if it should not be the last that wrote to the bot
        #[arg(long, value_name = "ID", allow_hyphen_values = true)]
        chat_id: Option<String>,
    },
}

#[derive(Debug, Subcommand)]
pub enum Editor {
    /// Install the plugin or the settings that this binary carries
    Install {
        /// The editor
        editor: EditorName,
        /// For VS Code, a built extension, so that npm is not needed
        #[arg(long, value_name = "FILE")]
        vsix: Option<PathBuf>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum EditorName {
    Vscode,
    Nvim,
    Helix,
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    let amount = text.trim_start_matches('$').parse::<f64>().ok();
    amount
        .filter(|amount| amount.is_finite() && *amount > 0.0)
        .ok_or("give an amount above 0, such as 2.50")
}
