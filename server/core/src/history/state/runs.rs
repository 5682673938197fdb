//! The runs and the steps: what is under way, and what it has cost.

use std::collections::BTreeMap;

use diablo_base::id::{CommitId, StepId};
use jiff::Timestamp;

use super::Lifecycle;
use crate::history::event::Step;
use crate::history::halt::Halt;
use crate::history::usage::Usage;
use crate::{Role, Tier};

#[derive(Debug, Clone, Default)]
pub struct Runs {
    /// The run that has opened and not closed.
    pub open: Option<Run>,
    /// Those of the latest run. None before the first.
    pub settings: Option<Settings>,
    pub spent: Spent,
    /// As the person last chose it.
    pub target: Option<String>,
    /// The working tree that the work starts from, if it is to arrive as uncommitted edits.
    pub here: Option<CommitId>,
    /// `do` wrote the issue. This outlasts work that is thrown away.
    pub is_wish: bool,
    /// From `--allow-change`, in any run so far.
    pub allowed_changes: Vec<String>,
    /// Whether every run so far had the sandbox on. None before the first.
    pub confined: Option<bool>,
    /// What a `verify` goes back to unless it finds something.
    pub(super) was_done: Option<Lifecycle>,
    /// Why the last such `verify` reached no verdict.
    pub verify_halt: Option<Halt>,
}

#[derive(Debug, Clone)]
pub struct Run {
    pub id: String,
    pub opened: Timestamp,
    pub commits: u32,
    pub retries: u32,
}

/// What an unfinished run keeps when it is taken up again.
#[derive(Debug, Clone)]
pub struct Settings {
    pub tier: Tier,
    pub(super) direct: bool,
    pub models: BTreeMap<Role, String>,
    /// `verify` judges the issue as it stands and calls no Worker.
    pub(super) verify_only: bool,
    /// Measurements hold while this part of the config is unchanged.
    pub(super) measured_with: serde_json::Value,
}

/// What counts against the limits. `approve` carries it on; `run` and `verify` start it again.
#[derive(Debug, Clone, Default)]
pub struct Spent {
    pub steps: u64,
    pub active_ms: u64,
    pub usage: Usage,
}

impl Runs {
    pub fn tier(&self) -> Option<Tier> {
        self.settings.as_ref().map(|settings| settings.tier)
    }

    pub fn is_direct(&self) -> bool {
        self.settings
            .as_ref()
            .is_some_and(|settings| settings.direct)
    }

    pub fn verify_only(&self) -> bool {
        self.settings
            .as_ref()
            .is_some_and(|settings| settings.verify_only)
    }
}

#[derive(Debug, Clone, Default)]
pub struct Steps {
    pub latest: StepId,
    pub in_flight: Option<InFlight>,
    /// Of every step so far.
    pub usage: Usage,
    pub unusable: Unusable,
}

/// A step that has started and not ended.
#[derive(Debug, Clone)]
pub struct InFlight {
    pub step: Step,
    pub started: Timestamp,
    /// Marks its processes, so that they can be found after a kill.
    pub run_id: String,
}

/// Replies that could not be used, since the last one that could.
#[derive(Debug, Clone, Default)]
pub struct Unusable {
    pub unreadable: Vec<UnreadableReply>,
    /// The patch of each judge that changed the tree.
    pub void: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct UnreadableReply {
    pub complaint: String,
    pub reply: String,
}

impl Unusable {
    /// What was wrong with the last reply, to ask again with.
    pub fn complaint(&self) -> Option<&str> {
        self.unreadable.last().map(|last| last.complaint.as_str())
    }
}
