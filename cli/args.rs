//! The command line. The doc comments are the help.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use diablo_conductor::Tier;

/// Turns a markdown issue into a git branch whose acceptance criteria are proven.
#[derive(Debug, Parser)]
#[command(
    version,
    after_help = "Exit codes: 0 done, 1 halted or failed, 2 refused with nothing changed, 3 waiting for you, 130 interrupted.\n\nNew here? Try `diablo demo`."
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Set on the process that `--detach` starts.
    #[arg(long, hide = true)]
    pub detached: bool,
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
        #[command(flatten)]
        shown: Shown,
    },
    /// Prove any branch, with no agent: its tests pass, and notice wrong versions of its change
    Prove(Prove),
    /// Merge a proven branch into its target
    Merge {
        #[command(flatten)]
        issue: Named,
        /// Land one commit, whose message says what was proven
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
    },
    /// Write a config that fits this project; no file is overwritten
    Init {
        /// Also write a starter AGENTS.md
        #[arg(long)]
        agents: bool,
        /// Also write a starter CLAUDE.md
        #[arg(long)]
        claude: bool,
        /// Also write GitHub workflows that run the ready issues and prove each pull request
        #[arg(long)]
        github_actions: bool,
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
    /// Write a GitHub issue as an issue file
    Import {
        /// Such as https://github.com/owner/repo/issues/12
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

#[derive(Debug, Args)]
pub struct Named {
    /// The issue's name under .scratch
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
    #[arg(long, value_parser = PossibleValuesParser::new(Tier::ALL.map(Tier::name)).try_map(|name| name.parse::<Tier>()))]
    pub tier: Option<Tier>,
    /// Only a Worker and final verification: tier quick with no Architect and no stage Verifier
    #[arg(long)]
    pub direct: bool,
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
    #[arg(long, conflicts_with_all = ["issue", "note"])]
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
    #[arg(value_name = "PATH:LINE", required_unless_present_any = ["list", "drop"], requires = "text")]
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
    /// Take the checks from this issue
    #[arg(long, value_name = "NAME")]
    pub issue: Option<String>,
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
