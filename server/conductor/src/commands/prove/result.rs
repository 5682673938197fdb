//! What `prove` found. This is also the shape of its JSON.

use diablo_base::CONFIG_FILE;
use diablo_base::evidence::{CheckRun, Probe, Weakening};
use diablo_base::globs::PathSet;
use diablo_base::id::CommitId;
use diablo_base::secrets::is_settings_file;
use serde::Serialize;

use super::Measured;
use crate::context::Context;
use crate::guards::unfit::UnfitFiles;
use crate::measure::change::Change;
use crate::views::markdown;
use crate::{
    Criterion, CriterionState, CriterionView, Issue, IssueFile, Result, WrongVersion, fenced,
    markdown_text,
};

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct BranchProof {
    /// Every command passed, no criterion is missing, and there is no finding.
    pub proven: bool,
    pub base: String,
    pub head: String,
    pub commands: Vec<CommandResult>,
    pub criteria: Vec<CriterionView>,
    /// How many wrong versions were built and tried.
    pub tried: u32,
    pub survivors: Vec<WrongVersion>,
    pub findings: Vec<Finding>,
    pub changed_tests: Vec<String>,
    pub warnings: Vec<String>,
    /// Uncommitted files that may be the person's own settings. No pull request may quote one.
    #[serde(skip)]
    private_paths: Vec<String>,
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
    /// Known only when it was tried against the wrong versions, for want of checks.
    pub pinned: Option<bool>,
    /// The end of what it printed, if it failed.
    pub output: Option<String>,
}

/// A guard that tripped, or another reason why the branch is not proven.
#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    /// `weakened-test`, `rewritten-files`, `protected-file`, `unfit-file` or `untested`.
    pub kind: &'static str,
    pub text: String,
}

pub(super) fn assemble(
    context: &Context,
    measured: &Measured,
    criteria: &[Criterion],
    issue: Option<&Issue>,
    uncommitted: &[String],
) -> Result<BranchProof> {
    let Measured {
        subject,
        measurement,
        pinning,
        ..
    } = measured;
    let change = Change::between(
        &context.project.reader()?,
        &subject.base,
        &subject.head,
        &[],
    )?;
    let commands = measurement.commands.iter().map(|run| CommandResult {
        command: run.command.clone(),
        passed: run.passed(),
        summary: run.headline(),
        tests: run.tests,
        fails_on_base: run.fails_on_base,
        pinned: pinning
            .of(&Probe::Command(run.command.clone()))
            .and_then(|pin| pin.pinned),
        output: (!run.passed()).then(|| run.tail.clone()),
    });

    let mut warnings = context.step.take_warnings();
    if let Some(issue) = issue {
        warnings.extend(loosened_checks(context, &subject.base, issue)?);
    }
    if pinning.tried == 0
        && !pinning.pins.is_empty()
        && change.product.iter().any(|file| file.is_code())
    {
        warnings.push("Source changed, and no wrong version of it could be tried".into());
    }
    if pinning.out_of_time {
        warnings.push("verify.mutation.budgetMs ran out before every line was tried".into());
    }
    if context
        .project
        .reader()?
        .changed_paths(&subject.base, &subject.head)?
        .iter()
        .any(|path| path == CONFIG_FILE)
    {
        warnings.push(format!(
            "The branch changes {CONFIG_FILE}. The base's version was used"
        ));
    }

    let private = change.product.iter().filter(|file| {
        uncommitted.contains(&file.path) && (is_settings_file(&file.path) || !file.is_code())
    });
    let mut proof = BranchProof {
        private_paths: private.map(|file| file.path.clone()).collect(),
        proven: false,
        base: subject.base.to_string(),
        head: subject.head.to_string(),
        commands: commands.collect(),
        criteria: criteria
            .iter()
            .map(|one| view(one, measured, &change, issue))
            .collect(),
        tried: pinning.tried,
        survivors: pinning.survivors.clone(),
        findings: findings(context, measured, &change)?,
        changed_tests: measurement.changed_tests.clone(),
        warnings,
    };
    proof.proven = proof.findings.is_empty()
        && proof.commands.iter().all(|command| command.passed)
        && proof
            .criteria
            .iter()
            .all(|criterion| criterion.state != CriterionState::Missing);
    Ok(proof)
}

