//! `prove --judge`: final verification with no run around it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use diablo_base::evidence::{Counterexample, Proof};
use diablo_base::id::StepId;
use diablo_base::text::{bounded, fingerprint};
use diablo_core::config::Config;
use diablo_core::documents::remarks;
use diablo_core::prompts::{self, Brief, Document};
use diablo_host::files;
use diablo_host::git::checkout::Checkout;
use diablo_proof::{Evidence, Fault, FaultKind, Lab, Memory, Subject};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::agents::{AgentPool, asking};
use crate::errand::Errand;
use crate::guards::instructions::instructs_agents;
use crate::judge::cases;
use crate::judge::exhibits::Exhibits;
use crate::judge::reply::{self, Setting};
use crate::{Error, Project, Result, Role, Usage, Verdict};

#[derive(Debug, Clone, Default)]
pub struct JudgeOptions {
    /// The one criterion, where no issue is given. By default the commit messages.
    pub intent: Option<String>,
    pub agent: Option<String>,
    pub model: Option<String>,
}

/// What the judge said of one tree.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ruling {
    pub verdict: Verdict,
    pub reply: String,
    pub caveats: Vec<String>,
    /// It was given for the same tree earlier, and cost nothing now.
    pub remembered: bool,
    /// Its own, as they did when they were first run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    unconfirmed: Vec<Counterexample>,
}

impl JudgeOptions {
    pub(super) fn cast(&self, config: &mut Config) -> Result<()> {
        if let Some(agent) = &self.agent {
            if config.agent_names().all(|known| known != agent) {
                let known = config.agent_names().collect::<Vec<_>>().join(", ");
                return Err(Error::refused(
                    format!("there is no agent `{agent}`"),
                    format!("Give --agent one of: {known}."),
                ));
            }
            config.cast(Role::Planner, agent);
        }
        config.resolve_roles(&BTreeMap::from_iter(
            self.model.clone().map(|model| (Role::Planner, model)),
        ));
        Ok(())
    }
}

/// The counter-examples of one piece of work, kept from proof to proof.
pub(super) struct Docket {
    file: PathBuf,
    pub cases: Vec<Counterexample>,
}

impl Docket {
    /// `work` names the base and the branch. What it was judged against is left out, so that no proof
    /// of that branch passes over a case.
    pub fn open(project: &Project, work: &str, dropped: &[u32]) -> Result<Self> {
        let file = project
            .state_folder()
            .join(format!(".cases/{}.json", fingerprint(work)));
        let cases = serde_json::from_slice(&std::fs::read(&file).unwrap_or_default());
        let mut docket = Self {
            file,
            cases: cases.unwrap_or_default(),
        };

        cases::require_known(dropped, &docket.cases)?;
        let named = docket
            .cases
            .iter()
            .filter(|case| dropped.contains(&case.number));
        let mut named: Vec<_> = named.cloned().collect();
        named
            .iter_mut()
            .for_each(|case| case.drop_because("a person said so"));
        docket.take(&named).map(|()| docket)
    }

    /// Each takes the place of the one with its number.
    pub fn take(&mut self, cases: &[Counterexample]) -> Result<()> {
        if cases.is_empty() {
            return Ok(());
        }
        self.cases
            .retain(|old| cases.iter().all(|new| new.number != old.number));
        self.cases.extend(cases.iter().cloned());
        self.cases.sort_by_key(|case| case.number);
        files::replace(&self.file, json!(self.cases).to_string())
    }
}

/// Beside the measuring checkout.
pub(super) fn place(context: &diablo_proof::Context) -> PathBuf {
    context.places.checkout.with_file_name(".judge")
}

pub(super) struct Hearing<'a> {
    pub project: &'a Project,
    pub errand: &'a Errand,
    pub config: &'a Config,
    pub subject: &'a Subject,
    pub evidence: &'a Evidence,
    /// What states the criteria.
    pub issue: Vec<Document>,
}

