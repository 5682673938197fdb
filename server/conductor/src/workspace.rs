//! An issue's worktree.

use std::fs;
use std::path::Path;

use diablo_base::PLANS;
use diablo_base::error::At;
use diablo_base::id::CommitId;
use diablo_core::stored;
use diablo_host::files;
use diablo_host::git::checkout::Checkout;
use diablo_host::git::pointers;
use diablo_proof::checkouts::{self, Provisioner};

use crate::Result;
use crate::context::Context;

pub(crate) struct Workspace {
    context: Context,
    for_proof: diablo_proof::Context,
}

impl Workspace {
    pub fn new(context: &Context) -> Self {
        Self {
            context: context.clone(),
            for_proof: context.for_proof(),
        }
    }

    pub fn existing_worktree(&self, branch: &str) -> Option<Checkout> {
        Checkout::open(
            &self.context.launcher,
            self.context.paths.worktree(),
            Some(branch),
        )
    }

    /// The worktree on its branch. It is mended, or made again, if need be.
    pub async fn worktree(&self, branch: &str) -> Result<Checkout> {
        let (folder, mark) = (
            self.context.paths.worktree(),
            self.context.paths.cleaning_mark(),
        );
        if mark.exists() {
            checkouts::remove(&self.for_proof, folder).await?;
            files::remove(&mark)?;
        }

        if self.existing_worktree(branch).is_none() && folder.join(".git").is_file() {
            pointers::rejoin(&self.context.project.reader()?.common_dir, folder);
        }

        let worktree = match self.existing_worktree(branch) {
            Some(worktree) => worktree,
            None => {
                self.move_aside(folder)?;
                checkouts::add(&self.for_proof, folder, branch, true).await?
            }
        };

        worktree.clear_stale_locks();
        self.provisioner(&worktree).write_excludes().await?;
        files::create_ignored_folder(&folder.join(PLANS))?;
        Ok(worktree)
    }

    /// Files in the worktree's place may be a person's, so they are kept.
    fn move_aside(&self, folder: &Path) -> Result<()> {
        let Context {
            project,
            paths,
            launcher,
            step,
            ..
        } = &self.context;
        if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
            let aside = paths.state().join(format!("stray-{}", launcher.run_id));
            fs::rename(folder, &aside).at(folder)?;

            let (from, to) = (project.display(folder), project.display(&aside));
            step.warn(format!("{from} was no worktree; it is now {to}"));
        }
        Ok(())
    }

    pub fn provisioner<'a>(&'a self, checkout: &'a Checkout) -> Provisioner<'a> {
        Provisioner {
            context: &self.for_proof,
            checkout,
        }
    }

    /// Whether submodules, `worktree.copy` and `worktree.setup` are in place as the config asks.
    pub fn is_ready(&self, worktree: &Checkout) -> bool {
        let provisioner = self.provisioner(worktree);
        provisioner.is_done()
            || provisioner.is_done_as(&stored::setup_fingerprint(&self.context.config.worktree))
    }

    /// Moves a checkout with no work in it to another commit, where setup must run again.
    pub async fn restart_at(&self, checkout: &Checkout, commit: &CommitId) -> Result<()> {
        checkout
            .git
            .run(&["reset", "--quiet", "--hard", commit])
            .await?;
        self.provisioner(checkout).forget()
    }

    /// Removes all of the checkouts, with the builds in them.
    pub async fn remove(&self) -> Result<()> {
        let Context {
            project, id, paths, ..
        } = &self.context;
        project.ports().release(id.as_str());
        for name in stored::checkouts_beside_the_worktree(id.as_str()) {
            checkouts::remove(&self.for_proof, &paths.worktree().with_file_name(name)).await?;
        }
        self.context.lab().remove().await?;
        checkouts::remove(&self.for_proof, paths.worktree()).await
    }
}
