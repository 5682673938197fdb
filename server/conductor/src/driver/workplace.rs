//! Makes, mends and removes the branch and the checkouts that work happens in.

use std::fs;
use std::path::Path;

use super::provision::READY;
use super::session::Session;
use crate::error::At;
use crate::git::checkout::Checkout;
use crate::history::event::{Branch, Event};
use crate::history::state::Phase;
use crate::store::files;
use crate::store::project::PLANS;
use crate::{Error, Result};

impl Session {
    /// The worktree, on its branch, with the plan in it. Whatever of that is missing is made again.
    pub(crate) async fn worktree(&mut self) -> Result<Checkout> {
        self.ensure_branch().await?;
        let (folder, branch) = (self.paths.worktree().to_owned(), self.branch_name());
        if self.existing_worktree().is_none() && folder.join(".git").is_file() {
            // The repository may have been moved.
            self.git().attempt(&["worktree", "repair", &folder.to_string_lossy()]).await?;
        }
        let worktree = match self.existing_worktree() {
            Some(worktree) => worktree,
            None => {
                if fs::read_dir(&folder).is_ok_and(|mut entries| entries.next().is_some()) {
                    let aside = self.paths.state().join(format!("stray-{}", self.launcher.run_id));
                    fs::rename(&folder, &aside).at(&folder)?;
                    self.warn(format!(
                        "{} was no worktree; it is now {}",
                        self.project.display(&folder),
                        self.project.display(&aside)
                    ))?;
                }
                self.add_checkout(&folder, &branch, true).await?
            }
        };
        worktree.clear_stale_locks();
        self.write_excludes(&worktree).await?;
        files::create_ignored_folder(&folder.join(PLANS))?;
        self.follow_target(&worktree).await?;
        let state = self.state();
        let drafted = state.draft.as_ref().and_then(|talk| talk.text.as_ref()).or(state.proposal.as_ref());
        if let Some(text) = drafted.or(state.frozen.as_ref().map(|frozen| &frozen.text)) {
            files::create(&self.paths.plan(), text)?;
        }
        Ok(worktree)
    }

    async fn ensure_branch(&mut self) -> Result<()> {
        let (reader, name) = (self.project.reader()?, self.branch_name());
        let tip = reader.branch_tip(&name);
        let create =
            async |commit: &str| self.git().run(&["update-ref", &format!("refs/heads/{name}"), commit, ""]).await;
        if self.state().branch.is_some() {
            if tip.is_some() {
                return Ok(());
            } else if let Some(commit) = reader
                .commit(&format!("refs/remotes/origin/{name}"))
                .filter(|remote| reader.is_ancestor(&self.state().head, remote))
                .or_else(|| reader.commit(&self.state().head))
            {
                create(&commit).await?;
                return self.warn(format!("The branch {name} was missing, and is back at its last commit"));
            }
        }
        let (target, target_tip) = self.project.target(&self.config)?;
        let base = match tip {
            Some(tip) => reader.merge_base(&target_tip, &tip).ok_or_else(|| {
                Error::failed(format!("the branch {name} exists and shares no history with {target}"))
                    .hint("Rename or delete it.")
            })?,
            None => create(&target_tip).await.map(|_| target_tip)?,
        };
        self.record(Event::BranchCut(Branch { name, target, base }))
    }

    /// A branch with no work on it yet starts from where the target is now, not from where it was at planning.
    async fn follow_target(&mut self, worktree: &Checkout) -> Result<()> {
        let state = self.state();
        let untouched = state.passed.is_empty() && !state.uncommitted_work && state.attempt.phase == Phase::Start;
        let Some(branch) = state.branch.clone().filter(|branch| untouched && branch.base == state.head) else {
            return Ok(());
        };
        let (target, tip) = self.project.target(&self.config)?;
        let is_empty = worktree.is_on_branch() && [&branch.base, &tip].contains(&&worktree.head()?);
        if tip == branch.base || !is_empty || !worktree.changes().await?.is_empty() {
            return Ok(());
        }
        worktree.git.run(&["reset", "--quiet", "--hard", &tip]).await?;
        files::remove(&worktree.private_file(READY))?;
        self.record(Event::BranchCut(Branch { target, base: tip, ..branch }))
    }

    async fn add_checkout(&self, folder: &Path, start: &str, on_branch: bool) -> Result<Checkout> {
        files::create_ignored_folder(&self.project.worktrees())?;
        self.remove_checkout(folder).await?;
        let _turn = self.take_turn("worktrees").await?;
        let (git, path) = (self.git(), folder.to_string_lossy());
        // Forgets one that was deleted by hand. `worktree prune` would forget the user's own as well.
        git.attempt(&["worktree", "remove", "--force", "--force", &path]).await?;
        git.run(&["worktree", "add", "--quiet", if on_branch { "--checkout" } else { "--detach" }, &path, start])
            .await?;
        Checkout::open(&self.launcher, folder, on_branch.then_some(start))
            .ok_or_else(|| Error::failed(format!("git made no usable worktree at {path}")))
    }

    /// A ready checkout of a commit, on no branch.
    pub(super) async fn scratch_checkout(&self, commit: &str) -> Result<Checkout> {
        let checkout = self.add_checkout(&self.paths.scratch_checkout(), commit, false).await?;
        self.write_excludes(&checkout).await.map(|()| checkout)
    }

    pub(crate) async fn remove_checkout(&self, folder: &Path) -> Result<()> {
        if !folder.exists() {
            return Ok(());
        }
        // By hand and first: git refuses a worktree with submodules, and a large build folder would hold up other runs.
        files::remove(folder)?;
        let _turn = self.take_turn("worktrees").await.ok();
        self.git()
            .uninterruptible()
            .attempt(&["worktree", "remove", "--force", "--force", &folder.to_string_lossy()])
            .await
            .map(drop)
    }
}
