//! The verify commands on the base, before anything is spent.

use std::path::PathBuf;

use diablo_base::evidence::{Baseline, TestCase};
use diablo_base::id::CommitId;
use diablo_base::text::fingerprint;
use diablo_base::{Error, Result};
use diablo_ecosystems::output::{first_program_on_path, missing_program};
use diablo_host::files;
use serde_json::json;

use super::reports::Reports;
use crate::context::Context;
use crate::lab::{Lab, Site};
use crate::memory::Memory;

/// For a verify command whose program is not there, and which the work will not add.
fn cannot_start(command: &str, program: &str) -> Error {
    Error::failed(format!("`{command}` cannot start: a fresh checkout has no `{program}`")).hint(
        "Correct verify.commands, or install the program. One that git ignores needs worktree.setup \
         to make it, or a path that starts with $DIABLO_ROOT.",
    )
}

/// A baseline holds for one commit and for the settings that decide its result.
pub fn key(context: &Context, base: &CommitId) -> String {
    let (settings, variables) = (&context.settings, &context.launcher.environment.configured);
    let deciding = json!([
        base,
        settings.all_commands(),
        settings.junit,
        settings.copy,
        settings.setup,
        variables
    ]);
    fingerprint(&deciding.to_string())
}

fn tests_file(context: &Context, key: &str) -> PathBuf {
    context
        .places
        .memory
        .join(format!(".baselines/{key}-tests.json"))
}

/// A red result is not kept there: the machine may have been at fault.
fn memory(context: &Context, base: &CommitId) -> Memory {
    Memory::of(context, &format!("the base {base}"), base, &[])
}

/// The result of another proof from the same base.
pub fn shared(context: &Context, base: &CommitId) -> Option<Baseline> {
    memory(context, base).recall()
}

/// The tests in the JUnit reports of the base. None when they are no longer known.
pub fn tests(context: &Context, key: &str) -> Option<Vec<TestCase>> {
    serde_json::from_slice(&std::fs::read(tests_file(context, key)).ok()?).ok()
}

pub(super) async fn measure(lab: &Lab, base: &CommitId) -> Result<Baseline> {
    let commands = &lab.context.settings.commands;
    if commands.is_empty() {
        return Ok(Baseline::default());
    } else if let Some(known) = shared(&lab.context, base) {
        return Ok(known);
    }

    let site = prepare(lab, base).await?;
    for command in commands {
        lab.require_own_code(command, site.checkout.folder())
            .await?;
    }
    run(lab, &site).await
}

/// Readies the base, and finds what can be known without running a command.
pub async fn prepare(lab: &Lab, base: &CommitId) -> Result<Site> {
    let site = lab.sound_site(base, base).await?;
    let (runner, folder) = (&lab.runner, site.checkout.folder());

    for command in &lab.context.settings.all_commands() {
        if let Some(program) = first_program_on_path(command)
            && !runner.finds(&program, folder).await?
        {
            return Err(cannot_start(command, &program));
        }
    }
    Ok(site)
}

pub async fn run(lab: &Lab, site: &Site) -> Result<Baseline> {
    // Issues that start together measure it once.
    let _lock = lab.context.lock("base").await?;
    let memory = memory(&lab.context, &site.commit);
    match memory.recall() {
        Some(known) => Ok(known),
        None => run_into(&memory, lab, site).await,
    }
}

pub async fn run_afresh(lab: &Lab, site: &Site) -> Result<Baseline> {
    run_into(&memory(&lab.context, &site.commit), lab, site).await
}

async fn run_into(memory: &Memory, lab: &Lab, site: &Site) -> Result<Baseline> {
    let context = &lab.context;
    let mut baseline = Baseline {
        key: key(context, &site.commit),
        ..Baseline::default()
    };
    let reports = Reports::before_commands(context, site.checkout.folder());

    for command in &context.settings.all_commands() {
        let mut run = site.run(command).await?;
        if let Some(program) = missing_program(&run)
            && !may_be_added(site, &program).await?
        {
            return Err(cannot_start(command, &program));
        }

        run.skipped.clear();
        if run.passed() {
            run.tail.clear();
        }
        baseline.commands.push(run);
    }

    // A report that cannot be read is the branch's to mend, or to halt on.
    if let Ok(Some(tests)) = reports.fresh() {
        files::replace(
            &tests_file(context, &baseline.key),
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
        memory.keep(&baseline)?;
    }
    Ok(baseline)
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
