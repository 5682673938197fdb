//! `prove`: the whole proof for any branch, with no log, and no agent unless a judge is asked for.

mod judging;
mod noting;
mod range;
mod result;

use std::path::Path;

use diablo_base::evidence::{Author, Check, Counterexample};
use diablo_base::id::StepId;
use diablo_base::text::headline;
use diablo_core::config::Config;
use diablo_core::prompts::Document;
use diablo_host::files;
use diablo_host::git::scratch;
use diablo_host::process::sandbox::Layout;
use diablo_proof::{Evidence, Memory, Occasion, Step, Subject, counterexamples};

use crate::agents::AgentPool;
use crate::driver::heartbeat::Heartbeat;
use crate::driver::proving;
use crate::errand::Errand;
use crate::store::issues::Issues;
use crate::views::snapshot::Snapshots;
use crate::{Conductor, Criterion, CriterionId, Error, Issue, Result, Role, Update, Usage};
pub use judging::JudgeOptions;
use judging::{Docket, Hearing, Ruling};
pub use noting::Since;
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
        let issue = options
            .issue
            .as_ref()
            .map(|id| Issues(&self.project).sound_issue(id))
            .transpose()?;
        if options
            .checks
            .iter()
            .any(|command| command.trim().is_empty())
        {
            return Err(Error::refused(
                "a check is empty",
                "Give --check a shell command.",
            ));
        }
        let mut range = range::resolve(self, options)?;
        let mut config = self.overruled(range.config.clone().unwrap_or_default())?;
        if let Some(judge) = &options.judge {
            judge.cast(&mut config)?;
        }

        let name = if options.since.is_some() {
            noting::HOOK
        } else {
            "prove"
        };
        let mut errand = self.errand(name, &config).await?;
        if options.is_fresh {
            Memory::forget_all(&errand.context)?;
        }
        self.use_scratch_repository(&mut errand, &config, name, options.is_fresh)
            .await?;
        let (observer, context) = (self.observer.clone(), &errand.context);
        let (secrets, cancel) = (context.secrets.clone(), context.launcher.cancel.clone());
        let _heartbeat =
            Heartbeat::start(errand.step.clone(), secrets, cancel, None, move |live| {
                observer(Update::Live(live))
            });

        let proved = async {
            ready(&mut errand, &mut range, options.head.is_none()).await?;
            self.measure(&errand, &config, &range, issue.as_ref(), options)
                .await
        };
        let proved = proved.await;
        errand.release();
        proved
    }

    pub(crate) async fn note_tree(
        &self,
        folder: &Path,
        name: &str,
        is_start: bool,
    ) -> Result<Since> {
        noting::note(self, folder, name, is_start).await
    }

    pub(crate) fn start_for(&self, start: Since, now: &Since) -> Result<Since> {
        noting::start_for(&self.project, start, now)
    }

    async fn measure(
        &self,
        errand: &Errand,
        config: &Config,
        range: &Range,
        issue: Option<&Issue>,
        options: &ProveOptions,
    ) -> Result<BranchProof> {
        let context = &errand.context;
        let judge = options.judge.as_ref();
        let intent = judge
            .filter(|_| issue.is_none())
            .map(|judge| range.intent(judge))
            .transpose()?;
        let (criteria, checks) = criteria(issue, intent.as_deref(), &options.checks)?;
        let work = format!("{} {}", range.base, range.name);
        let mut docket = Docket::open(&self.project, &work, &options.drop_cases)?;
        let mut agents = match judge {
            Some(_) => {
                AgentPool::resolve(
                    config,
                    &[Role::Planner],
                    &context.launcher,
                    self.project.root(),
                )
                .await?
            }
            None => AgentPool::default(),
        };

        // What the branch added to the issue allows nothing.
        let on_base = result::issue_on_base(context, &range.base, issue)?;
        let snapshot = options
            .issue
            .as_ref()
            .map(|id| Snapshots(&self.project).snapshot(id))
            .transpose()?;
        let mut allowed = proving::allowed(
            &snapshot.map(|found| found.state).unwrap_or_default(),
            &on_base,
        );
        allowed
            .patterns
            .extend(options.allow_change.iter().cloned());

        let mut subject = Subject {
            base: range.base.clone(),
            head: range.head.clone(),
            occasion: Occasion::Branch,
            criteria: proving::stated(&criteria),
            checks,
            counterexamples: Vec::new(),
            allowed,
            has_no_wrong_versions: !config.verify.mutation.is_on(),
            forbids_survivors: options.forbids_survivors,
        };
        let begin = |step: &Step| {
            errand
                .step
                .begin(StepId::default(), step.label().into(), Usage::default())
        };
        let lab = errand.lab();
        let evidence =
            diablo_proof::perform_all(&lab, &subject, Evidence::default(), begin).await?;
        let mut verdict = diablo_proof::verdict(&subject, &evidence, None);

        subject.counterexamples = proving::binding(&docket.cases);
        docket.take(&counterexamples::run_again(&lab, &subject).await?)?;
        let is_red = docket.cases.iter().any(Counterexample::fails)
            || evidence.measurement.iter().any(|found| !found.passed())
            || evidence.checks.iter().any(|found| !found.passed());

        let mut ruling = None;
        if judge.is_some() && !is_red {
            let issue = statement(issue, intent.as_deref(), &criteria);
            let hearing = Hearing {
                project: &self.project,
                errand,
                config,
                subject: &subject,
                evidence: &evidence,
                issue,
            };
            let given = hearing.ruling(&mut agents, &mut docket).await?;
            verdict = hearing.weigh(&given, verdict)?;
            ruling = Some(given);
        }

        let mut cases = docket.cases;
        cases.extend(ruling.iter_mut().flat_map(Ruling::take_unconfirmed));
        judging::refute(&mut verdict, &cases);
        let proof = result::assemble(
            errand,
            &subject,
            &evidence,
            &verdict,
            &criteria,
            issue,
            &range.uncommitted,
        )?;
        Ok(BranchProof {
            counterexamples: cases,
            judge: ruling,
            usage: errand.step.live().usage,
            ..proof
        })
    }

    /// The working tree must become a commit, and its untracked files must stay out of the user's git.
    async fn use_scratch_repository(
        &self,
        errand: &mut Errand,
        config: &Config,
        name: &str,
        is_fresh: bool,
    ) -> Result<()> {
        let context = &mut errand.context;
        let folder = noting::repository_of(&self.project, name);
        if is_fresh || (name != noting::HOOK && scratch::is_overgrown(&folder)) {
            files::remove(&context.places.checkout)?;
            files::remove(&judging::place(context))?;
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

/// What the judge reads as the issue. It is told each criterion's id, since a spec or an intent has none.
fn statement(issue: Option<&Issue>, intent: Option<&str>, criteria: &[Criterion]) -> Vec<Document> {
    let files = issue
        .iter()
        .flat_map(|issue| &issue.files)
        .map(|file| Document::new(file.name(), file.text()));
    let intent =
        intent.map(|text| Document::new("what the change is meant to do, which is AC-001", text));
    let ids: String = criteria
        .iter()
        .map(|one| format!("- {}: {}\n", one.id, headline(&one.text, 160)))
        .collect();
    files
        .chain(intent)
        .chain([Document::new("the ids of its criteria", &ids)])
        .collect()
}

/// The issue's criteria or the intent, and then one for each `--check`.
fn criteria(
    issue: Option<&Issue>,
    intent: Option<&str>,
    commands: &[String],
) -> Result<(Vec<Criterion>, Vec<Check>)> {
    let mut criteria = issue.map(Issue::contract).unwrap_or_default();
    criteria
        .extend(intent.map(|text| Criterion::new(CriterionId::FIRST, &headline(text, 200), None)));
    let from_issue = criteria.len();
    for command in commands {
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
