//! How the command ends.

use diablo_conductor::Outcome;

/// The exit codes are a promise to scripts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    Refused = 2,
    Waiting = 3,
    Interrupted = 130,
}

impl From<Outcome> for Exit {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Done => Self::Done,
            Outcome::Halted => Self::Failed,
            Outcome::Waiting => Self::Waiting,
            Outcome::Interrupted => Self::Interrupted,
        }
    }
}
