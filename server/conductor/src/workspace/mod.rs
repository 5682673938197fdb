//! Makes, readies, restores and removes the checkouts that work happens in.

pub(crate) mod ecosystems;
mod links;
mod measuring;
mod originals;
mod provision;
mod removed_packages;

use std::cell::Cell;
use std::fs;
use std::path::Path;
use std::rc::Rc;

use diablo_base::PLANS;
use diablo_base::error::At;
use diablo_base::evidence::CommandRun;
use diablo_base::id::CommitId;

use crate::context::Context;
use crate::git::checkout::Checkout;
use crate::git::pointers;
use crate::runner::Runner;
use crate::store::files;
use crate::{Error, Result};

pub(crate) use measuring::{MeasuringCheckout, SPOILED};
use provision::Provisioner;
pub(crate) use provision::never_committed;

#[derive(Clone)]
pub(crate) struct Workspace {
    context: Context,
    /// This command has brought the measuring checkout's copies and ignore rules up to date.
    furnished: Rc<Cell<bool>>,
}

impl Workspace {
    pub fn new(context: &Context) -> Self {
        Self {
            context: context.clone(),
            furnished: Rc::default(),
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
            self.remove(folder).await?;
            files::remove(&mark)?;
        }

        if self.existing_worktree(branch).is_none() && folder.join(".git").is_file() {
            pointers::rejoin(&self.context.project.reader()?.common_dir, folder);
        }

        let worktree = match self.existing_worktree(branch) {
            Some(worktree) => worktree,
            None => {
                self.move_aside(folder)?;
                self.add(folder, branch, true).await?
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

    /// A new checkout of a commit, on no branch.
    async fn detached(&self, folder: &Path, commit: &CommitId) -> Result<Checkout> {
        self.furnished.set(false);
        let checkout = self.add(folder, commit, false).await?;
        self.provisioner(&checkout)
            .write_excludes()
            .await
            .map(|()| checkout)
    }

    /// The person may have mended a copied file since the last command, so a newer one is taken.
    async fn furnish(&self, checkout: &Checkout) -> Result<()> {
        let provisioner = self.provisioner(checkout);
        provisioner.fill_submodules().await?;
        if !self.furnished.replace(true) {
            provisioner.copy_files(true)?;
            provisioner.write_excludes().await?;
        }
        Ok(())
    }

    /// Has the checkout's `node_modules` lead to its own workspace packages.
    pub fn redirect_links(&self, checkout: &Checkout) -> Result<()> {
        links::redirect(self.context.project.top(), checkout.folder())
    }

    /// Removes the checkouts that no agent works in, with the builds in them.
    pub async fn remove_measuring_checkout(&self) -> Result<()> {
        let Context {
            project, id, paths, ..
        } = &self.context;
        project.release_ports(id);
        self.remove(&paths.scratch_checkout()).await?;
        self.remove(&paths.measuring_checkout()).await
    }

    /// Whether submodules, `worktree.copy` and `worktree.setup` are in place as the config asks.
    pub fn is_ready(&self, checkout: &Checkout) -> bool {
        self.provisioner(checkout).is_done()
    }

    pub async fn make_ready(
        &self,
        worktree: &Checkout,
        base: &CommitId,
        runner: &Runner,
    ) -> Result<()> {
        let provisioner = self.provisioner(worktree);
        provisioner.fill_submodules().await?;
        provisioner.copy_files(false)?;

        let failure = provisioner
            .set_up(&self.context.config.worktree.setup, base, runner)
            .await?;
        failure.map_or(Ok(()), |run| Err(setup_failed(&run)))
    }

    /// Moves a checkout with no work in it to another commit, where setup must run again.
    pub async fn restart_at(&self, checkout: &Checkout, commit: &CommitId) -> Result<()> {
        checkout
            .git
            .run(&["reset", "--quiet", "--hard", commit])
            .await?;
        self.provisioner(checkout).forget()
    }

    fn provisioner<'a>(&'a self, checkout: &'a Checkout) -> Provisioner<'a> {
        Provisioner {
            context: &self.context,
            checkout,
        }
    }

    async fn add(&self, folder: &Path, start: &str, on_branch: bool) -> Result<Checkout> {
        files::create_ignored_folder(&self.context.project.worktrees())?;
        self.remove(folder).await?;

        let _lock = self.context.lock_repository("worktrees").await?;
        let (git, path) = (self.context.git(), folder.to_string_lossy());
        // Forgets one that was deleted by hand. `worktree prune` would forget the user's own too.
        git.attempt(&["worktree", "remove", "--force", "--force", &path])
            .await?;
        let mode = if on_branch { "--checkout" } else { "--detach" };
        git.run(&["worktree", "add", "--quiet", mode, &path, start])
            .await?;

        // The package may be too new to be in this commit.
        let package = self.context.project.within(folder);
        fs::create_dir_all(&package).at(&package)?;
        Checkout::open(&self.context.launcher, folder, on_branch.then_some(start))
            .ok_or_else(|| Error::failed(format!("git made no usable worktree at {path}")))
    }

    pub async fn remove(&self, folder: &Path) -> Result<()> {
        if !folder.exists() {
            return Ok(());
        }

        // By hand and first: git refuses a worktree with submodules, and a large build folder
        // would hold up other runs.
        files::remove(folder)?;

        let _lock = self.context.lock_repository("worktrees").await.ok();
        let forget = [
            "worktree",
            "remove",
            "--force",
            "--force",
            &folder.to_string_lossy(),
        ];
        self.context
            .git()
            .uninterruptible()
            .attempt(&forget)
            .await
            .map(drop)
    }
}

pub(crate) fn setup_failed(run: &CommandRun) -> Error {
    Error::failed(format!("worktree.setup failed\n{}", run.describe()))
}
