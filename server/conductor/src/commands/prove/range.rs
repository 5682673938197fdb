//! The two commits that `prove` compares, and the config that binds them.

use std::sync::Arc;

use diablo_core::config::{Config, FILE_NAME};
use diablo_core::id::CommitId;

use super::ProveOptions;
use crate::context::Context;
use crate::git::Git;
use crate::git::read::Reader;
use crate::measure::Measurer;
use crate::workspace::{ecosystems, never_committed};
use crate::{Conductor, Error, Problem, Result};

pub(super) struct Range {
    pub base: CommitId,
    pub head: CommitId,
    /// The base's, so that a branch cannot loosen its own gate.
    pub config: Option<Config>,
}

pub(super) async fn resolve(conductor: &Conductor, options: &ProveOptions) -> Result<Range> {
    let here = options.folder.as_deref().and_then(Reader::discover);
    let reader = here.map_or_else(|| conductor.project.reader(), Ok)?;
    let commit = |flag: &str, name: &str| {
        reader.commit(name).ok_or_else(|| {
            let hint = format!("Give {flag} a branch, tag or commit that this clone has.");
            Error::refused(format!("`{name}` is no commit here"), hint)
        })
    };

    let tip = commit("--head", options.head.as_deref().unwrap_or("HEAD"))?;
    let (name, target) = match &options.base {
        Some(name) => (name.clone(), commit("--base", name)?),
        None => usual_target(conductor, &reader)?,
    };
    let base = reader.merge_base(&target, &tip).ok_or_else(|| {
        let hint = "Name another --base. A shallow clone needs `git fetch --unshallow`.";
        Error::refused(format!("the head shares no history with {name}"), hint)
    })?;

    let config = config_at(conductor, &reader, &base)?;
    let head = match &options.head {
        Some(_) => tip,
        None => {
            let config = config.clone().unwrap_or_default();
            let git = Git::new(&conductor.launcher(&config), &reader.top);
            git.commit_working_tree(&reader, &tip, &never_committed(&config, &reader.top))
                .await?
        }
    };

    if reader.tree(&head) == reader.tree(&base) {
        let hint =
            "Switch to the branch with the work, or name it with --head, or an earlier --base.";
        return Err(Error::refused(
            format!("there is nothing to prove: the head is the same as {name}"),
            hint,
        ));
    }
    Ok(Range { base, head, config })
}

/// Only the usual target's own config may name another, unless it has none.
fn usual_target(conductor: &Conductor, reader: &Reader) -> Result<(String, CommitId)> {
    let local = conductor.project.target(&Config::default());
    let is_guess = local.as_ref().map_or(true, |(name, _)| {
        !matches!(name.as_str(), "main" | "master")
            && Some(name) == reader.current_branch().as_ref()
    });
    let remote = ["origin/HEAD", "origin/main", "origin/master"]
        .into_iter()
        .filter(|_| is_guess);
    let remote = remote
        .filter_map(|name| Some((name.to_owned(), reader.commit(name)?)))
        .next();
    let usual = remote.map_or(local, Ok)?;

    let config =
        config_at(conductor, reader, &usual.1)?.or_else(|| conductor.project.config().ok());
    let named = config.and_then(|config| config.integration.target_branch);
    let tip = |name: &String| {
        reader
            .branch_tip(name)
            .or_else(|| reader.commit(&format!("origin/{name}")))
    };
    Ok(named
        .and_then(|name| tip(&name).map(|tip| (name, tip)))
        .unwrap_or(usual))
}

fn config_at(conductor: &Conductor, reader: &Reader, commit: &CommitId) -> Result<Option<Config>> {
    let package = conductor.project.package();
    let Some(text) = reader.text(commit, &format!("{package}{FILE_NAME}")) else {
        return Ok(None);
    };
    let hint = format!(
        "That is the config of {}. Correct it there, or name another --base.",
        commit.short()
    );
    Config::parse(&text)
        .map(|config| Some(config.within(package)))
        .or_else(|problems| Problem::refuse(&problems, hint).map(|()| None))
}

/// What `init` would propose for the base, or for the head if the base shows no tests yet.
pub(super) async fn with_detected_config(context: &Context, range: &Range) -> Result<Context> {
    let mut config = Config::default();
    for commit in [&range.base, &range.head] {
        let checkout = Measurer::new(context).bare(commit).await?;
        let found = ecosystems::installed(checkout.folder());
        config.verify.commands = found.iter().flat_map(|one| one.test.clone()).collect();
        if *commit == range.base {
            config.worktree.setup = found.into_iter().flat_map(|one| one.setup).collect();
        }
        if !config.verify.commands.is_empty() {
            break;
        }
    }
    config.worktree.copy = context.project.local_settings();

    // The setup is only a guess, and the person may have all that it would install.
    let guessed = Context {
        config: Arc::new(config.clone()),
        ..context.clone()
    };
    let measurer = Measurer::new(&guessed);
    let Err(failure) = measurer.site(&range.base, &range.base).await? else {
        return Ok(guessed);
    };

    context.step.warn(format!(
        "`{}` failed, so the commands use what you have installed",
        failure.command
    ));
    crate::workspace::Workspace::new(context)
        .remove_measuring_checkout()
        .await?;
    config.worktree.setup.clear();
    Ok(Context {
        config: Arc::new(config),
        ..context.clone()
    })
}
