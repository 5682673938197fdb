//! Where an issue is between opening and landing.

use diablo_base::Error;
use diablo_base::id::CommitId;

use crate::history::event::Status;
use crate::history::halt::Halt;

#[derive(Debug, Clone, Default)]
pub enum Lifecycle {
    #[default]
    Open,
    Planned,
    InProgress,
    AtGate,
    Halted(Halt),
    Done {
        commit: CommitId,
        landing: Landing,
    },
}

/// What became of a done branch.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Landing {
    /// No merge has ended yet, so `autoMerge` still owes one.
    Untried,
    Failed(Error),
    /// With the target's commit just after the merge.
    Merged(CommitId),
}

impl Lifecycle {
    pub(super) fn status(&self) -> Status {
        match self {
            Self::Open => Status::Open,
            Self::Planned => Status::Planned,
            Self::InProgress => Status::InProgress,
            Self::AtGate | Self::Halted(_) => Status::NeedsHuman,
            Self::Done { .. } => Status::Done,
        }
    }

    pub fn halt(&self) -> Option<&Halt> {
        match self {
            Self::Halted(halt) => Some(halt),
            _ => None,
        }
    }

    /// The commit that was proven.
    pub fn done(&self) -> Option<&CommitId> {
        match self {
            Self::Done { commit, .. } => Some(commit),
            _ => None,
        }
    }

    pub fn landing(&self) -> Option<&Landing> {
        match self {
            Self::Done { landing, .. } => Some(landing),
            _ => None,
        }
    }

    pub fn merged(&self) -> Option<&CommitId> {
        match self.landing()? {
            Landing::Merged(commit) => Some(commit),
            _ => None,
        }
    }

    pub fn merge_failure(&self) -> Option<&Error> {
        match self.landing()? {
            Landing::Failed(error) => Some(error),
            _ => None,
        }
    }

    pub(super) fn land(&mut self, result: Landing) {
        if let Self::Done { landing, .. } = self {
            *landing = result;
        }
    }
}
