//! Results that proofs share, each kept under all that it depends on.

pub(crate) mod collected;
mod machine;

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use diablo_base::Result;
use diablo_base::id::CommitId;
use diablo_base::text::fingerprint;
use diablo_host::files;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::context::Context;

const FOLDER: &str = ".results";
/// A test may depend on the date or on a service, which no key holds.
const LIFE: Duration = Duration::from_secs(24 * 3600);
const MOST_KEPT: usize = 200;

/// The place of one result.
pub struct Memory(PathBuf);

impl Memory {
    /// `question` holds what is asked, and of which commits. The config, the environment and the
    /// tools are added here, as they are now. `commands` are those that the settings lack.
    pub fn of(context: &Context, question: &str, commit: &CommitId, commands: &[&str]) -> Self {
        let (settings, configured) = (&context.settings, &context.launcher.environment.configured);
        let machine = machine::stamp(context, commit, commands);
        let limit = context.launcher.time_limit;
        Self::anywhere(
            context,
            &format!("{question} {settings:?} {configured:?} {limit:?} {machine}"),
        )
    }

    /// For an answer that depends on the question alone.
    pub fn anywhere(context: &Context, question: &str) -> Self {
        Self(
            context
                .places
                .memory
                .join(FOLDER)
                .join(format!("{}.json", fingerprint(question))),
        )
    }

    pub fn recall<T: DeserializeOwned>(&self) -> Option<T> {
        let age = self.0.metadata().ok()?.modified().ok()?.elapsed().ok()?;
        serde_json::from_slice(&fs::read(&self.0).ok()?)
            .ok()
            .filter(|_| age < LIFE)
    }

    pub fn keep(&self, result: &impl Serialize) -> Result<()> {
        let entries = self
            .0
            .parent()
            .into_iter()
            .flat_map(fs::read_dir)
            .flatten()
            .flatten();
        let mut kept: Vec<_> = entries
            .filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.path())))
            .collect();
        kept.sort();
        for (_, path) in kept.iter().rev().skip(MOST_KEPT) {
            let _ = fs::remove_file(path);
        }
        files::replace(&self.0, serde_json::json!(result).to_string())
    }

    pub fn forget_all(context: &Context) -> Result<()> {
        files::remove(&context.places.memory.join(FOLDER))
    }
}
