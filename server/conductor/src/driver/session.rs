//! One command's hold on one issue: the lock, the log, the heartbeat and whoever is listening.

use std::sync::Arc;
use std::time::SystemTime;

use diablo_base::{Action, hint};
use diablo_core::history::event::{Event, Step, StepKind};
use diablo_core::history::progress;
use diablo_core::history::state::{InFlight, State};
use diablo_host::process::keeper::sweep_run;
use jiff::Timestamp;

use super::heartbeat::{Heartbeat, LONGEST_SILENCE};
use super::landing;
use crate::context::{Context, equip};
use crate::guards::Guards;
use crate::guards::instructions::Instructions;
use crate::remote::telegram::Notifier;
use crate::store::inbox::Inbox;
use crate::store::journal::Journal;
use crate::store::sources::Sources;
use crate::workspace::Workspace;
use crate::{Entry, Error, Live, Result};

/// News from a command at work.
#[derive(Debug, Clone)]
pub enum Update {
    Logged(Entry),
    Live(Live),
}

pub(crate) type Observer = Arc<dyn Fn(Update) + Send + Sync>;

/// The only way to the log.
pub(crate) struct Session {
    pub context: Context,
    pub notifier: Option<Notifier>,
    _heartbeat: Heartbeat,
    observer: Observer,
    journal: Journal,
}

impl Session {
    /// Takes the lock, and puts in order whatever a killed process left. `seen` is the log's time
    /// when the caller read it: what it decided from an older log is refused.
    pub async fn open(
        mut context: Context,
        observer: Observer,
        seen: Option<Timestamp>,
    ) -> Result<Self> {
        let id = &context.id;
        let journal = Journal::open(&context.project, id, &context.launcher.run_id).await?;
        if journal.state.updated != seen {
            let cause = format!("another command acted on {id} just now, so this one did nothing");
            return Err(Error::refused(
                cause,
                hint!(id, "See ", Action::Status, "."),
            ));
        }

        Sources(&context.project).record_source(id)?;
        equip(&mut context.launcher, &context.project, id.as_str())?;
        context.step.set_id(journal.state.steps.latest);
        let shown = observer.clone();
        let _heartbeat = Heartbeat::start(
            context.step.clone(),
            context.secrets.clone(),
            context.launcher.cancel.clone(),
            Some(context.paths.clone()),
            move |live| shown(Update::Live(live)),
        );
        let mut session = Self {
            context,
            notifier: None,
            _heartbeat,
            observer,
            journal,
        };

        if let Some(killed) = &session.state().steps.in_flight {
            session.undo_killed_step(killed).await?;
        }
        session.journal.close_abandoned()?;
        session.follow_renamed_target()?;
        landing::undo_broken_off(&session.context).await?;
        session.journal.write_views()?;
        session.record_warnings().map(|()| session)
    }

    async fn undo_killed_step(&self, killed: &InFlight) -> Result<()> {
        sweep_run(&killed.run_id);
        let worktree = Workspace::new(&self.context).existing_worktree(&self.branch_name());
        let Some((snapshot, worktree)) = killed.step.snapshot.as_ref().zip(worktree) else {
            return Ok(());
        };
        worktree.clear_stale_locks();
        Instructions {
            context: &self.context,
            worktree: &worktree,
        }
        .put_back()?;

        // Commands run elsewhere, so after a step with no agent every change here is a person's.
        if killed.step.role.is_none() && killed.step.kind != StepKind::Setup {
            return Ok(());
        }

        // What changed after the killed run's last heartbeat was due is a person's work.
        let last_beat = Live::last_beat(&self.context.paths.live()).unwrap_or_else(SystemTime::now);
        if worktree
            .is_touched_after(last_beat + 2 * LONGEST_SILENCE)
            .await?
        {
            return Ok(());
        }

        if let Some(patch) = Guards::new(&self.context, &worktree)
            .undo_since(snapshot, &[])
            .await?
        {
            let undone = "Changes since the interrupted step began were undone";
            self.context
                .step
                .warn(format!("{undone}, and saved as {patch}"));
        }
        Ok(())
    }

    /// A target that is gone gives way to the one that the config names.
    fn follow_renamed_target(&mut self) -> Result<()> {
        let named = self.context.config.integration.target_branch.clone();
        let Some((branch, target)) = self
            .state()
            .work
            .branch
            .as_ref()
            .zip(named)
            .filter(|(branch, named)| branch.target != *named)
        else {
            return Ok(());
        };

        let reader = self.context.project.reader()?;
        match reader.branch_tip(&branch.target).is_none() && reader.branch_tip(&target).is_some() {
            true => self.record(Event::Retargeted { target }),
            false => Ok(()),
        }
    }

    pub fn state(&self) -> &State {
        &self.journal.state
    }

    /// A branch keeps the name that it was cut with, whatever the config says later.
    pub fn branch_name(&self) -> String {
        match &self.state().work.branch {
            Some(branch) => branch.name.clone(),
            None => format!(
                "{}{}",
                self.context.config.integration.branch_prefix,
                self.context.project.qualified(&self.context.id)
            ),
        }
    }

    pub fn record(&mut self, event: Event) -> Result<()> {
        self.record_warnings()?;
        self.append(event)
    }

    pub fn warn(&mut self, text: String) -> Result<()> {
        self.record(Event::Warning { text })
    }

    /// Logs what the person has said since the last call, and returns it.
    pub fn take_messages(&mut self) -> Result<Vec<String>> {
        let (inbox, mut said) = (Inbox::of(&self.context.paths), Vec::new());
        for (id, text) in inbox.waiting() {
            if !self
                .state()
                .dialogue
                .steered
                .iter()
                .any(|(known, _)| *known == id)
            {
                said.push(text.clone());
                self.record(Event::Steered {
                    id: id.clone(),
                    text,
                })?;
            }
            inbox.remove(&id)?;
        }
        Ok(said)
    }

    /// Logs what the parts have warned of since the last event.
    pub fn record_warnings(&mut self) -> Result<()> {
        self.journal.restore_if_deleted()?;
        let refusal = self.notifier.as_mut().and_then(Notifier::take_warning);
        let mut warnings = self.context.step.take_warnings().into_iter().chain(refusal);
        warnings.try_for_each(|text| self.append(Event::Warning { text }))
    }

    pub(super) fn begin(&mut self, step: &Step) -> Result<()> {
        self.context.step.set_id(step.step);
        self.context
            .step
            .begin(step.step, step.label(), self.state().steps.usage);
        self.record(Event::StepStart(step.clone()))
    }

    fn append(&mut self, event: Event) -> Result<()> {
        let entry = self
            .journal
            .append(self.context.secrets.mask_inside(event)?)?;
        tracing::info!(event = entry.kind(), text = entry.text, "recorded");

        if let Some(notifier) = &self.notifier {
            notifier.progress(progress::message(&self.context.id, self.state()));
        }
        (self.observer)(Update::Logged(entry));
        Ok(())
    }
}
