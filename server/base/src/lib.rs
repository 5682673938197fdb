//! What every other crate speaks of: ids, safe text, errors, globs, secrets and stored evidence.

/// A regular expression that is compiled on first use.
#[macro_export]
macro_rules! pattern {
    ($source:literal) => {{
        static PATTERN: std::sync::LazyLock<$crate::Regex> =
            std::sync::LazyLock::new(|| $crate::Regex::new($source).expect("the pattern is valid"));
        &*PATTERN
    }};
}

pub mod action;
pub mod error;
pub mod evidence;
pub mod globs;
pub mod id;
pub mod secrets;
pub mod text;

pub use action::{Action, Hint};
pub use error::{Error, ErrorKind, Result};
pub use regex::Regex;

pub const CONFIG_FILE: &str = "diablo.config.json";
/// The folder of a worktree that holds its plan. Agents can write in it.
pub const PLANS: &str = ".plans";
/// The most that an issue, a plan or a config may have.
pub const MAX_FILE_BYTES: usize = 1024 * 1024;
