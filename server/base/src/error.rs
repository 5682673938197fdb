//! The one error type: a kind, a cause, and what to do next.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::action::Hint;

/// The result of anything that can be refused or fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// How far a command got before it stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum ErrorKind {
    /// Nothing was changed.
    Refused,
    /// It was tried and did not work.
    Failed,
    /// A person stopped it.
    Interrupted,
}

/// What an error is about, where a front end has an action of its own for that.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Topic {
    /// A program, a login or git's identity.
    Setup,
    Config,
    NoBranchYet,
    DamagedLog,
}

/// Why a command could not do what was asked.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error {
    pub kind: ErrorKind,
    pub cause: String,
    pub hint: Option<Hint>,
    pub topic: Option<Topic>,
}

impl Error {
    pub fn refused(cause: impl Into<String>, hint: impl Into<Hint>) -> Self {
        Self {
            kind: ErrorKind::Refused,
            cause: cause.into(),
            hint: Some(hint.into()),
            topic: None,
        }
    }

    pub fn failed(cause: impl Into<String>) -> Self {
        Self {
            kind: ErrorKind::Failed,
            cause: cause.into(),
            hint: None,
            topic: None,
        }
    }

    pub fn interrupted() -> Self {
        Self {
            kind: ErrorKind::Interrupted,
            cause: "interrupted".into(),
            hint: None,
            topic: None,
        }
    }

    pub fn hint(self, hint: impl Into<Hint>) -> Self {
        Self {
            hint: Some(hint.into()),
            ..self
        }
    }

    pub fn about(self, topic: Topic) -> Self {
        Self {
            topic: Some(topic),
            ..self
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)?;
        self.hint.iter().try_for_each(|hint| write!(f, "\n{hint}"))
    }
}

impl std::error::Error for Error {}

/// Names the file that an I/O error is about.
pub trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> At<T> for std::io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|error| {
            Error::failed(format!("{}: {error}", path.display())).hint(
                "Check the path, its permissions and the free disk space, then repeat the command.",
            )
        })
    }
}
