//! All of Diablo's behaviour. It knows no terminal and no LSP.
//!
//! A [`Project`] reads: issues, their [`Standing`], reports. A [`Conductor`] acts: it takes an issue's lock, records
//! what it does in the log, and returns when the work is done or a person is needed. A program that uses a
//! `Conductor` must call [`serve_as_keeper_if_asked`] first in `main`.

/// A regular expression that is compiled on first use.
macro_rules! pattern {
    ($source:literal) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($source).expect("the pattern is valid"));
        &*PATTERN
    }};
}

// Pure: no file, clock or process.
mod config;
mod documents;
mod error;
mod history;
mod id;
mod prompts;
mod proof;
mod text;

// Effects.
mod agent;
mod commands;
mod driver;
mod git;
mod process;
mod remote;
mod store;
mod views;

pub use commands::authoring::Checked;
pub use commands::batch::{Job, Queue};
pub use commands::doctor::Diagnosis;
pub use commands::init::InitOptions;
pub use commands::run::RunOptions;
pub use commands::{Conductor, Outcome, Update};
pub use config::roles::Role;
pub use config::tier::Tier;
pub use config::{config_problems, config_schema};
pub use documents::conversation::{Conversation, Turn};
pub use documents::issue::{Criterion, Issue, Placed};
pub use documents::issue_file::IssueFile;
pub use documents::plan::{Comment, Plan, Stage};
pub use documents::problem::{Edit, Fix, Problem};
pub use documents::verdict::Verdict;
pub use error::{Error, ErrorKind, Result};
pub use history::event::{Gate, Halt, Status};
pub use history::narrate::{Entry, Tone};
pub use history::report::{Report, RunReport, StageReport, StepReport, TierReport, Totals};
pub use history::usage::Usage;
pub use id::{CriterionId, IssueId};
pub use process::keeper::serve_as_keeper_if_asked;
pub use proof::{Citation, CriterionState};
pub use remote::telegram::TelegramSetup;
pub use store::live::Live;
pub use store::log::Follower;
pub use store::project::{Paths, Project, SCRATCH};
pub use text::{duration, fenced, markdown_text, printable};
pub use views::issue::{CriterionView, IssueView, StageView, Waiting};
pub use views::list::Summary;
pub use views::standing::{Draft, Standing};

/// In a debug build, `DIABLO_CRASH_AT=n` kills the process at the nth of these, so that tests can stop it between any
/// two effects.
fn crash_point() {
    #[cfg(debug_assertions)]
    {
        use std::sync::atomic::{AtomicU32, Ordering};
        static PASSED: AtomicU32 = AtomicU32::new(0);
        let number = PASSED.fetch_add(1, Ordering::Relaxed) + 1;
        if std::env::var("DIABLO_CRASH_AT").is_ok_and(|wanted| wanted == number.to_string()) {
            let _ = rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::KILL);
        }
    }
}
