//! The one writer of an issue's log. Having a `Journal` means holding the issue's lock.

use std::fs::{self, File};
use std::io::{Read, Seek, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use diablo_base::error::At;
use diablo_base::{Action, hint};
use diablo_core::history::event::{Event, Record, Status, StepEnd, StepOutcome, VERSION};
use diablo_core::history::narrate::Entry;
use diablo_core::history::progress::Progress;
use diablo_core::history::state::{InFlight, State};
use diablo_host::files;
use diablo_host::lock::Lock;
use jiff::Timestamp;
use serde_json::json;

use super::live::Live;
use super::log::Follower;
use super::project::Paths;
use crate::{Error, IssueId, Project, Result};

/// Unique on this machine, and sorted by time.
pub(crate) fn new_id() -> String {
    format!(
        "{}-{}",
        Timestamp::now()
            .strftime("%Y%m%dT%H%M%S%.6f")
            .to_string()
            .replace('.', ""),
        std::process::id()
    )
}

pub(crate) fn already_running(id: &IssueId) -> Error {
    Error::refused(
        format!("{id} is already running"),
        hint!(
            id,
            "Follow it with ",
            Action::Watch,
            ", or stop it with ",
            Action::Cancel,
            "."
        ),
    )
}

/// The log open for appending, with the state that its records fold to.
pub(crate) struct Journal {
    pub state: State,
    run_id: String,
    paths: Paths,
    file: File,
    progress: Progress,
    written_status: Option<Status>,
    marker: PathBuf,
    _lock: Lock,
}

impl Journal {
    /// Takes the lock, replays the log, and cuts off a torn last line.
    pub async fn open(project: &Project, id: &IssueId, run_id: &str) -> Result<Self> {
        let paths = project.paths(id);
        files::create_ignored_folder(&project.state_folder())?;
        for folder in [paths.state(), &project.activity_folder()] {
            fs::create_dir_all(folder).at(folder)?;
        }

        let lock = Lock::take(&paths.lock())
            .await?
            .ok_or_else(|| already_running(id))?;

        let (mut follower, mut progress) = (Follower::new(&paths.log()), Progress::new(id));
        follower.advance(|before, record| progress.note(&Entry::of(before, record)))?;

        let file = File::options()
            .create(true)
            .read(true)
            .append(true)
            .open(paths.log())
            .at(&paths.log())?;
        file.set_len(follower.length).at(&paths.log())?;

        files::remove(&paths.cancel_request())?;
        let marker = project.activity_folder().join(id.as_str());
        files::replace(&marker, "")?;

        let (state, run_id) = (follower.state, run_id.to_owned());
        Ok(Self {
            state,
            run_id,
            paths,
            file,
            progress,
            written_status: None,
            marker,
            _lock: lock,
        })
    }

    pub fn append(&mut self, event: Event) -> Result<Entry> {
        self.append_as(self.run_id.clone(), event)
    }

    /// The state moves only once the line is written. A step that cost something is synced to disk.
    fn append_as(&mut self, run_id: String, event: Event) -> Result<Entry> {
        let (record, log) = (
            Record {
                v: VERSION,
                ts: Timestamp::now(),
                run_id,
                event,
            },
            self.paths.log(),
        );

        self.restore_if_deleted()?;
        let entry = Entry::of(&self.state, &record);
        let length = self.file.metadata().at(&log)?.len();
        diablo_host::process::crash::crash_point();
        // Half a line, left by a full disk, would be damage once another followed it.
        self.file
            .write_all(format!("{}\n", entry.event).as_bytes())
            .inspect_err(|_| drop(self.file.set_len(length)))
            .at(&log)?;

        if matches!(
            &record.event,
            Event::StepEnd(StepEnd { usage, .. }) if *usage != crate::Usage::default()
        ) {
            self.file.sync_data().at(&log)?;
        }
        diablo_host::process::crash::crash_point();

        self.state.apply(&record);
        self.progress.note(&entry);
        self.write_views()?;
        Ok(entry)
    }

    /// `git clean -fdx` takes the log and the lock from under a run, which still has the log open.
    pub fn restore_if_deleted(&mut self) -> Result<()> {
        let (log, folder) = (self.paths.log(), self.paths.state());
        if self.file.metadata().at(&log)?.nlink() > 0 {
            return Ok(());
        }

        let lost = || {
            Error::failed(format!(
                "{} was deleted during the run, and another command has begun it anew",
                log.display()
            ))
        };
        fs::create_dir_all(folder).at(folder)?;
        if log.exists() {
            return Err(lost());
        } else if !self.paths.lock().exists() {
            self._lock = Lock::try_take(&self.paths.lock())?.ok_or_else(lost)?;
        }
        for above in [folder, self.paths.worktree()]
            .into_iter()
            .filter_map(Path::parent)
        {
            files::create_ignored_folder(above)?;
        }

        let mut lines = Vec::new();
        self.file
            .rewind()
            .and_then(|()| self.file.read_to_end(&mut lines))
            .at(&log)?;
        files::replace(&log, lines)?;
        files::replace(&self.marker, "")?;
        self.file = File::options()
            .read(true)
            .append(true)
            .open(&log)
            .at(&log)?;
        self.written_status = None;

        let text = "Something deleted .diablo during the run. The log is restored; earlier transcripts are gone";
        self.append(Event::Warning { text: text.into() }).map(drop)
    }

    /// During a run, the status file is rewritten only when the status changes.
    pub fn write_views(&mut self) -> Result<()> {
        let Some(updated) = self.state.updated else {
            return Ok(());
        };

        let status = self.state.status();
        if self.written_status != Some(status) || self.state.runs.open.is_none() {
            files::replace(
                &self.paths.status_file(),
                format!("{:#}\n", json!({"status": status, "updatedAt": updated})),
            )?;
            self.written_status = Some(status);
        }

        if self.paths.progress().with_file_name(".gitignore").exists() {
            // Only a view: a run goes on without it.
            let _ = files::replace_in_checkout(
                &self.paths.progress(),
                self.progress.render(&self.state),
            );
        }
        Ok(())
    }

    /// Ends the step and the run that a killed process left open,
    /// with what its heartbeat had counted.
    pub fn close_abandoned(&mut self) -> Result<()> {
        let beat = Live::last_beat(&self.paths.live());
        let last_sign = self
            .state
            .updated
            .max(beat.and_then(|time| Timestamp::try_from(time).ok()))
            .unwrap_or_default();
        let since = |start: Timestamp| last_sign.duration_since(start).as_millis().max(0) as u64;

        if let Some(InFlight {
            step,
            started,
            run_id,
            ..
        }) = self.state.steps.in_flight.clone()
        {
            let usage = Live::read(&self.paths.live())
                .filter(|live| live.step == step.step)
                .unwrap_or_default()
                .step_usage;
            let end = Event::StepEnd(StepEnd {
                step: step.step,
                wall_ms: since(started),
                waited_ms: 0,
                usage,
                outcome: StepOutcome::Stopped,
                caveats: Vec::new(),
            });
            self.append_as(run_id, end)?;
        }

        if let Some(run) = self.state.runs.open.clone() {
            let (status, wall_ms) = (self.state.closing_status(), since(run.opened));
            self.append_as(
                run.id,
                Event::RunClose {
                    status,
                    wall_ms,
                    commits: run.commits,
                    retries: run.retries,
                },
            )?;
        }

        Ok(())
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        if self.state.steps.in_flight.is_none() {
            let _ = fs::remove_file(self.paths.live());
        }
        let _ = fs::remove_file(&self.marker);
    }
}
