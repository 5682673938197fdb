//! Why a step could not end by itself.

use diablo_core::history::event::StepOutcome;
use diablo_core::history::halt::Reason;

use crate::{Error, ErrorKind};

pub(super) enum Stop {
    Halt(Reason),
    Interrupted,
}

pub(super) type Performed<T = StepOutcome> = Result<T, Stop>;

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        match error.kind {
            ErrorKind::Interrupted => Self::Interrupted,
            _ => Self::Halt(error.into()),
        }
    }
}

impl From<Reason> for Stop {
    fn from(reason: Reason) -> Self {
        Self::Halt(reason)
    }
}
