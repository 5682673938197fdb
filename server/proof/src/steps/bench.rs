//! Runs commands on edited code in the measuring checkout, within the budget for wrong versions.

use std::fs::File;
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use diablo_base::Result;
use diablo_base::error::At;
use diablo_base::evidence::{CommandRun, Footprint};
use diablo_host::files;
use diablo_host::process::awake::Stopwatch;
use tempfile::TempDir;

use crate::lab::{Lab, Site};
use crate::runner::{Limits, Runner};
use crate::subject::Subject;

/// A command hangs once it takes this many times as long as it did on the right code.
const HANG_FACTOR: u32 = 5;
const SHORTEST_HANG: Duration = Duration::from_secs(10);

pub(super) struct Bench<'a> {
    pub lab: &'a Lab,
    pub subject: &'a Subject,
    pub site: &'a Site,
    /// Each command on the right code.
    pub clean: &'a [CommandRun],
    /// What must run before a command sees a change to the code.
    pub builders: &'a [String],
    pub started: Stopwatch,
    pub budget: Duration,
    /// A command that takes more is stopped, as one that hangs is.
    pub allowance: Footprint,
    /// When the same edits were first made, if no other code has been built since.
    pub same_since: Mutex<Option<SystemTime>>,
}

impl Bench<'_> {
    /// Does `work` while these files have these texts, or are gone. None if a link is in the way.
    pub async fn with_edits<T>(
        &self,
        edits: Vec<(&str, Option<String>)>,
        work: impl Future<Output = Result<T>>,
    ) -> Result<Option<T>> {
        self.forget_build();
        self.with_edits_as_of(SystemTime::now(), edits, work).await
    }

    /// For the edits of the last call. The files keep their time, so that they are not built again.
    pub async fn with_same_edits<T>(
        &self,
        edits: Vec<(&str, Option<String>)>,
        work: impl Future<Output = Result<T>>,
    ) -> Result<Option<T>> {
        let time = *self
            .same_since
            .lock()
            .unwrap()
            .get_or_insert_with(SystemTime::now);
        self.with_edits_as_of(time, edits, work).await
    }

    pub fn forget_build(&self) {
        *self.same_since.lock().unwrap() = None;
    }

    async fn with_edits_as_of<T>(
        &self,
        time: SystemTime,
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
                Some(text) => {
                    files::replace_in_checkout(path, text)?;
                    File::open(path)
                        .and_then(|file| file.set_modified(time))
                        .at(path)?;
                }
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

    /// Whether the tests went as they did on the right code.
    pub fn is_as_clean(&self, run: &CommandRun) -> bool {
        run.tests == self.clean_run(&run.command).tests && self.has_only_passed(run)
    }

    /// A linter that follows the tests may well dislike what was put into the code.
    pub fn has_only_passed(&self, run: &CommandRun) -> bool {
        let has_runner = self.clean_run(&run.command).tests > Some(0);
        run.passed() || (has_runner && !run.has_failure && !run.timed_out && !run.unbuilt)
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
