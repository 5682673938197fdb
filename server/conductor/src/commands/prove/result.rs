//! What `prove` found. This is also the shape of its JSON.

use diablo_base::CONFIG_FILE;
use diablo_base::evidence::{ChangedBehaviour, CommandRun, Counterexample, Finding, Notice, Probe};
use diablo_base::id::CommitId;
use diablo_proof::{Context, Evidence, Fault, FaultKind, Subject, hidden};
use serde::Serialize;

use super::judging::Ruling;
use crate::errand::Errand;
use crate::views::markdown;
use crate::views::marks::Mark;
use crate::{
    Criterion, CriterionView, Issue, IssueFile, Result, Usage, WrongVersion, fenced, markdown_text,
};

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct BranchProof {
    /// Every command passed, no criterion is missing, and there is no finding and no doubt.
    pub proven: bool,
    pub base: String,
    pub head: String,
    pub commands: Vec<CommandResult>,
    pub criteria: Vec<CriterionView>,
    /// How many wrong versions were built and tried.
    pub tried: u32,
    pub survivors: Vec<WrongVersion>,
    pub findings: Vec<Fault>,
    /// Nothing failed, and only doubts keep it from being proven.
    #[serde(skip)]
    pub needs_a_person: bool,
    pub doubts: Vec<Fault>,
    pub changed_behaviour: Vec<ChangedBehaviour>,
    pub changed_tests: Vec<String>,
    pub warnings: Vec<String>,
    pub counterexamples: Vec<Counterexample>,
    /// None unless one was asked for, and the commands, checks and earlier counter-examples pass.
    pub judge: Option<Ruling>,
    #[serde(flatten)]
    pub usage: Usage,
    /// The changed files in which no test noticed anything.
    #[serde(skip)]
    pub(crate) untested: Vec<String>,
    /// What the hidden tests printed. It is for the person's terminal alone.
    #[serde(skip)]
    pub hidden_failures: Option<String>,
    /// Uncommitted files that may be the person's own settings. No pull request may quote one.
    #[serde(skip)]
    pub(super) private_paths: Vec<String>,
}

/// A verify command at the head.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CommandResult {
    pub command: String,
    pub passed: bool,
    /// How it ended, in a sentence.
    pub summary: String,
    pub tests: Option<u64>,
    pub fails_on_base: Option<bool>,
    /// True once it has noticed a wrong version. It meets only those that the checks missed.
    pub pinned: Option<bool>,
    /// The end of what it printed, if it failed.
    pub output: Option<String>,
    /// The machine is at fault, or all that failed fails on the base too.
    #[serde(skip)]
    pub(crate) is_excused: bool,
    #[serde(skip)]
    pub ran_no_test: bool,
}

pub(super) fn assemble(
    errand: &Errand,
    subject: &Subject,
    evidence: &Evidence,
    verdict: &diablo_proof::Verdict,
    criteria: &[Criterion],
    issue: Option<&Issue>,
    uncommitted: &[String],
) -> Result<BranchProof> {
    let (context, pinning) = (
        &errand.context,
        evidence.pinning.clone().unwrap_or_default(),
    );
    let (measurement, survey) = (
        evidence.measurement.clone().unwrap_or_default(),
        evidence.survey.clone().unwrap_or_default(),
    );
    let commands = measurement.commands.iter().map(|run| CommandResult {
        command: run.command.clone(),
        passed: run.passed(),
        ran_no_test: run.ran_no_test,
        summary: run.headline(),
        tests: run.tests,
        fails_on_base: run.fails_on_base,
        pinned: pinning
            .of(&Probe::Command(run.command.clone()))
            .and_then(|pin| pin.pinned),
        is_excused: run.denied
            || evidence
                .baseline
                .iter()
                .filter_map(|base| base.of(&run.command))
                .any(|base| fails_alike(run, base)),
        output: (!run.passed()).then(|| run.tail.clone()),
    });

    let mut warnings = errand.step.take_warnings();
    warnings.dedup();
    if let Some(issue) = issue {
        warnings.extend(loosened_checks(context, &subject.base, issue)?);
    }
    warnings.extend(pinning.untriable());
    warnings.extend(pinning.shortfall());
    if context
        .repository
        .reader()?
        .changed_paths(&subject.base, &subject.head)?
        .iter()
        .any(|path| path == CONFIG_FILE)
    {
        warnings.push(format!(
            "The branch changes {CONFIG_FILE}. The base's version was used"
        ));
    }

    let views = criteria.iter().zip(&verdict.criteria);
    let findings = verdict
        .faults
        .iter()
        .filter(|fault| fault.kind != FaultKind::FailedCommand);
    Ok(BranchProof {
        proven: verdict.is_proven(),
        base: subject.base.to_string(),
        head: subject.head.to_string(),
        commands: commands.collect(),
        criteria: views
            .map(|(criterion, found)| view(criterion, found, &subject.head, issue))
            .collect(),
        tried: pinning.tried,
        survivors: context.secrets.mask_inside(pinning.survivors.clone())?,
        findings: findings.cloned().collect(),
        needs_a_person: !verdict.is_proven() && !verdict.has_failed(),
        doubts: verdict.doubts.clone(),
        changed_behaviour: verdict.changed_behaviour.clone(),
        changed_tests: measurement.changed_tests.clone(),
        warnings,
        counterexamples: Vec::new(),
        judge: None,
        usage: Usage::default(),
        untested: pinning.files_with(Notice::Unnoticed),
        hidden_failures: hidden::failures(&context.places.hidden),
        private_paths: survey
            .not_code
            .into_iter()
            .filter(|path| uncommitted.contains(path))
            .collect(),
    })
}

