//! All of Diablo's behaviour. It knows no terminal and no LSP.
//!
//! A [`Project`] reads, through parts such as [`Issues`] and [`Snapshots`]. A [`Conductor`] acts,
//! through parts such as [`Runs`]: it takes an issue's lock, records what it does in the log, and
//! returns when the work is done or a person is needed. A program that uses a `Conductor` must call
//! [`serve_as_keeper_if_asked`] first in `main`.

/// Declares one part of a `Project` or a `Conductor`. It sees the whole's own methods, and must
/// import any other part that it uses.
macro_rules! part {
    ($(#[$doc:meta])* $visibility:vis $name:ident of $whole:ty) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        $visibility struct $name<'a>(pub &'a $whole);

        impl std::ops::Deref for $name<'_> {
            type Target = $whole;

            fn deref(&self) -> &$whole {
                self.0
            }
        }
    };
}

mod agents;
mod commands;
mod context;
mod driver;
mod errand;
mod guards;
mod judge;
mod remote;
mod store;
mod views;
mod workspace;

pub use diablo_base::error::Topic;
pub use diablo_base::evidence::WrongVersion;
pub use diablo_base::evidence::{
    Artifact, CaseState, Citation, Counterexample, CriterionState, Side,
};
pub use diablo_base::id::{CriterionId, IssueId};
pub use diablo_base::secrets::Secrets;
pub use diablo_base::text::markdown_with_code;
pub use diablo_base::text::{duration, fenced, fingerprint, markdown_text, printable};
pub use diablo_base::{Action, Error, ErrorKind, Result};
pub use diablo_core::config::roles::Role;
pub use diablo_core::config::tier::Tier;
pub use diablo_core::config::{config_problems, config_schema};
pub use diablo_core::documents::conversation::{Conversation, Turn};
pub use diablo_core::documents::issue::{Criterion, Issue, Placed};
pub use diablo_core::documents::issue_file::IssueFile;
pub use diablo_core::documents::plan::{Comment, Plan, Stage};
pub use diablo_core::documents::problem::{Edit, Fix, Problem};
pub use diablo_core::documents::verdict::Verdict;
pub use diablo_core::history::event::{Caveat, Gate, Status};
pub use diablo_core::history::halt::Halt;
pub use diablo_core::history::narrate::{Entry, Milestone, Tone};
pub use diablo_core::history::passages::PassageKind;
pub use diablo_core::history::report::{
    Report, RunReport, StageReport, StepReport, TierReport, Totals,
};
pub use diablo_core::history::usage::Usage;

pub use diablo_proof::Fault;

pub use commands::Conductor;
pub use commands::answers::Answers;
pub use commands::authoring::Authoring;
pub use commands::batch::Batch;
pub use commands::diffs::{Comparison, Diffs};
pub use commands::doctor::{Doctor, missing_agent};
pub use commands::finished::Finished;
pub use commands::github::import::Import;
pub use commands::github::pull_request::Publishing;
pub use commands::hook::install::{HOOK_SECONDS, HOOKED_AGENTS, HookedAgent};
pub use commands::hook::{Hook, HookAnswer, HookEvent};
pub use commands::init::Init;
pub use commands::intake::Interview;
pub use commands::one_check::OneCheck;
pub use commands::phone::Phone;
pub use commands::plan::Planning;
pub use commands::prove::Prover;
pub use commands::review::Review;
pub use commands::run::Runs;
pub use commands::steering::Steering;
pub use commands::trying::Trying;
pub use commands::update::Updates;
pub use store::issues::Issues;
pub use store::sources::Sources;
pub use views::doubts::{Doubt, DoubtKind};
pub use views::list::Listing;
pub use views::marks::{Mark, MarkKind};
pub use views::messages::{Delivery, Message};
pub use views::snapshot::Snapshots;

pub use commands::authoring::Checked;
pub use commands::batch::{Job, Queue};
pub use commands::doctor::Diagnosis;
pub use commands::init::InitOptions;
pub use commands::prove::{BranchProof, CommandResult, JudgeOptions, ProveOptions};
pub use commands::review::DiffScope;
pub use commands::run::request::{RunOptions, Start};
pub use diablo_host::process::keeper::{is_kept, serve_as_keeper_if_asked};
pub use driver::Outcome;
pub use driver::session::Update;
pub use remote::telegram::TelegramSetup;
pub use store::comments::LineComment;
pub use store::live::Live;
pub use store::log::Follower;
pub use store::project::{Paths, Project, SCRATCH};
pub use store::secrets::secrets_of;
pub use views::issue::{CriterionView, IssueView, StageView, Waiting};
pub use views::list::Summary;
pub use views::snapshot::{Draft, IssueSnapshot};
pub use views::transcript::{Passage, Transcript};
