//! What a run is asked for, and whether the issue's state admits that.

use std::collections::BTreeMap;

use diablo_base::action::Part;
use diablo_base::{Action, hint};
use diablo_core::config::Config;
use diablo_core::config::policy::{self};
use diablo_core::history::event::{Event, RunCommand};
use diablo_core::history::state::State;

use crate::judge::cases;
use crate::store::issues::Issues;
use crate::{Conductor, Error, Issue, IssueId, IssueSnapshot, Result, Role, Tier};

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
pub(super) struct Request {
    pub command: RunCommand,
    pub snapshot: IssueSnapshot,
    pub issue: Issue,
    pub config: Config,
    pub tier: Tier,
    pub direct: bool,
    pub new_wording: bool,
    pub allow_change: Vec<String>,
    pub drop_cases: Vec<u32>,
    pub target: Option<String>,
    pub start: Start,
    pub models: BTreeMap<Role, String>,
    /// What the person said, to be recorded as the run opens.
    pub answers: Vec<Event>,
}

part! {
    /// Reads what a run is asked for.
    pub(super) Requests of Conductor
}

impl Requests<'_> {
    pub async fn request(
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
}

impl Request {
    /// The plan must be the one that was agreed, for the criteria that it was agreed for.
    pub fn admit(&self) -> Result<()> {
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
