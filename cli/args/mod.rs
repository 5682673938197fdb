//! The command line. The doc comments are the help.

mod groups;
mod hook;

use std::path::PathBuf;

use clap::{Parser, Subcommand};

pub use groups::*;
pub use hook::*;

/// Proves that a change works, and has a coding agent build changes that it can prove.
#[derive(Debug, Parser)]
#[command(
    version,
    after_help = "Exit codes: 0 done, 1 halted or failed, 2 refused with nothing changed, 3 waiting for you, 130 interrupted.\n\nNew here? Try `diablo demo`."
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Run the project's code with your own rights and secrets, whatever the config says
    #[arg(long, global = true)]
    pub no_sandbox: bool,
    /// Set on the process that `--detach` starts.
    #[arg(long, hide = true)]
    pub detached: bool,
    /// Set by the language server, which reads an error as data.
    #[arg(long, hide = true)]
    pub for_editor: bool,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Plan, build and verify an issue, or go on from where it stopped
    Run(Run),
    /// Write an issue with one criterion from a line of text, and run it directly
    Do(Do),
    /// Negotiate the plan with the Architect, then approve it
    Plan(Plan),
    /// Approve the work that waits at a gate, and go on
    Approve {
        #[command(flatten)]
        gate: GateAnswer,
        #[command(flatten)]
        shown: Shown,
    },
    /// Decline the work that waits at a gate; the next run redoes it
    Decline {
        #[command(flatten)]
        gate: GateAnswer,
        /// What the Worker should change
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        note: Option<String>,
    },
    /// Work a rough idea out into a PRD and issue files
    Intake(Intake),
    /// Write an issue that refactors an area and keeps its behaviour, then run it
    Refactor {
        /// A path, or a few words
        area: String,
        #[command(flatten)]
        flags: RunFlags,
    },
    /// List the issues, or show one with its proof
    Status {
        #[command(flatten)]
        issue: Named,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Follow a run that is going on elsewhere
    Watch {
        #[command(flatten)]
        issue: Named,
        #[command(flatten)]
        format: Format,
        /// Stay up, and take answers to gates and halts from Telegram
        #[arg(long, conflicts_with = "issue")]
        telegram: bool,
    },
    /// Show what the agents said and did, and the commands that Diablo ran
    Log(Log),
    /// Tell the working agent something, in its own conversation
    Say {
        /// The issue's name
        issue: String,
        /// Your words
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// Stop a run, wherever it was started
    Cancel(Named),
    /// Show what the issue's branch changes
    Diff {
        #[command(flatten)]
        issue: Named,
        /// Only the files and their line counts
        #[arg(long)]
        stat: bool,
        /// Only this stage
        #[arg(long, value_name = "N")]
        stage: Option<usize>,
        /// Only what changed since you last answered a gate or asked for changes
        #[arg(long, conflicts_with = "stage")]
        since_review: bool,
    },
    /// Comment on a line of the branch; the next run hands it to the Worker
    Comment(Comment),
    /// Merge the target into the branch, and verify again
    Update {
        #[command(flatten)]
        issue: Named,
        /// Have a Worker resolve any conflicts
        #[arg(long)]
        resolve: bool,
        #[command(flatten)]
        shown: Shown,
    },
    /// Show where the time and the money went
    Report {
        #[command(flatten)]
        issue: Named,
        /// Compare the tiers over all of the repository's runs
        #[arg(long, conflicts_with = "issue")]
        tiers: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Vouch for a criterion that only a person can judge
    Accept {
        /// The issue's name
        issue: String,
        /// The criterion, such as AC-002
        id: String,
        /// Why it holds
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        note: Option<String>,
    },
    /// Repeat final verification alone
    Verify {
        #[command(flatten)]
        issue: Named,
        /// Only run this criterion's check and show its result, which proves nothing
        #[arg(long, value_name = "ID")]
        only: Option<String>,
        #[command(flatten)]
        shown: Shown,
    },
    /// Prove any branch: its tests pass, and notice wrong versions of its change
    Prove(Prove),
    /// Prove another agent's work each time that it would stop, and send it back if that fails
    Hook(HookArguments),
    /// Run a command, or a shell, on an issue's work, with its environment and port
    Try {
        #[command(flatten)]
        issue: Named,
        /// The command [default: your shell]
        #[arg(last = true)]
        command: Vec<String>,
    },
    /// Merge a proven branch into its target
    Merge {
        #[command(flatten)]
        issue: Named,
        /// Merge as one commit, whose message says what was proven
        #[arg(long)]
        squash: bool,
        #[command(flatten)]
        shown: Shown,
    },
    /// Remove an issue's worktree and branch; its log stays
    Clean {
        #[command(flatten)]
        issue: Named,
        /// Throw away work that is not committed or not merged
        #[arg(long)]
        force: bool,
        /// Remove only the worktree
        #[arg(long)]
        keep_branch: bool,
        /// Clean up after every issue that is merged
        #[arg(long, conflicts_with_all = ["issue", "force"])]
        merged: bool,
    },
    /// Write a config that fits this project; no file is overwritten
    Init {
        /// Also write a starter AGENTS.md
        #[arg(long)]
        agents: bool,
        /// Also write a starter CLAUDE.md
        #[arg(long)]
        claude: bool,
        /// Also write GitHub workflows that run the ready issues and prove each pull request. They install Diablo from this address
        #[arg(long, value_name = "ADDRESS", num_args = 0..=1, default_missing_value = "")]
        github_actions: Option<String>,
    },
    /// Start an issue from a template
    New {
        /// Its name, such as convert-currencies
        issue: String,
    },
    /// Check the issues, their plans and the config
    Check {
        #[command(flatten)]
        issue: Named,
        /// Add and correct ids, checkboxes and the section's heading
        #[arg(long)]
        fix: bool,
    },
    /// Check git, the config, and each agent and its models
    Doctor,
    /// Write a GitHub issue, a file or pasted text as an issue
    Import {
        /// Such as https://github.com/owner/repo/issues/12, a file, or - for standard input
        #[arg(value_name = "SOURCE")]
        url: String,
    },
    /// Push a proven branch and open or update its pull request
    Pr(Named),
    /// Have runs report to Telegram
    #[command(subcommand)]
    Telegram(Telegram),
    /// Serve the Language Server Protocol on standard input and output
    Lsp {
        /// Some editors pass this; it changes nothing
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Take a sample issue through a real run, with a scripted agent
    Demo {
        /// A new folder for the sample project; by default a temporary one
        folder: Option<PathBuf>,
        /// Use your own Pi and its default model, which costs tokens
        #[arg(long)]
        live: bool,
    },
    /// Set up an editor
    #[command(subcommand)]
    Editor(Editor),
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print the JSON Schema of diablo.config.json
    Schema,
    /// The demo's scripted agent.
    #[command(hide = true, disable_help_flag = true)]
    DemoAgent {
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
}

impl Command {
    pub fn shown(&self) -> Shown {
        match self {
            Self::Run(Run { flags, .. })
            | Self::Do(Do { flags, .. })
            | Self::Refactor { flags, .. } => flags.shown,
            Self::Approve { shown, .. }
            | Self::Verify { shown, .. }
            | Self::Merge { shown, .. }
            | Self::Update { shown, .. } => *shown,
            Self::Watch { format, .. } | Self::Report { format, .. } => Shown {
                format: *format,
                detach: false,
            },
            Self::Plan(Plan { reply, .. }) | Self::Intake(Intake { reply, .. }) => Shown {
                detach: reply.detach,
                ..Shown::default()
            },
            // Progress would get into the text that is asked for.
            Self::Prove(prove) => Shown {
                format: Format {
                    plain: false,
                    json: prove.json || prove.markdown,
                },
                detach: false,
            },
            _ => Shown::default(),
        }
    }

    pub fn detaches(&self) -> bool {
        self.shown().detach
    }
}
