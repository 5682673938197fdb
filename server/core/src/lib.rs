//! The parts of Diablo that know no file, clock or process.
//!
//! This crate is internal and changes with every release. Only the documented items that
//! `diablo-conductor` re-exports are stable.

/// A regular expression that is compiled on first use.
#[macro_export]
macro_rules! pattern {
    ($source:literal) => {{
        static PATTERN: std::sync::LazyLock<$crate::Regex> =
            std::sync::LazyLock::new(|| $crate::Regex::new($source).expect("the pattern is valid"));
        &*PATTERN
    }};
}

pub mod config;
pub mod definitions;
pub mod documents;
pub mod error;
pub mod globs;
pub mod history;
pub mod id;
pub mod prompts;
pub mod proof;
pub mod secrets;
pub mod shell;
pub mod text;
pub mod wrong_versions;

pub use regex::Regex;

use config::roles::Role;
use config::tier::Tier;
use documents::issue::{Criterion, Issue};
use documents::verdict::Verdict;
use error::{Error, Result};
use id::{CriterionId, IssueId};
