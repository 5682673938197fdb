//! `run`, `approve` and `verify`: the commands that open a run.

use std::collections::BTreeMap;
use std::time::Instant;

use diablo_base::action::Part;
use diablo_base::{Action, Hint, hint};
use diablo_core::config::Config;
use diablo_core::config::policy::{self, Policy};
use diablo_core::history::event::{Event, RunCommand, RunOpen};
use diablo_core::history::next::Goal;
use diablo_core::history::state::{Failure, Landing, Phase, State};
use diablo_host::git::checkout::Checkout;

use super::checked_message;
use super::finished::merge_unasked;
use super::phone::{alert, serve_chat};
use crate::commands::warnings::Warnings;
use crate::driver::brief::Material;
use crate::driver::session::Session;
use crate::driver::{delivery, drive, freeze};
use crate::judge::cases;
use crate::remote::telegram::Notifier;
use crate::remote::telegram::switchboard::{Address, Switchboard};
use crate::store::comments::Comments;
use crate::store::inbox::Inbox;
use crate::store::issues::Issues;
use crate::views::snapshot::Snapshots;
use crate::{
    Conductor, Entry, Error, Issue, IssueId, IssueSnapshot, Outcome, Result, Role, Tier, Update,
};

#[derive(Debug, Clone, Default)]
pub struct RunOptions {
    pub tier: Option<Tier>,
    /// `quick` with no Architect and no stage Verifier.
    pub direct: bool,
    pub models: BTreeMap<Role, String>,
    /// Keeps the frozen plan for the criteria as they read now.
    pub new_wording: bool,
    /// Patterns for the old tests that the work may break.
    pub allow_change: Vec<String>,
    /// The numbers of counter-examples that the person holds to be wrong.
    pub drop_cases: Vec<u32>,
    /// Words for the Worker.
    pub note: Option<String>,
    /// The branch to start from and land on. It is remembered.
    pub target: Option<String>,
    pub start: Start,
    /// In US dollars, where that is under `limits.maxCostUsd`.
    pub max_cost: Option<f64>,
}

/// Where an issue with no branch and no `target` starts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Start {
    /// As the config says.
    #[default]
    Usual,
    /// The branch that the person is on, as `do` has it.
    CurrentBranch,
    /// The same with its uncommitted work.
    WorkingTree,
}

/// A run that has passed the checks that need no process.
struct Request {
    command: RunCommand,
    snapshot: IssueSnapshot,
    issue: Issue,
    config: Config,
    tier: Tier,
    direct: bool,
    new_wording: bool,
    allow_change: Vec<String>,
    drop_cases: Vec<u32>,
    target: Option<String>,
    start: Start,
    models: BTreeMap<Role, String>,
    /// What the person said, to be recorded as the run opens.
    answers: Vec<Event>,
}

part! {
    /// Opens runs.
    pub Runs of Conductor
}