impl Hearing<'_> {
    pub async fn ruling(&self, agents: &mut AgentPool, docket: &mut Docket) -> Result<Ruling> {
        let (
            context,
            Subject {
                base,
                head,
                criteria,
                allowed,
                ..
            },
        ) = (&self.errand.context, self.subject);
        let dropped: Vec<_> = docket
            .cases
            .iter()
            .filter(|case| case.reason.is_some())
            .map(|case| case.number)
            .collect();
        let question = (
            base,
            context.repository.reader()?.tree(head),
            criteria,
            allowed,
            &self.issue,
            dropped,
        );
        let memory = Memory::anywhere(
            context,
            &format!("{question:?} {:?}", self.config.assignment(Role::Planner)),
        );
        if let Some(known) = memory.recall::<Ruling>() {
            return Ok(Ruling {
                remembered: true,
                ..known
            });
        }

        self.errand
            .step
            .begin(StepId::default(), "The judge".into(), Usage::default());
        let (verdict, reply, found) = self.hear(agents, &docket.cases).await?;
        let (confirmed, unconfirmed): (Vec<_>, _) =
            found.into_iter().partition(Counterexample::fails);
        docket.take(&confirmed)?;

        let caveats = remarks::caveats(&reply, false);
        let ruling = Ruling {
            verdict,
            reply,
            caveats,
            remembered: false,
            unconfirmed,
        };
        if verdict != Verdict::FailEnvironment {
            memory.keep(&ruling)?;
        }
        Ok(ruling)
    }

    /// A reply that cannot be used, or whose counter-example is unconfirmed, gets one more try.
    async fn hear(
        &self,
        agents: &mut AgentPool,
        known: &[Counterexample],
    ) -> Result<(Verdict, String, Vec<Counterexample>)> {
        let (Errand { context, step, .. }, subject) = (self.errand, self.subject);
        let exhibits = Exhibits {
            context,
            subject,
            evidence: self.evidence,
            since: &subject.base,
            issue: &self.issue,
            cases: known,
        };
        let (mut fields, mut is_last) = (exhibits.fields().await?, false);
        fields["confined"] = json!(self.config.sandbox.is_on());

        loop {
            let (checkout, set_aside) = self.checkout().await?;
            let before = checkout.stage().await?;
            step.doing("");
            fields["set_aside"] = json!(set_aside);
            let prompt = prompts::render("final", [json!(self.brief()?), fields.clone()])?;
            files::replace(&step.file("prompt.md")?, &*context.secrets.mask(&prompt))?;

            cases::clear(&context.launcher.environment.cases)?;
            let (prompt, most_usd) = (
                context.secrets.mask(&prompt),
                self.config.limits.max_cost_usd,
            );
            let (reply, is_whole) = asking::ask(
                agents,
                Role::Planner,
                &context.launcher,
                checkout.folder(),
                &prompt,
                step,
                most_usd,
            )
            .await?;
            let reply = bounded(&context.secrets.mask(&reply), 24_000);

            let changed = checkout
                .reader
                .changed_paths(&before, &checkout.stage().await?)?;
            let is_void = changed
                .iter()
                .any(|path| checkout.reader.holds(&before, path));
            let complaint = match reply::read(&reply, is_whole, Some(&self.ids())) {
                _ if is_void => {
                    "Its author changed the project's files, which voids a verdict.".into()
                }
                Err(complaint) => complaint,
                Ok((verdict, _)) => {
                    let found = cases::confirm(&self.errand.lab(), subject, &reply, known).await?;
                    match cases::complaint(&found).filter(|_| !is_last) {
                        Some(complaint) => complaint,
                        None => return Ok((verdict, reply, found)),
                    }
                }
            };
            if std::mem::replace(&mut is_last, true) {
                let cause = format!("The judge's answer could not be used, twice\n{complaint}");
                return Err(Error::failed(cause)
                    .hint("Repeat the command, or name another --planner-model."));
            }
            (fields["complaint"], fields["earlier_reply"]) =
                (json!(complaint), json!(bounded(&reply, 6000)));
        }
    }

    fn ids(&self) -> Vec<crate::CriterionId> {
        self.subject
            .criteria
            .iter()
            .map(|criterion| criterion.id)
            .collect()
    }

    /// One of its own, since no agent works where Diablo measures. It has the base's instructions for
    /// agents, and those that differ are named.
    async fn checkout(&self) -> Result<(Checkout, Vec<String>)> {
        let (mut context, Subject { base, head, .. }) = (self.errand.context.clone(), self.subject);
        context.places.checkout = place(&self.errand.context);
        let checkout = Lab::new(&context).sound_site(head, base).await?.checkout;

        let mut paths = checkout.reader.changed_paths(base, head)?;
        paths.retain(|path| instructs_agents(path, self.config));
        checkout
            .lay_over(base, &paths)
            .await
            .map(|()| (checkout, paths))
    }

    fn brief(&self) -> Result<Brief> {
        let (reader, package) = (
            self.errand.context.repository.reader()?,
            self.project.package(),
        );
        let read = |name: &str| {
            Some(Document::new(
                name,
                &reader.text(&self.subject.base, &format!("{package}{name}"))?,
            ))
        };
        let listed = self
            .config
            .constitution
            .files
            .iter()
            .filter_map(|name| read(name));
        let rules = read("AGENTS.md").or_else(|| read("CLAUDE.md"));
        Ok(Brief {
            constitution: rules
                .into_iter()
                .chain(read("CONTEXT.md"))
                .chain(listed)
                .collect(),
            issue: self.issue.clone(),
            package: package.to_owned(),
            ..Brief::default()
        })
    }

    /// What is measured can fail the work. What only the judge says leaves it to the person.
    pub fn weigh(
        &self,
        ruling: &Ruling,
        measured: diablo_proof::Verdict,
    ) -> Result<diablo_proof::Verdict> {
        let fails = ruling.verdict != Verdict::Pass;
        let mut verdict = match reply::read(&ruling.reply, true, Some(&self.ids())) {
            Ok((_, Some(checklist))) => {
                let setting = Setting {
                    roots: vec![place(&self.errand.context).display().to_string()],
                    statements: self.issue.iter().map(|file| file.name.clone()).collect(),
                    ..Setting::default()
                };
                setting.weigh(
                    &self.errand.context,
                    self.subject,
                    self.evidence,
                    &ruling.reply,
                    &checklist,
                )?
            }
            _ => measured.clone(),
        };

        let mut doubt = |text| {
            verdict.doubts.push(Fault {
                kind: FaultKind::Judgement,
                text,
            })
        };
        if fails {
            doubt(format!(
                "The judge says {}.\n{}",
                ruling.verdict, ruling.reply
            ));
        }
        for (judged, measured) in verdict.criteria.iter_mut().zip(measured.criteria) {
            if measured.state == crate::CriterionState::Missing {
                *judged = measured;
            } else if !judged.state.is_proven() {
                judged.state = crate::CriterionState::Open;
                if !fails {
                    doubt(format!("{} is not shown: {}", judged.id, judged.evidence));
                }
            }
        }
        Ok(verdict)
    }
}

impl Ruling {
    pub(super) fn take_unconfirmed(&mut self) -> Vec<Counterexample> {
        std::mem::take(&mut self.unconfirmed)
    }
}

/// A confirmed counter-example fails the work, whatever the judge says. Its words then add no doubt.
pub(super) fn refute(verdict: &mut diablo_proof::Verdict, cases: &[Counterexample]) {
    let mut proof = Proof {
        commit: Default::default(),
        criteria: std::mem::take(&mut verdict.criteria),
        changed_behaviour: Vec::new(),
    };
    proof.refute(cases);
    verdict.criteria = proof.criteria;

    for case in cases.iter().filter(|case| case.fails()) {
        verdict
            .doubts
            .retain(|doubt| !matches!(doubt.kind, FaultKind::Judgement | FaultKind::OpenCriterion));
        verdict.faults.push(Fault {
            kind: FaultKind::Counterexample,
            text: format!(
                "{}\nIf it is wrong, a person can pass `--drop-case {}`.",
                case.describe(),
                case.number
            ),
        });
    }
}
