//! Moves the target branch, and with it the checkout that it is in. Git updates that file by file,
//! so a mark is left first, by which the next command can undo a landing that broke off.

use std::path::{Path, PathBuf};
use std::time::Duration;

use diablo_base::id::CommitId;
use diablo_host::files;
use diablo_host::git::Git;
use diablo_host::git::checkout::Checkout;
use diablo_host::git::read::Reader;
use diablo_host::process::crash::crash_point;
use diablo_host::process::keeper::sweep_run;
use serde::{Deserialize, Serialize};

use crate::context::Context;
use crate::{Error, Result};

/// A lock that is younger than the mark by more than this is someone else's.
const LONGEST_LANDING: Duration = Duration::from_secs(120);

#[derive(Serialize, Deserialize)]
struct Mark {
    run_id: String,
    folder: PathBuf,
    target: String,
    before: CommitId,
    merged: CommitId,
}

/// The caller holds the repository's lock on merging.
pub(super) async fn land(
    context: &Context,
    target: &str,
    before: &CommitId,
    merged: &CommitId,
) -> Result<()> {
    let (git, name) = (
        context.git().uninterruptible(),
        format!("refs/heads/{target}"),
    );

    // Moving the ref of a branch that is checked out would leave phantom changes there.
    let Some(checkout) = checked_out(context, &git, target).await? else {
        return git
            .run(&["update-ref", "-m", "diablo: merge", &name, merged, before])
            .await
            .map(drop);
    };
    require_clean(&checkout, before, merged).await?;

    let mark = Mark {
        run_id: context.launcher.run_id.clone(),
        folder: checkout.folder().to_owned(),
        target: target.to_owned(),
        before: before.clone(),
        merged: merged.clone(),
    };
    let file = context.project.landing_mark();
    files::replace(&file, serde_json::json!(mark).to_string())?;
    crash_point();

    let forward = [
        "merge",
        "--quiet",
        "--ff-only",
        "--no-autostash",
        "--no-overwrite-ignore",
        merged,
    ];
    let landed = checkout.git.run(&forward).await;
    if landed.is_ok() || undo(&checkout, &mark).await.is_ok() {
        files::remove(&file)?;
    }
    landed.map(drop)
}

async fn checked_out(context: &Context, git: &Git, target: &str) -> Result<Option<Checkout>> {
    let (own, name) = (context.project.reader()?, format!("refs/heads/{target}"));
    let listing = git.run(&["worktree", "list", "--porcelain", "-z"]).await?;

    for entry in listing
        .split("\0\0")
        .map(|entry| entry.split('\0').collect::<Vec<_>>())
    {
        let Some(folder) = entry[0].strip_prefix("worktree ").map(PathBuf::from) else {
            continue;
        };
        // Git names a checkout whose git folder is elsewhere by that folder.
        let folder = if folder == own.git_dir {
            own.top.clone()
        } else {
            folder
        };
        let places = [context.project.worktrees(), context.project.labs()];
        let is_ours = places.iter().any(|place| folder.starts_with(place))
            && !entry.contains(&format!("branch {name}").as_str());
        let Some(checkout) = open(git, &folder).filter(|_| !is_ours) else {
            continue;
        };

        let holds = |mark: &str| {
            let text = std::fs::read_to_string(checkout.private_file(mark));
            text.is_ok_and(|text| [target, &name].contains(&text.trim()))
        };
        if [
            "rebase-merge/head-name",
            "rebase-apply/head-name",
            "BISECT_START",
        ]
        .into_iter()
        .any(holds)
        {
            let cause = format!(
                "{target} is in the middle of a rebase or bisect in {}",
                folder.display()
            );
            return Err(Error::failed(cause).hint("Finish that first."));
        } else if entry.contains(&format!("branch {name}").as_str()) {
            return Ok(Some(checkout));
        }
    }
    Ok(None)
}

fn open(git: &Git, folder: &Path) -> Option<Checkout> {
    let reader = Reader::discover(folder)?;
    let git = Git {
        folder: folder.to_owned(),
        ..git.clone()
    };
    Some(Checkout {
        git,
        branch: reader.current_branch(),
        reader: reader.into(),
    })
}

/// Once this has passed, whatever differs in those paths after a failure is the landing's doing.
async fn require_clean(checkout: &Checkout, before: &CommitId, merged: &CommitId) -> Result<()> {
    let changes = checkout.changes_in("--untracked-files=no").await?;
    let mut paths = checkout.reader.changed_paths(before, merged)?;
    paths.retain(|path| {
        let is_there = checkout
            .folder()
            .join(path)
            .symlink_metadata()
            .is_ok_and(|found| !found.is_dir());
        changes.iter().any(|change| change.path == *path)
            || (is_there && !checkout.reader.holds(before, path))
    });

    match paths.is_empty() {
        true => Ok(()),
        false => Err(Error::failed(format!(
            "Your local changes to {} would be overwritten",
            paths.join(", ")
        ))
        .hint("Commit, stash or move them, then merge again.")),
    }
}

/// Puts the user's checkout back as it was before a landing that broke off, whichever issue's.
pub(super) async fn undo_broken_off(context: &Context) -> Result<()> {
    let file = context.project.landing_mark();
    if !file.exists() {
        return Ok(());
    }

    let _lock = context.lock_repository("merge").await?;
    let mark: Option<Mark> = std::fs::read(&file)
        .ok()
        .and_then(|bytes| serde_json::from_slice(&bytes).ok());
    if let Some(mark) = mark
        && let Some(checkout) = open(&context.git().uninterruptible(), &mark.folder)
    {
        sweep_run(&mark.run_id);
        let made = |path: &Path| path.metadata().and_then(|found| found.modified()).ok();
        let of_ref = checkout
            .reader
            .common_dir
            .join(format!("refs/heads/{}.lock", mark.target));
        for lock in ["index.lock", "HEAD.lock", "ORIG_HEAD.lock"]
            .map(|name| checkout.private_file(name))
            .iter()
            .chain([&of_ref])
        {
            let after = made(lock)
                .zip(made(&file))
                .and_then(|(lock, mark)| lock.duration_since(mark).ok());
            if after.is_some_and(|after| after < LONGEST_LANDING) {
                files::remove(lock)?;
            }
        }
        undo(&checkout, &mark).await?;
    }
    files::remove(&file)
}

/// A file that the person has edited since is left alone.
async fn undo(checkout: &Checkout, mark: &Mark) -> Result<()> {
    let (reader, head) = (&checkout.reader, checkout.head()?);
    if checkout.branch.as_ref() != Some(&mark.target) || reader.is_ancestor(&mark.merged, &head) {
        return Ok(());
    }

    let mut ours = Vec::new();
    for path in reader.changed_paths(&mark.before, &mark.merged)? {
        let file = checkout.folder().join(&path);
        let whole = async |commit: &CommitId| {
            checkout
                .git
                .attempt(&["cat-file", "--filters", &format!("{commit}:{path}")])
                .await
        };
        let is_ours = match std::fs::read(&file) {
            Ok(bytes) if !file.is_symlink() => {
                let written = String::from_utf8_lossy(&bytes);
                whole(&mark.merged)
                    .await?
                    .stdout
                    .starts_with(written.trim_end_matches('\u{fffd}'))
            }
            _ => !file.is_dir() || file.is_symlink(),
        };
        if is_ours && !reader.holds(&head, &path) {
            files::remove(&file)?;
        }
        ours.extend(is_ours.then_some(path));
    }
    checkout.lay_over(&head, &ours).await
}
