//! `prove`: the whole proof for any branch, with no agent and no log.

mod range;
mod result;

use std::path::PathBuf;

use diablo_base::evidence::{Baseline, Checks, CommandRun, Measurement, Pin, Pinning, Probe};
use diablo_base::id::StepId;

use crate::context::Context;
use crate::driver::heartbeat::Heartbeat;
use crate::git::scratch;
use crate::measure::pinning::{self, Request};
use crate::measure::{Measurer, Subject, baseline, checks, commands};
use crate::runner::Runner;
use crate::store::files;
use crate::workspace::Workspace;
use crate::{
    Conductor, Criterion, CriterionId, Error, Issue, IssueId, Plan, Result, Update, Usage,
};

pub use result::{BranchProof, CommandResult, Finding};

#[derive(Debug, Clone, Default)]
pub struct ProveOptions {
    /// By default the target branch. The base is where the head left it.
    pub base: Option<String>,
    /// By default the working tree, uncommitted work included.
    pub head: Option<String>,
    /// Any folder of that working tree. By default the project's root.
    pub folder: Option<PathBuf>,
    pub checks: Vec<String>,
    /// An issue whose checks are taken too.
    pub issue: Option<IssueId>,
}

/// What the steps of a proof found.
struct Measured {
    subject: Subject,
    measurement: Measurement,
    checks: Checks,
    pinning: Pinning,
    /// Nothing would notice a mistake in changed source.
    is_untested: bool,
}

/// What is to be proven of a range.
struct Asked {
    issue: Option<Issue>,
    criteria: Vec<Criterion>,
    /// With whether a person approved it.
    plan: (Plan, bool),
    is_working_tree: bool,
}

impl Conductor {
    /// Measures a branch against its base, under the base's config. It changes nothing of the user's.
    pub async fn prove(&self, options: &ProveOptions) -> Result<BranchProof> {
        let issue = options
            .issue
            .as_ref()
            .map(|id| self.project.sound_issue(id))
            .transpose()?;
        let criteria = criteria(issue.as_ref(), &options.checks)?;
        let range = range::resolve(self, options)?;
        let plan = self.plan_of(options.issue.as_ref())?;

        let config = self.overruled(range.config.clone().unwrap_or_default())?;
        let (context, _lock) = self.without_issue("prove", config).await?;
        let context = self.in_scratch_repository(context).await?;
        let observer = self.observer.clone();
        let _heartbeat = Heartbeat::start(&context, move |live| observer(Update::Live(live)));

        let asked = Asked {
            issue,
            criteria,
            plan,
            is_working_tree: options.head.is_none(),
        };
        let proved = prove_range(&context, range, asked).await;

        // Nobody could clean them later, and a fresh checkout is what a proof is for.
        let _ = Workspace::new(&context).remove_measuring_checkout().await;
        let _ = files::remove(context.project.repository());
        proved
    }

    /// The working tree must become a commit, and its untracked files must stay out of the user's git.
    async fn in_scratch_repository(&self, mut context: Context) -> Result<Context> {
        let folder = context.paths.state().join("repository");
        scratch::create(&context.git(), &self.project.reader()?, &folder).await?;

        let inside = Self {
            project: self.project.with_repository(&folder),
            ..self.clone()
        };
        context.launcher.sandbox = inside.launcher(&context.config).sandbox;
        context.project = inside.project;
        Ok(context)
    }

    /// An issue's frozen plan says which old tests the work may change.
    fn plan_of(&self, issue: Option<&IssueId>) -> Result<(Plan, bool)> {
        let state = issue
            .map(|id| self.project.snapshot(id))
            .transpose()?
            .map(|found| found.state)
            .unwrap_or_default();
        Ok((state.plan.parsed(), state.plan.is_approved()))
    }
}

async fn prove_range(
    context: &Context,
    mut range: range::Range,
    asked: Asked,
) -> Result<BranchProof> {
    if asked.is_working_tree {
        range.take_working_tree(context).await?;
    }
    range.require_a_change(&context.project.reader()?)?;

    let context = match range.config {
        Some(_) => context.clone(),
        None => range::with_detected_config(context, &range).await?,
    };
    let masking = Context {
        secrets: range.secrets(&context).into(),
        ..context.clone()
    };
    let (plan, approved) = asked.plan;
    let subject = Subject {
        base: range.base.clone(),
        head: range.head.clone(),
        baseline: on_base(&masking, &range).await?,
        checks: diablo_core::checks::choose(&asked.criteria, &[], &plan, &[]),
        plan,
        approved,
        worktree: None,
        may_be_rewritten: false,
    };

    let mut measured = measure(&masking, subject).await?;
    measured.pinning.survivors = masking.secrets.mask_inside(measured.pinning.survivors)?;
    result::assemble(
        &context,
        &measured,
        &asked.criteria,
        asked.issue.as_ref(),
        &range.uncommitted,
    )
}

