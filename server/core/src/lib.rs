//! Diablo's documents, config, history and prompts. It knows no file, clock or process.

#[macro_use]
extern crate diablo_base;

pub mod checks;
pub mod config;
pub mod documents;
pub mod history;
pub mod prompts;
pub mod protected;
pub mod stored;

use diablo_base::id::{CriterionId, IssueId};
use diablo_base::{Error, Result};

use config::roles::Role;
use config::tier::Tier;
use documents::issue::{Criterion, Issue};
use documents::verdict::Verdict;