fn fails_alike(run: &CommandRun, base: &CommandRun) -> bool {
    let failed_before = |name: &str| base.failed.iter().any(|test| test.name == name);
    !base.passed() && run.failed.iter().all(|test| failed_before(&test.name))
}

fn view(
    criterion: &Criterion,
    found: &Finding,
    head: &CommitId,
    issue: Option<&Issue>,
) -> CriterionView {
    let is_checked = !found.evidence.is_empty();
    CriterionView {
        state: found.state,
        citations: found.citations.clone(),
        artifacts: found.artifacts.clone(),
        failed_before: found.failed_before,
        pinned: found.pinned,
        evidence: is_checked.then(|| found.evidence.clone()),
        commit: is_checked.then(|| head.to_string()),
        ..CriterionView::open(criterion, issue)
    }
}

pub(super) fn issue_on_base(
    context: &Context,
    base: &CommitId,
    issue: Option<&Issue>,
) -> Result<Issue> {
    let (reader, package) = (context.repository.reader()?, &context.repository.package);
    let on_base = issue
        .iter()
        .flat_map(|issue| &issue.files)
        .filter_map(|file| {
            let path = format!("{package}{}", file.name().trim_start_matches("./"));
            Some(IssueFile::parse(file.name(), &reader.text(base, &path)?))
        });

    Ok(Issue::assemble(on_base.map(Into::into).collect()))
}

/// The issue is read as it is now, so a branch could have taken a check out of it.
fn loosened_checks(context: &Context, base: &CommitId, issue: &Issue) -> Result<Vec<String>> {
    let now = issue.contract();
    let gone = issue_on_base(context, base, Some(issue))?
        .contract()
        .into_iter()
        .filter_map(|was| {
            let is_kept = now.iter().any(|criterion| criterion.check == was.check);
            let (id, check) = (was.id, was.check.filter(|_| !is_kept)?);
            Some(format!(
                "On the base, {id} has the check `{check}`. The issue no longer does"
            ))
        });
    Ok(gone.collect())
}

impl BranchProof {
    /// What it found at single lines of the head's files.
    pub fn marks(&self) -> Vec<Mark> {
        let shown: Vec<_> = self
            .survivors
            .iter()
            .filter(|version| !self.private_paths.contains(&version.path))
            .cloned()
            .collect();
        let mut marks = Mark::all(&self.counterexamples, &self.changed_behaviour, &shown);
        marks
            .iter_mut()
            .for_each(|mark| mark.fails |= self.untested.contains(&mark.path));
        marks
    }

    /// "Proven" is not said of a model's word.
    pub fn headline(&self) -> &'static str {
        match (self.proven, &self.judge) {
            (true, None) => "Proven",
            (true, Some(_)) => "Proven by its tests, and passed by a model",
            _ if self.needs_a_person => "Not proven until you have looked",
            _ => "Not proven",
        }
    }

    /// For a pull request.
    pub fn markdown(&self) -> String {
        let verdict = self.headline();
        let mut parts = vec![format!(
            "## {verdict}\n\nMeasured by Diablo at {:.8}, against {:.8}.\n",
            self.head, self.base
        )];

        parts.push(markdown::list(
            "Commands",
            self.commands.iter().map(|command| &command.summary),
        ));
        parts.extend(
            self.commands
                .iter()
                .flat_map(|command| &command.output)
                .map(|output| fenced(output) + "\n"),
        );
        parts.push(markdown::criteria(&self.criteria));
        for finding in self
            .findings
            .iter()
            .chain(&self.doubts)
            .filter(|finding| finding.kind != FaultKind::Counterexample)
        {
            let (words, rest) = finding.text.split_once('\n').unwrap_or((&finding.text, ""));
            let rest = if finding.kind == FaultKind::Judgement && !rest.is_empty() {
                fenced(rest)
            } else {
                rest.into()
            };
            parts.push(format!("**{}**\n{rest}\n", markdown_text(words)));
        }
        parts.push(markdown::counterexamples(&self.counterexamples));
        parts.push(markdown::list(
            "The judge's caveats",
            self.judge.iter().flat_map(|ruling| &ruling.caveats),
        ));

        parts.push(markdown::survivors(self.survivors.iter().map(|version| {
            match self.private_paths.contains(&version.path) {
                true => format!(
                    "{}:{}: not shown, since it is not committed",
                    version.path, version.line
                ),
                false => version.to_string(),
            }
        })));
        parts.push(markdown::list(
            "Changed behaviour",
            self.changed_behaviour.iter().map(ToString::to_string),
        ));
        parts.push(markdown::list("Changed old tests", &self.changed_tests));
        parts.push(markdown::list("Warnings", &self.warnings));
        parts.retain(|part| !part.is_empty());
        parts.join("\n")
    }
}