/// The issue's criteria, and then one for each `--check`.
fn criteria(issue: Option<&Issue>, checks: &[String]) -> Result<Vec<Criterion>> {
    let mut criteria = issue.map(Issue::contract).unwrap_or_default();
    for command in checks {
        if command.trim().is_empty() {
            return Err(Error::refused(
                "a check is empty",
                "Give --check a shell command.",
            ));
        }

        let id = criteria
            .iter()
            .map(|known| known.id.next())
            .max()
            .unwrap_or(CriterionId::FIRST);
        criteria.push(Criterion::new(id, command, Some(command)));
    }
    Ok(criteria)
}

fn begin(context: &Context, label: &str) {
    context
        .step
        .begin(StepId::default(), label.into(), Usage::default());
}

async fn on_base(context: &Context, range: &range::Range) -> Result<Baseline> {
    let commands = context.config.verify.final_commands();
    if commands.is_empty() {
        return Ok(Baseline::default());
    }

    begin(context, "The commands on the base");
    let measurer = Measurer::new(context);
    let site = baseline::prepare(&measurer, &range.base).await??;
    for command in commands {
        Runner::new(context)
            .require_own_code(command, site.checkout.folder())
            .await?;
    }
    Ok(baseline::run(&measurer, &site).await??)
}

async fn measure(context: &Context, subject: Subject) -> Result<Measured> {
    let measurer = Measurer::new(context);
    begin(context, "The commands");
    let measurement = commands::measure(&measurer, &subject, false).await?;
    begin(context, "The checks");
    let checks = checks::check(&measurer, &subject, &measurement.commands).await?;

    begin(context, "Wrong versions");
    let holding = checks.runs.iter().filter(|check| check.run.holds());
    let clean: Vec<_> = holding.clone().map(|check| check.run.clone()).collect();
    let pins =
        Pin::for_each(holding.map(|check| (check.id, Probe::Command(check.run.command.clone()))));
    let mut pinning = try_wrong_versions(context, &measurer, &subject, pins, &clean, &[]).await?;

    // Checks of a document alone leave the source to the commands.
    let is_left = subject.checks.is_empty()
        || (pinning.noticed_code == Some(false)
            && pinning.pins.iter().all(|pin| pin.pinned == Some(true)));
    let mut is_untested = is_left && measurement.commands.is_empty();
    if is_left && measurement.commands.iter().all(CommandRun::passed) {
        // A linter notices many a wrong version, and is no test.
        let any_tests = measurement.commands.iter().any(|run| run.tests > Some(0));
        let mut tests = measurement.commands.clone();
        tests.retain(|run| !any_tests || run.tests > Some(0));

        let pins = tests
            .iter()
            .map(|run| Pin::untried(Probe::Command(run.command.clone()), Vec::new()));
        let mut later = try_wrong_versions(
            context,
            &measurer,
            &subject,
            pins.collect(),
            &tests,
            &pinning.survivors,
        )
        .await?;
        is_untested |=
            !later.pins.is_empty() && later.pins.iter().all(|pin| pin.pinned == Some(false));
        later
            .survivors
            .retain(|version| !pinning.survivors.contains(version));
        pinning.extend(&later);
    }

    Ok(Measured {
        is_untested,
        subject,
        measurement,
        checks,
        pinning,
    })
}

async fn try_wrong_versions(
    context: &Context,
    measurer: &Measurer,
    subject: &Subject,
    pins: Vec<Pin>,
    clean: &[CommandRun],
    survivors: &[crate::WrongVersion],
) -> Result<Pinning> {
    if pins.is_empty() {
        return Ok(Pinning::default());
    }

    let thorough = context.config.workflow.tier != crate::Tier::Quick;
    pinning::pin(
        measurer,
        subject,
        Request {
            pins,
            clean,
            thorough,
            survivors,
        },
    )
    .await
}
