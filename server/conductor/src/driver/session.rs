//! One command's hold on one issue: the lock, the log, the heartbeat and whoever is listening.

use std::fs;
use std::path::PathBuf;
use std::time::SystemTime;

use super::pulse::{LONGEST_SILENCE, Pulse};
use crate::commands::Observer;
use crate::config::Config;
use crate::error::At;
use crate::git::Git;
use crate::git::checkout::Checkout;
use crate::history::event::{Event, Step};
use crate::history::state::State;
use crate::process::Launcher;
use crate::process::keeper::sweep_run;
use crate::process::shell;
use crate::proof::measurement::CommandRun;
use crate::remote::telegram::Notifier;
use crate::store::journal::Journal;
use crate::store::lock::Lock;
use crate::{Conductor, IssueId, Paths, Project, Result, Update};

pub(crate) struct Session {
    pub project: Project,
    pub id: IssueId,
    pub paths: Paths,
    pub config: Config,
    pub launcher: Launcher,
    pub notifier: Option<Notifier>,
    pub(super) pulse: Pulse,
    observer: Observer,
    journal: Journal,
}

impl Session {
    /// Takes the lock, and puts in order whatever a killed process left. `seen` is the log's time when the caller read it.
    pub async fn open(
        conductor: &Conductor,
        id: &IssueId,
        config: Config,
        seen: Option<jiff::Timestamp>,
    ) -> Result<Self> {
        let (project, launcher) = (conductor.project().clone(), conductor.launcher(&config));
        let journal = Journal::open(&project, id, &launcher.run_id).await?;
        if journal.state.updated != seen {
            let cause = format!("another command acted on {id} just now, so this one did nothing");
            return Err(crate::Error::refused(cause, format!("See `diablo status {id}`.")));
        }
        let (paths, observer) = (project.paths(id), conductor.observer());
        let pulse = Pulse::start(&paths, launcher.cancel.clone(), observer.clone());
        let mut session =
            Self { project, id: id.clone(), paths, config, launcher, notifier: None, pulse, observer, journal };
        session.recover().await?;
        Ok(session)
    }

    async fn recover(&mut self) -> Result<()> {
        let (killed, step) = (self.state().stepped_by.clone(), self.state().in_flight.clone());
        let mut saved = None;
        if let Some((step, _)) = step {
            sweep_run(&killed);
            if let Some((snapshot, worktree)) = step.snapshot.as_ref().zip(self.existing_worktree()) {
                worktree.clear_stale_locks();
                // What changed after the killed run's last heartbeat was due is a person's work, not the agent's.
                let last_beat = crate::Live::last_beat(&self.paths.live()).unwrap_or_else(SystemTime::now);
                if step.role.is_none() || !worktree.is_touched_after(last_beat + 2 * LONGEST_SILENCE).await? {
                    saved = self.undo(&worktree, snapshot, &[]).await?;
                }
            }
        }
        self.journal.close_abandoned(&killed)?;
        self.journal.write_views()?;
        saved.map_or(Ok(()), |patch| {
            self.warn(format!("Changes since the interrupted step began were undone, and saved as {patch}"))
        })
    }

    pub fn state(&self) -> &State {
        &self.journal.state
    }

    pub(super) fn plan(&self) -> crate::Plan {
        crate::Plan::parse("plan", self.state().frozen.as_ref().map_or("", |frozen| &frozen.text), &[])
    }

    pub fn record(&mut self, event: Event) -> Result<()> {
        let entry = self.journal.append(event)?;
        if let Some(notifier) = &self.notifier {
            notifier.progress(crate::views::progress::message(&self.id, self.state()));
        }
        (self.observer)(Update::Logged(entry));
        Ok(())
    }

    pub fn warn(&mut self, text: String) -> Result<()> {
        self.record(Event::Warning { text })
    }

    pub(super) fn begin(&mut self, step: &Step) -> Result<()> {
        self.pulse.begin(step.step, step.label(), self.state().usage);
        self.record(Event::StepStart(step.clone()))
    }

    /// A file in the folder of the latest step.
    pub(super) fn step_file(&self, name: &str) -> Result<PathBuf> {
        let folder = self.paths.step(self.state().steps);
        fs::create_dir_all(&folder).at(&folder).map(|()| folder.join(name))
    }

    /// Git in the user's checkout.
    pub fn git(&self) -> Git {
        Git::new(&self.launcher, self.project.root())
    }

    pub fn existing_worktree(&self) -> Option<Checkout> {
        Checkout::open(&self.launcher, self.paths.worktree(), Some(&self.branch_name()))
    }

    pub fn branch_name(&self) -> String {
        let fresh = || format!("{}{}", self.config.integration.branch_prefix, self.id);
        self.state().branch.as_ref().map_or_else(fresh, |branch| branch.name.clone())
    }

    /// Waits for a lock that all of the repository's runs share.
    pub(super) async fn take_turn(&self, name: &str) -> Result<Lock> {
        Lock::wait(&self.project.state_folder().join(format!(".{name}.lock")), &self.launcher.cancel).await
    }

    pub(super) async fn shell(&self, command: &str, checkout: &Checkout) -> Result<CommandRun> {
        self.pulse.doing(command);
        let progress = |line: &str| self.pulse.doing(&format!("{command}: {line}"));
        shell::run(&self.launcher, command, checkout.folder(), &self.step_file("output.log")?, &progress).await
    }
}
