//! One run, from its `run-open` to its `run-close`.

use std::time::Instant;

use diablo_core::config::Config;
use diablo_core::config::policy::Policy;
use diablo_core::history::event::{Event, RunCommand, RunOpen};
use diablo_core::history::next::Goal;
use diablo_host::git::checkout::Checkout;

use crate::commands::finished::merge_unasked;
use crate::commands::phone::{alert, serve_chat};
use crate::commands::warnings::Warnings;
use crate::driver::brief::Material;
use crate::driver::session::Session;
use crate::driver::{delivery, drive, freeze};
use crate::remote::telegram::Notifier;
use crate::remote::telegram::switchboard::{Address, Switchboard};
use crate::views::snapshot::Snapshots;
use crate::{Conductor, Entry, Error, IssueSnapshot, Outcome, Result, Role, Update};

use super::request::{Request, Start};

part! {
    /// Opens a run, and sees it to its end.
    pub(crate) Opening of Conductor
}

impl Opening<'_> {
    pub(super) async fn open_run(&self, request: Request) -> Result<Outcome> {
        let Request {
            command,
            snapshot,
            issue,
            config,
            tier,
            direct,
            models,
            answers,
            new_wording,
            allow_change,
            drop_cases,
            target,
            start,
        } = request;
        let (policy, state) = (Policy::of(tier, &config), &snapshot.state);
        let needs_plan = state.plan.frozen.is_none();
        let roles: &[Role] = match command {
            RunCommand::Verify => &[Role::Planner],
            _ if direct => &[Role::Worker, Role::Planner],
            _ if needs_plan => &Role::ALL,
            _ => &Role::ALL[1..],
        };
        self.require_settled_worktree(&snapshot, &config).await?;
        let material = Material::gather(&self.project, &config, issue.clone())?;
        let named = config.integration.target_branch.clone();
        let mut config = config;
        let remembered = state.runs.target.clone().filter(|name| {
            self.project
                .reader()
                .is_ok_and(|reader| reader.branch_tip(name).is_some())
        });
        config.integration.target_branch = target.clone().or(remembered).or(named.clone());
        let agents = self.agents(&config, roles).await?;
        let warnings = if command == RunCommand::Run {
            let mut warnings = Warnings(self).warnings(&snapshot, &config, &issue).await;
            warnings.extend(Warnings(self).about_the_start(
                &snapshot,
                named.filter(|_| target.is_none()),
                start == Start::CurrentBranch,
            ));
            warnings
        } else {
            Vec::new()
        };

        let mut session = self.session(&snapshot, config).await?;
        let started = Instant::now();
        if let Some(frozen) = state.plan.frozen.as_ref().filter(|_| new_wording) {
            freeze(&mut session, &frozen.text, &issue, frozen.approved)?;
        } else if state.plan.draft().is_some() {
            // The Architect never wrote it.
            session.record(Event::PlanDiscarded)?;
        }

        let (board, complaint) = Switchboard::open(&self.project)
            .map_or_else(|error| (None, Some(error.cause)), |found| (found, None));
        let address = Address {
            root: self.project.root().to_owned(),
            issue: snapshot.id.clone(),
        };
        session.notifier = board.clone().map(|board| Notifier::start(board, address));
        let config = session.context.config.for_log();
        let here = match self.project.reader()?.commit("HEAD") {
            Some(tip) if start == Start::WorkingTree && state.work.branch.is_none() => {
                Some(delivery::working_tree(&session.context, &tip).await?)
            }
            _ => None,
        };
        session.record(Event::RunOpen(RunOpen {
            command,
            tier,
            direct,
            allow_change,
            drop_cases,
            target: target.clone(),
            here,
            is_wish: start != Start::Usual,
            confined: session.context.config.sandbox.is_on(),
            models,
            config,
        }))?;
        let is_another = |target: &String| {
            state
                .work
                .branch
                .as_ref()
                .is_some_and(|branch| branch.target != *target)
        };
        let retargeted = target
            .filter(is_another)
            .map(|target| Event::Retargeted { target });
        retargeted
            .into_iter()
            .chain(answers)
            .try_for_each(|event| session.record(event))?;
        warnings
            .into_iter()
            .chain(complaint)
            .try_for_each(|text| session.warn(text))?;

        let step = session.context.step.clone();
        let chat = async {
            if let Some(board) = &board {
                serve_chat(board, |text| step.warn(text)).await;
            }
            std::future::pending().await
        };
        let mut outcome = tokio::select! {
            outcome = drive(&mut session, Goal::Build(policy), material, agents) => outcome,
            outcome = chat => outcome,
        };
        if matches!(outcome, Ok(Outcome::Done))
            && (session.context.config.integration.auto_merge
                || session.state().runs.here.is_some())
        {
            outcome = merge_unasked(&mut session, &issue).await;
        }
        let is_done = matches!(outcome, Ok(Outcome::Done));
        let told = if is_done {
            warn_of_late_words(&mut session)
        } else {
            Ok(())
        };
        let closed = close_run(&mut session, started).and(told);
        let (notifier, id) = (session.notifier.take(), session.context.id.clone());
        drop(session);
        if let Some(notifier) = notifier {
            let view = Snapshots(&self.project)
                .snapshot(&id)
                .map(|snapshot| snapshot.view(&issue));
            let gate = view
                .as_ref()
                .ok()
                .and_then(|view| Some(view.gate.as_ref()?.id.clone()));
            let words = outcome
                .clone()
                .and(view)
                .map_or_else(|error| format!("{id}: {error}"), |view| alert(&view));
            if let Some(text) = notifier.finish(words, gate).await {
                // The lock is given up by now, so this is shown and not logged.
                (self.observer)(Update::Logged(Entry::warning(text)));
            }
        }
        outcome.and_then(|outcome| closed.map(|()| outcome))
    }

    /// A run commits what it finds in the worktree, and must not take half of a person's merge.
    pub async fn require_settled_worktree(
        &self,
        snapshot: &IssueSnapshot,
        config: &Config,
    ) -> Result<()> {
        let paths = self.project.paths(&snapshot.id);
        let worktree = Checkout::open(&self.launcher(config), paths.worktree(), None);
        let Some(worktree) = worktree.filter(|_| snapshot.state.work.is_in_a_persons_hands())
        else {
            return Ok(());
        };
        match worktree.unfinished_operation().await? {
            Some(what) => Err(Error::refused(
                format!("{} has {what}", self.project.display(paths.worktree())),
                "Finish or abort that with git there, then repeat this command.",
            )),
            None => Ok(()),
        }
    }
}

/// The person would take their words for built.
fn warn_of_late_words(session: &mut Session) -> Result<()> {
    session.take_messages()?;
    let missed = session.state().dialogue.missed_by_worker.clone();
    let id = session.context.id.clone();
    missed.iter().try_for_each(|words| {
        session.warn(format!(
            "“{}” came after the last Worker, so none saw it. `diablo run {id} --note` \
         asks for changes",
            diablo_base::text::headline(words, 120)
        ))
    })
}

fn close_run(session: &mut Session, started: Instant) -> Result<()> {
    let (commits, retries) = session
        .state()
        .runs
        .open
        .as_ref()
        .map_or((0, 0), |run| (run.commits, run.retries));
    session.record(Event::RunClose {
        status: session.state().closing_status(),
        wall_ms: started.elapsed().as_millis() as u64,
        commits,
        retries,
    })
}
