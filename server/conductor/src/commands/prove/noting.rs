//! A working tree at one moment, for a proof to start from later.

use std::path::{Path, PathBuf};

use diablo_base::id::{CommitId, TreeId};
use diablo_host::git::read::Reader;
use diablo_host::git::{Git, scratch};
use diablo_proof::checkouts::never_committed;
use serde::{Deserialize, Serialize};

use crate::context::proof_settings;
use crate::store::labs;
use crate::{Conductor, Error, Project, Result};

/// The errand whose repository keeps such trees, apart from the user's.
pub(super) const HOOK: &str = "hook";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Since {
    pub(crate) commit: CommitId,
    pub(crate) tree: TreeId,
    /// Tells this piece of work from others.
    pub(super) name: String,
    /// Where the user's checkout stood.
    tip: CommitId,
    branch: Option<String>,
}

pub(super) fn repository_of(project: &Project, errand: &str) -> PathBuf {
    project
        .measuring_checkout(&format!(".{errand}"))
        .with_file_name(".repository")
}

pub(super) fn reader(project: &Project) -> Result<Reader> {
    Reader::discover(&repository_of(project, HOOK))
        .ok_or_else(|| Error::failed("the noted tree is gone"))
}

/// Runs none of the project's commands. At a start, what has piled up may go.
pub(super) async fn note(
    conductor: &Conductor,
    folder: &Path,
    name: &str,
    is_start: bool,
) -> Result<Since> {
    let (project, place) = (&conductor.project, repository_of(&conductor.project, HOOK));
    let (config, here) = (
        conductor.config_as_written()?,
        Reader::discover(folder).map_or_else(|| project.reader(), Ok)?,
    );
    let tip = here
        .commit("HEAD")
        .ok_or_else(|| Error::refused("the repository has no commits", "Make a first one."))?;

    let mut launcher = conductor.launcher(&config);
    // It is the person's own git, in their own checkout.
    launcher.sandbox = None;
    let git = Git::new(&launcher, &here.top);
    if is_start && scratch::is_overgrown(&place) {
        diablo_host::files::remove(&place)?;
    }
    labs::note_use(project, &format!(".{HOOK}"))?;
    scratch::create(&git, &here, &place).await?;

    let (kept, ignored) = (
        reader(project)?,
        never_committed(&proof_settings(&config), &here.top),
    );
    let commit = git
        .commit_working_tree(&here, &tip, &ignored, &kept)
        .await?;
    Ok(Since {
        tree: kept.tree(&commit).unwrap_or_default(),
        name: name.into(),
        branch: here.current_branch(),
        commit,
        tip,
    })
}

/// What a switch to another branch brought is not the agent's work. Nor can a tree that is gone be the base.
pub(super) fn start_for(project: &Project, start: Since, now: &Since) -> Result<Since> {
    let kept = reader(project)?;
    let has_switched = start.branch != now.branch && !kept.is_ancestor(&start.tip, &now.tip);
    Ok(match has_switched || kept.tree(&start.commit).is_none() {
        true => Since {
            commit: now.tip.clone(),
            tree: kept.tree(&now.tip).unwrap_or_default(),
            ..now.clone()
        },
        false => start,
    })
}
