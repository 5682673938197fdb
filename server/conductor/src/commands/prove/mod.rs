//! `prove`: the whole proof for any branch, with no agent and no log.

mod range;
mod result;

use diablo_base::evidence::{Author, Check};
use diablo_base::id::StepId;
use diablo_core::config::Config;
use diablo_host::files;
use diablo_host::git::scratch;
use diablo_host::process::sandbox::Layout;
use diablo_proof::{Evidence, Memory, Occasion, Step, Subject};

use crate::driver::heartbeat::Heartbeat;
use crate::driver::proving;
use crate::errand::Errand;
use crate::store::issues::Issues;
use crate::views::snapshot::Snapshots;
use crate::{Conductor, Criterion, CriterionId, Error, Issue, Result, Update, Usage};
pub use range::ProveOptions;
use range::Range;

pub use result::{BranchProof, CommandResult};

part! {
    /// Proves any branch.
    pub Prover of Conductor
}

impl Prover<'_> {
    /// Measures a branch against its base, under the base's config. It changes nothing of the user's.
    pub async fn prove(&self, options: &ProveOptions) -> Result<BranchProof> {
        let id = options.issue.as_ref();
        let issue = id
            .map(|id| Issues(&self.project).sound_issue(id))
            .transpose()?;
        let (criteria, checks) = criteria(issue.as_ref(), &options.checks)?;
        let mut range = range::resolve(self, options)?;
        let snapshot = id
            .map(|id| Snapshots(&self.project).snapshot(id))
            .transpose()?;

        let config = self.overruled(range.config.clone().unwrap_or_default())?;
        let mut errand = self.errand("prove", &config).await?;
        if options.is_fresh {
            Memory::forget_all(&errand.context)?;
        }
        self.use_scratch_repository(&mut errand, &config, options.is_fresh)
            .await?;
        let (observer, context) = (self.observer.clone(), &errand.context);
        let (secrets, cancel) = (context.secrets.clone(), context.launcher.cancel.clone());
        let _heartbeat =
            Heartbeat::start(errand.step.clone(), secrets, cancel, None, move |live| {
                observer(Update::Live(live))
            });

        let proved = async {
            ready(&mut errand, &mut range, options.head.is_none()).await?;
            // What the branch added to the issue allows nothing.
            let on_base = result::issue_on_base(&errand.context, &range.base, issue.as_ref())?;
            let mut allowed = proving::allowed(
                &snapshot.map(|found| found.state).unwrap_or_default(),
                &on_base,
            );
            allowed
                .patterns
                .extend(options.allow_change.iter().cloned());

            let subject = Subject {
                base: range.base.clone(),
                head: range.head.clone(),
                occasion: Occasion::Branch,
                criteria: proving::stated(&criteria),
                checks,
                allowed,
                has_no_wrong_versions: !config.verify.mutation.is_on(),
                forbids_survivors: options.forbids_survivors,
            };
            let begin = |step: &Step| {
                errand
                    .step
                    .begin(StepId::default(), step.label().into(), Usage::default())
            };
            let evidence =
                diablo_proof::perform_all(&errand.lab(), &subject, Evidence::default(), begin)
                    .await?;
            result::assemble(
                &errand,
                &subject,
                &evidence,
                &criteria,
                issue.as_ref(),
                &range.uncommitted,
            )
        };
        let proved = proved.await;

        errand.release();
        proved
    }

    /// The working tree must become a commit, and its untracked files must stay out of the user's git.
    async fn use_scratch_repository(
        &self,
        errand: &mut Errand,
        config: &Config,
        is_fresh: bool,
    ) -> Result<()> {
        let context = &mut errand.context;
        let folder = context.places.checkout.with_file_name(".repository");
        if is_fresh || scratch::is_overgrown(&folder) {
            files::remove(&context.places.checkout)?;
            files::remove(&folder)?;
        }
        scratch::create(&context.git(), &self.project.reader()?, &folder).await?;

        let layout = Layout {
            repository: folder.clone(),
            ..self.project.sandbox_layout()
        };
        context.launcher.sandbox = super::sandbox(config, layout);
        context.repository.place = folder;
        Ok(())
    }
}

/// Settles the head, and the settings where the base has no config.
async fn ready(errand: &mut Errand, range: &mut Range, is_working_tree: bool) -> Result<()> {
    let context = &mut errand.context;
    if is_working_tree {
        range.take_working_tree(context).await?;
    }
    range.require_a_change(&context.repository.reader()?)?;

    if range.config.is_none() {
        range::detect_settings(context, range).await?;
    }
    context.secrets = range.secrets(context).into();
    Ok(())
}

/// The issue's criteria, and then one for each `--check`.
fn criteria(issue: Option<&Issue>, commands: &[String]) -> Result<(Vec<Criterion>, Vec<Check>)> {
    let mut criteria = issue.map(Issue::contract).unwrap_or_default();
    let from_issue = criteria.len();
    for command in commands {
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

    let checks = criteria.iter().enumerate().filter_map(|(at, criterion)| {
        let author = if at < from_issue {
            Author::Issue
        } else {
            Author::CommandLine
        };
        Some(Check {
            id: criterion.id,
            command: criterion.check.clone()?,
            author,
        })
    });
    let checks = checks.collect();
    Ok((criteria, checks))
}