impl Runs<'_> {
    /// Starts the issue, or goes on from its log.
    pub async fn run(&self, id: &IssueId, options: &RunOptions) -> Result<Outcome> {
        let mut request = self.request(RunCommand::Run, id, options).await?;
        let Request {
            snapshot,
            issue,
            config,
            ..
        } = &request;
        let state = &snapshot.state;
        let note = options.note.as_deref().map(checked_message).transpose()?;
        let paths = self.project.paths(id);
        let comments = super::review::sending(&Comments::of(&paths).standing(state)?)
            .filter(|_| !snapshot.merged);
        let answers: Vec<_> = note
            .map(|text| Event::Note { text })
            .into_iter()
            .chain(comments)
            .collect();
        let has_words =
            !answers.is_empty() || (!snapshot.merged && !Inbox::of(&paths).waiting().is_empty());

        let view = snapshot.view(issue);
        if snapshot.merged && (has_words || !view.unproven().is_empty()) {
            return Err(super::merged_already(id));
        } else if state.lifecycle.done().is_some()
            && !has_words
            && !snapshot.has_draft()
            && view.unproven().is_empty()
        {
            // A crash may have come between the done gate and the end of the run.
            let is_owed = !snapshot.merged
                && state.lifecycle.landing() == Some(&Landing::Untried)
                && (config.integration.auto_merge || state.runs.here.is_some());
            let is_retargeted = state
                .work
                .branch
                .iter()
                .zip(&options.target)
                .any(|(branch, target)| branch.target != *target);
            if (is_retargeted || !options.drop_cases.is_empty()) && !snapshot.merged {
                request.command = RunCommand::Verify;
                return self.open_run(request).await;
            }
            let is_untidy = snapshot.merged && state.lifecycle.merged().is_none();
            if state.runs.open.is_some()
                || is_owed
                || is_untidy
                || self.project.landing_mark().exists()
            {
                let mut session = self.session(snapshot, config.clone()).await?;
                if is_owed {
                    return merge_unasked(&mut session, issue).await;
                } else if snapshot.merged {
                    session.context.lab().remove().await?;
                }
            }
            return Ok(Outcome::Done);
        }
        request.admit().map_err(|error| match error.hint.clone() {
            Some(hint)
                if options.tier == Some(Tier::Strict)
                    && hint.actions().all(|one| one != Action::RunStrict) =>
            {
                let then = hint!(id, " Then ", Action::RunStrict, ".");
                error.hint(Hint::about(id, [hint.parts, then.parts].concat()))
            }
            _ => error,
        })?;
        if state.lifecycle.done().is_some() && !has_words {
            return Err(Error::refused(
                format!(
                    "{id} was done, and its proof of {} is stale",
                    view.unproven()
                ),
                hint!(id, "Use ", Action::Verify, "."),
            ));
        } else if state.attempt.phase == Phase::Failed(Failure::Plan) && !has_words {
            let hint = hint!(
                id,
                "Amend it with ",
                Action::Plan,
                ", or tell the Worker how to go on with ",
                Action::Answer,
                "."
            );
            return Err(Error::refused(
                "the last run halted because the plan is at fault",
                hint,
            ));
        } else if state.gate().is_some()
            && !has_words
            && Policy::of(request.tier, config).gate
            && state.runs.open.is_none()
        {
            return Ok(Outcome::Waiting);
        }
        request.answers = answers;
        self.open_run(request).await
    }

    /// Approves the waiting gate and goes on. `gate` is its id, when the person was shown one.
    pub async fn approve(&self, id: &IssueId, gate: Option<&str>) -> Result<Outcome> {
        let mut request = self
            .request(RunCommand::Approve, id, &RunOptions::default())
            .await?;
        let gate = super::answers::waiting_gate(&request.snapshot, gate)?;
        request.admit()?;
        request.answers.push(Event::GateAnswer {
            gate,
            approved: true,
            note: None,
        });
        self.open_run(request).await
    }

    /// Repeats final verification alone, against the criteria as they are now.
    pub async fn verify(&self, id: &IssueId) -> Result<Outcome> {
        let request = self
            .request(RunCommand::Verify, id, &RunOptions::default())
            .await?;
        let state = &request.snapshot.state;
        if request.snapshot.merged {
            return Err(Error::refused(
                format!("{id} is merged already"),
                hint!(id, Action::Status, " shows its proof."),
            ));
        } else if !state.is_built() {
            return Err(Error::refused(
                format!("{id} has stages that have not passed"),
                hint!(id, "Use ", Action::Run, "."),
            ));
        }
        request.admit()?;
        self.open_run(request).await
    }

    async fn request(
        &self,
        command: RunCommand,
        id: &IssueId,
        options: &RunOptions,
    ) -> Result<Request> {
        let (mut config, issue) = (self.config()?, Issues(&self.project).sound_issue(id)?);
        let snapshot = self.idle(id).await?;
        let state = &snapshot.state;
        cases::require_known(&options.drop_cases, &state.evidence.counterexamples)?;
        let unfinished = state.lifecycle.done().is_none();
        let (tier, direct) = ceremony(id, command, options, state, &config)?;
        let mut models = state
            .runs
            .settings
            .as_ref()
            .filter(|_| unfinished)
            .map(|last| last.models.clone())
            .unwrap_or_default();
        models.extend(options.models.clone());
        config.workflow.tier = tier;
        config.resolve_roles(&models);
        let limit = &mut config.limits.max_cost_usd;
        *limit = limit
            .iter()
            .copied()
            .chain(options.max_cost)
            .reduce(f64::min);
        Ok(Request {
            new_wording: options.new_wording && snapshot.criteria_changed(&issue),
            allow_change: options.allow_change.clone(),
            drop_cases: options.drop_cases.clone(),
            target: self.target_for(&snapshot, options)?,
            start: options.start,
            command,
            snapshot,
            issue,
            config,
            tier,
            direct,
            models,
            answers: Vec::new(),
        })
    }

    fn target_for(&self, snapshot: &IssueSnapshot, options: &RunOptions) -> Result<Option<String>> {
        let (reader, state) = (self.project.reader()?, &snapshot.state);
        match &options.target {
            _ if options.start == Start::WorkingTree
                && state.work.branch.is_some()
                && state.runs.here.is_none() =>
            {
                Err(Error::refused(
                    format!(
                        "{} has started already, without your uncommitted work",
                        snapshot.id
                    ),
                    "Leave out --here, or give another --name.",
                ))
            }
            Some(name) if reader.branch_tip(name).is_none() => Err(Error::refused(
                format!("there is no branch `{name}` with a commit"),
                format!("Give --target a local branch. `git branch {name}` makes it."),
            )),
            None if options.start != Start::Usual && state.work.branch.is_none() => Ok(reader
                .current_branch()
                .filter(|name| reader.branch_tip(name).is_some())),
            chosen => Ok(chosen.clone()),
        }
    }

    async fn open_run(&self, request: Request) -> Result<Outcome> {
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
    pub(super) async fn require_settled_worktree(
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

impl Request {
    /// The plan must be the one that was agreed, for the criteria that it was agreed for.
    fn admit(&self) -> Result<()> {
        let (snapshot, id) = (&self.snapshot, &self.snapshot.id);
        let approved = snapshot
            .state
            .plan
            .frozen
            .as_ref()
            .is_some_and(|plan| plan.approved);
        let judges_as_they_are = self.command == RunCommand::Verify
            || (self.command == RunCommand::Approve && snapshot.state.runs.verify_only());
        if snapshot.has_draft() {
            let hint = hint!(
                id,
                "Go on with ",
                Action::Plan,
                ". ",
                Action::ApprovePlan,
                " accepts things as they stand, and ",
                Action::DiscardDraft,
                " drops the draft."
            );
            return Err(Error::refused(
                format!("{id} has a draft plan that is not approved"),
                hint,
            ));
        } else if snapshot.plan_is_edited() {
            return Err(Error::refused(
                match snapshot.state.steps.in_flight {
                    Some(_) => {
                        "the plan was edited after it was frozen, perhaps by the agent that was interrupted"
                    }
                    None => "the plan was edited after it was frozen",
                },
                hint!(
                    id,
                    Action::ApprovePlan,
                    " accepts things as they stand, and ",
                    Action::DiscardDraft,
                    " undoes the edit."
                ),
            ));
        } else if snapshot.criteria_changed(&self.issue) && !judges_as_they_are && !self.new_wording
        {
            let hint = hint!(
                id,
                Action::ApprovePlan,
                " accepts things as they stand, and ",
                Action::Plan,
                " has the Architect amend the plan."
            );
            return Err(Error::refused(
                "the acceptance criteria changed after the plan was frozen",
                hint,
            ));
        }
        policy::admit(self.tier, &self.config, id, approved)
    }
}

/// The tier, and whether the run is direct. An unfinished run keeps both, and `strict` is never
/// left unless a flag says so.
fn ceremony(
    id: &IssueId,
    command: RunCommand,
    options: &RunOptions,
    state: &State,
    config: &Config,
) -> Result<(Tier, bool)> {
    let goes_on = state.lifecycle.done().is_none() || command != RunCommand::Run;
    let kept = state
        .runs
        .tier()
        .filter(|tier| goes_on || *tier == Tier::Strict);
    let tier = options.tier.or(kept).unwrap_or(config.workflow.tier);
    let by_default = match kept {
        Some(_) => state.runs.is_direct(),
        None => config.workflow.direct || state.runs.is_direct(),
    };

    match (
        options.direct || (options.tier.is_none() && by_default),
        options.tier,
    ) {
        (false, _) => Ok((tier, false)),
        (true, Some(Tier::Standard | Tier::Strict)) => Err(Error::refused(
            format!("a direct run is at tier quick, so it cannot be at tier {tier}"),
            "Leave out --direct or --tier.",
        )),
        (true, None) if tier == Tier::Strict => Err(Error::refused(
            "the tier is strict, and a direct run would drop its plan and its gates",
            hint!(
                id,
                "Use ",
                Action::RunStrict,
                " to keep them. ",
                Part::Typed("--direct --tier quick".into()),
                " drops them."
            ),
        )),
        (true, _) => Ok((Tier::Quick, true)),
    }
}

/// The person was told "Sent", and would take their words for built.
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
