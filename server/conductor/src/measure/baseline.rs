//! The verify commands on the base, before anything is spent.

use std::path::PathBuf;

use diablo_base::evidence::{Baseline, TestCase};
use diablo_base::id::CommitId;
use diablo_base::text::fingerprint;
use diablo_core::history::halt::Reason;
use diablo_ecosystems::output::{first_program_on_path, missing_program};
use serde_json::json;

use super::reports::Reports;
use super::site::{Measurer, Site};
use crate::context::Context;
use crate::store::files;
use crate::{Error, Result};

/// A verify command whose program is not there, and which the work will not add.
pub(crate) struct MissingProgram {
    command: String,
    program: String,
}

impl From<MissingProgram> for Reason {
    fn from(MissingProgram { command, program }: MissingProgram) -> Self {
        Self::MissingProgram { command, program }
    }
}

impl From<MissingProgram> for Error {
    fn from(missing: MissingProgram) -> Self {
        let (cause, hint) = Reason::from(missing).words();
        Self::failed(cause).hint(hint)
    }
}

/// A baseline holds for one commit and for the parts of the config that decide its result.
pub(crate) fn key(context: &Context, base: &CommitId) -> String {
    let config = &context.config;
    let (verify, worktree) = (&config.verify, &config.worktree);
    let deciding = json!([
        base,
        verify.all(),
        verify.junit,
        worktree.copy,
        worktree.setup,
        config.env
    ]);
    fingerprint(&deciding.to_string())
}

fn shared_file(context: &Context, key: &str, what: &str) -> PathBuf {
    context
        .project
        .state_folder()
        .join(format!(".baselines/{key}-{what}.json"))
}

/// The result of another issue from the same base. A red one is not shared: the machine may have
/// been at fault.
pub(crate) fn shared(context: &Context, key: &str) -> Option<Baseline> {
    serde_json::from_slice(&std::fs::read(shared_file(context, key, "green")).ok()?).ok()
}

/// The tests in the JUnit reports of the base. None when they are no longer known.
pub(crate) fn tests(context: &Context, key: &str) -> Option<Vec<TestCase>> {
    serde_json::from_slice(&std::fs::read(shared_file(context, key, "tests")).ok()?).ok()
}

/// Readies the base, and finds what can be known without running a command.
pub(crate) async fn prepare(
    measurer: &Measurer,
    base: &CommitId,
) -> Result<Result<Site, MissingProgram>> {
    let site = measurer.sound_site(base, base).await?;
    let (runner, folder) = (&measurer.runner, site.checkout.folder());

    for command in &measurer.context.config.verify.all() {
        if let Some(program) = first_program_on_path(command)
            && !runner.finds(&program, folder).await?
        {
            return Ok(Err(MissingProgram {
                command: command.clone(),
                program,
            }));
        }
    }
    Ok(Ok(site))
}

pub(crate) async fn run(
    measurer: &Measurer,
    site: &Site,
) -> Result<Result<Baseline, MissingProgram>> {
    let context = &measurer.context;
    let mut baseline = Baseline {
        key: key(context, &site.commit),
        ..Baseline::default()
    };
    let reports = Reports::before_commands(context, site.checkout.folder());

    for command in &context.config.verify.all() {
        let mut run = site.run(command).await?;
        if let Some(program) = missing_program(&run)
            && !may_be_added(site, &program).await?
        {
            return Ok(Err(MissingProgram {
                command: command.clone(),
                program,
            }));
        }

        if run.passed() {
            run.tail.clear();
        }
        baseline.commands.push(run);
    }

    // A report that cannot be read is the branch's to mend, or to halt on.
    if let Ok(Some(tests)) = reports.fresh() {
        files::replace(
            &shared_file(context, &baseline.key, "tests"),
            json!(tests).to_string(),
        )?;
    }
    baseline.rewritten = site
        .tidy(&[])
        .await?
        .rewrite
        .map(|found| found.paths)
        .unwrap_or_default();

    if baseline.failures().next().is_none() {
        files::replace(
            &shared_file(context, &baseline.key, "green"),
            json!(baseline).to_string(),
        )?;
    }
    Ok(Ok(baseline))
}

/// Whether it is a path in the repository that git does not ignore.
async fn may_be_added(site: &Site, program: &str) -> Result<bool> {
    let roots = ["$DIABLO_CHECKOUT", "${DIABLO_CHECKOUT}", "$PWD"];
    let path = roots
        .iter()
        .find_map(|root| program.strip_prefix(root))
        .map_or(program.to_owned(), |inner| format!(".{inner}"));
    if !path.contains('/') || path.starts_with(['/', '$', '~']) {
        return Ok(false);
    }

    // It exits 1 for a path that is not ignored, and 128 for one outside the repository.
    Ok(site
        .checkout
        .git
        .attempt(&["check-ignore", "--quiet", "--", &path])
        .await?
        .code
        == Some(1))
}