/// A criterion with no check stays open: there is no judge.
fn view(
    criterion: &Criterion,
    measured: &Measured,
    change: &Change,
    issue: Option<&Issue>,
) -> CriterionView {
    let mut view = CriterionView::open(criterion, issue);
    let Some(check) = measured
        .checks
        .runs
        .iter()
        .find(|check| check.id == criterion.id)
    else {
        return view;
    };
    let CheckRun {
        run, failed_before, ..
    } = check;
    let pinned = measured
        .pinning
        .of(&Probe::Command(run.command.clone()))
        .and_then(|pin| pin.pinned);

    // A test inside a source file cannot be laid over the base, so its catch stands in for red.
    let has_inline = change
        .product
        .iter()
        .any(|file| file.added_text().contains("#[test]"));
    let is_red = failed_before.unwrap_or(has_inline && pinned == Some(true));
    let evidence = match pinned {
        _ if !run.holds() => run.describe(),
        Some(false) => format!(
            "{}, but it noticed no wrong version of the change",
            check.headline()
        ),
        _ => check.headline(),
    };

    let holds = run.holds() && is_red && pinned != Some(false);
    view.state = if holds {
        CriterionState::Measured
    } else {
        CriterionState::Missing
    };
    (view.failed_before, view.pinned) = (*failed_before, pinned);
    (view.evidence, view.commit) = (Some(evidence), Some(measured.subject.head.to_string()));
    view
}

fn findings(context: &Context, measured: &Measured, change: &Change) -> Result<Vec<Finding>> {
    let Measured {
        subject,
        measurement,
        checks,
        is_untested,
        ..
    } = measured;
    let (reader, mut found) = (context.project.reader()?, Vec::new());
    let mut add = |kind, text| found.push(Finding { kind, text });

    for Weakening { files, failures } in [&measurement.weakening, &checks.weakening] {
        for run in failures {
            let files = files.join(", ");
            add(
                "weakened-test",
                format!(
                    "The branch changes {files}. With the base's version, {}",
                    run.describe()
                ),
            );
        }
    }
    for rewrite in [&measurement.surroundings, &checks.surroundings]
        .into_iter()
        .flat_map(|one| &one.rewrite)
    {
        add("rewritten-files", rewrite.fault());
    }

    let is_allowed = |path: &str| subject.approved && subject.plan.lists(path);
    let protected = PathSet::new(&context.config.verify.protect);
    for path in reader.changed_paths(&subject.base, &subject.head)? {
        if protected.covers(&path) && !is_allowed(&path) {
            add(
                "protected-file",
                format!("The branch changes {path}, which verify.protect lists."),
            );
        }
    }

    let max_bytes = context.config.limits.max_file_bytes.get();
    let unfit = UnfitFiles {
        reader: &reader,
        base: &subject.base,
        max_bytes,
        home: context.project.top(),
        secrets: &context.secrets,
        is_allowed: &is_allowed,
    };
    for (path, why) in unfit.between(
        &subject.base,
        &reader.tree(&subject.head).unwrap_or_default(),
    )? {
        add("unfit-file", format!("{path} {why}."));
    }

    if *is_untested && change.product.iter().any(|file| file.is_code()) {
        let words = match measurement.commands.is_empty() && subject.checks.is_empty() {
            true => {
                "Source changed, and there is no test command. Give --check, or set verify.commands."
            }
            false => "Source changed, and no test noticed any wrong version of it.",
        };
        add("untested", words.into());
    }
    Ok(found)
}

/// The issue is read as it is now, so a branch could have taken a check out of it.
fn loosened_checks(context: &Context, base: &CommitId, issue: &Issue) -> Result<Vec<String>> {
    let (reader, package) = (context.project.reader()?, context.project.package());
    let on_base = issue.files.iter().filter_map(|file| {
        let path = format!("{package}{}", file.name().trim_start_matches("./"));
        Some(IssueFile::parse(file.name(), &reader.text(base, &path)?))
    });

    let now = issue.contract();
    let gone = Issue::assemble(on_base.map(Into::into).collect())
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
    /// For a pull request.
    pub fn markdown(&self) -> String {
        let verdict = if self.proven { "Proven" } else { "Not proven" };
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
        for finding in &self.findings {
            let (words, output) = finding.text.split_once('\n').unwrap_or((&finding.text, ""));
            parts.push(format!("**{}**\n{output}\n", markdown_text(words)));
        }

        parts.push(markdown::survivors(self.survivors.iter().map(|version| {
            match self.private_paths.contains(&version.path) {
                true => format!(
                    "{}:{}: not shown, since it is not committed",
                    version.path, version.line
                ),
                false => version.to_string(),
            }
        })));
        parts.push(markdown::list("Changed old tests", &self.changed_tests));
        parts.push(markdown::list("Warnings", &self.warnings));
        parts.retain(|part| !part.is_empty());
        parts.join("\n")
    }
}
