//! Runs commands on edited code in the measuring checkout, within the budget for wrong versions.

use std::path::Path;
use std::time::Duration;

use diablo_base::Result;
use diablo_base::error::At;
use diablo_base::evidence::{CommandRun, Footprint};
use diablo_host::files;
use diablo_host::process::awake::Stopwatch;
use tempfile::TempDir;

use crate::lab::{Lab, Site};
use crate::runner::{Limits, Runner};

/// A command hangs once it takes this many times as long as it did on the right code.
const HANG_FACTOR: u32 = 5;
const SHORTEST_HANG: Duration = Duration::from_secs(10);

pub(super) struct Bench<'a> {
    pub lab: &'a Lab,
    pub site: &'a Site,
    /// Each command on the right code.
    pub clean: &'a [CommandRun],
    /// What must run before a command sees a change to the code.
    pub builders: &'a [String],
    pub started: Stopwatch,
    pub budget: Duration,
    /// A command that takes more is stopped, as one that hangs is.
    pub allowance: Footprint,
}

impl Bench<'_> {
    /// Does `work` while these files have these texts, or are gone. None if a link is in the way.
    pub async fn with_edits<T>(
        &self,
        edits: Vec<(&str, Option<String>)>,
        work: impl Future<Output = Result<T>>,
    ) -> Result<Option<T>> {
        let folder = self.site.checkout.folder();
        let paths: Vec<_> = edits.iter().map(|(path, _)| folder.join(path)).collect();
        if paths
            .iter()
            .any(|path| files::link_between(folder, path).is_some())
        {
            return Ok(None);
        }

        for (path, (_, text)) in paths.iter().zip(edits) {
            match text {
                Some(text) => files::replace_in_checkout(path, text)?,
                None => files::remove(path)?,
            }
            forget_bytecode(path)?;
        }
        let done = work.await;
        let restored = self
            .site
            .reset()
            .await
            .and_then(|()| paths.iter().try_for_each(|path| forget_bytecode(path)));
        done.and_then(|done| restored.map(|()| Some(done)))
    }

    /// Whether the code builds. None if the budget ran out.
    pub async fn build(&self) -> Result<Option<bool>> {
        for command in self.builders {
            match self.run_with(&self.site.runner, command).await? {
                None => return Ok(None),
                Some(run) if run.unbuilt => return Ok(Some(false)),
                Some(_) => {}
            }
        }
        Ok(Some(true))
    }

    pub fn clean_run(&self, command: &str) -> CommandRun {
        self.clean
            .iter()
            .find(|run| run.command == command)
            .cloned()
            .unwrap_or_default()
    }

    pub fn time_left(&self) -> Duration {
        self.budget.saturating_sub(self.started.elapsed())
    }

    pub fn hang(&self, command: &str) -> Duration {
        let clean = self.clean.iter().find(|run| run.command == command);
        clean.map_or(Duration::MAX, |run| {
            SHORTEST_HANG.max(Duration::from_millis(run.wall_ms) * HANG_FACTOR)
        })
    }

    /// None if the budget ended it, which is no hang.
    pub async fn run_with(&self, runner: &Runner, command: &str) -> Result<Option<CommandRun>> {
        self.run_for(runner, command, self.hang(command)).await
    }

    pub async fn run_for(
        &self,
        runner: &Runner,
        command: &str,
        hang: Duration,
    ) -> Result<Option<CommandRun>> {
        let left = self.time_left();
        if left.is_zero() {
            return Ok(None);
        }

        let limits = Limits {
            time: hang.min(left),
            footprint: Some(self.allowance),
        };
        let run = runner
            .run_within(command, self.site.checkout.folder(), limits)
            .await?;
        let is_out_of_budget =
            run.timed_out && hang > left && !run.footprint.exceeds(self.allowance);
        Ok((!is_out_of_budget).then_some(run))
    }

    pub fn forget_bytecode(&self, path: &str) -> Result<()> {
        let (folder, file) = (
            self.site.checkout.folder(),
            self.site.checkout.folder().join(path),
        );
        match files::link_between(folder, &file) {
            Some(_) => Ok(()),
            None => forget_bytecode(&file),
        }
    }

    pub fn new_folder(&self) -> Result<TempDir> {
        tempfile::Builder::new()
            .prefix("diablo-trial-")
            .tempdir()
            .at(&std::env::temp_dir())
    }
}

/// Python trusts bytecode whose source has the same size and the same time, to the second.
fn forget_bytecode(source: &Path) -> Result<()> {
    files::remove(&source.with_file_name("__pycache__"))
}
