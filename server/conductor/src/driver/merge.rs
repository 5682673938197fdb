//! Merges a done branch into its target without switching, stashing or committing anything of the user's.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::commit::ISSUE_TRAILER;
use super::session::Session;
use crate::git::Git;
use crate::git::checkout::Checkout;
use crate::git::read::Reader;
use crate::history::event::{Branch, Event};
use crate::{Error, ErrorKind, Issue, Outcome, Result};

/// How often the target may move under a merge before it gives up.
const TRIES: u32 = 3;

impl Session {
    /// The caller has made sure that every criterion is proven.
    pub(crate) async fn integrate(&mut self, issue: &Issue) -> Result<Outcome> {
        let Some(branch) = self.state().branch.clone() else {
            return Err(Error::failed("there is no branch to merge"));
        };
        let merged = self.merge(&branch, issue).await;
        self.remove_checkout(&self.paths.scratch_checkout()).await?;
        match merged {
            Ok(commit) => self.record(Event::Merged { target: branch.target, commit }).map(|()| Outcome::Done),
            Err(error) if error.kind == ErrorKind::Interrupted => Ok(Outcome::Interrupted),
            Err(error) => self.record(Event::MergeFailed { cause: error.to_string() }).map(|()| Outcome::Halted),
        }
    }

    async fn merge(&self, branch: &Branch, issue: &Issue) -> Result<String> {
        self.pulse.begin(0, format!("Merging into {}", branch.target), self.state().usage);
        let _turn = self.take_turn("merge").await?;
        let (reader, verified) = (self.project.reader()?, self.state().done.clone().unwrap_or_default());
        let tip = reader.branch_tip(&branch.name).or_else(|| reader.commit(&verified));
        let tip = tip.ok_or_else(|| Error::failed(format!("The branch {} and its commits are gone", branch.name)))?;
        if !reader.is_ancestor(&verified, &tip) {
            return Err(Error::failed(format!("{} no longer holds the verified commit", branch.name))
                .hint(format!("Run `diablo verify {}`.", self.id)));
        }
        let target_tip = || {
            reader
                .branch_tip(&branch.target)
                .ok_or_else(|| Error::failed(format!("There is no branch {}", branch.target)))
        };
        for _ in 0..TRIES {
            let before = target_tip()?;
            if reader.is_ancestor(&tip, &before) {
                return Ok(before);
            }
            let scratch = self.scratch_checkout(&before).await?;
            let merged = self.merge_in(&scratch, branch, &tip).await?;
            if reader.tree(&merged) != reader.tree(&verified) {
                self.measure_merge(&scratch, issue).await?;
            }
            if target_tip()? == before {
                return self.land(&branch.target, &before, &merged).await.map(|()| merged);
            }
        }
        Err(Error::failed(format!("{} kept moving while the merge was measured", branch.target)))
    }

    async fn merge_in(&self, scratch: &Checkout, branch: &Branch, tip: &str) -> Result<String> {
        let message = format!("Merge branch '{}'\n\n{ISSUE_TRAILER}: {}", branch.name, self.id);
        let output = scratch
            .git
            .attempt(&["merge", "--no-ff", "--commit", "--no-edit", "--no-rerere-autoupdate", "-m", &message, tip])
            .await?;
        if output.code == Some(0) {
            return scratch.head();
        }
        let conflicts = scratch.git.list(&["diff", "--name-only", "-z", "--diff-filter=U"]).await?;
        if conflicts.is_empty() {
            return Err(output.error("merge"));
        }
        let (target, folder) = (&branch.target, self.project.display(self.paths.worktree()));
        Err(Error::failed(format!("{} conflicts with {target} in {}", branch.name, conflicts.join(", "))).hint(
            format!("Run `git merge {target}` in {folder}, resolve and commit, then `diablo verify {}`.", self.id),
        ))
    }

    async fn measure_merge(&self, scratch: &Checkout, issue: &Issue) -> Result<()> {
        let checks: BTreeSet<_> = self.checks(&issue.contract()).into_iter().map(|(.., command)| command).collect();
        let commands = &self.config.verify.commands;
        if commands.is_empty() && checks.is_empty() {
            return Ok(());
        }
        self.provision(scratch).await?;
        for command in commands.iter().chain(checks.iter().filter(|check| !commands.contains(check))) {
            let run = self.shell(command, scratch).await?;
            if !(run.holds() || (run.passed() && !checks.contains(command))) {
                let hint = format!(
                    "Merge the target into the branch in its worktree, then `diablo run {} --note \"…\"`.",
                    self.id
                );
                return Err(Error::failed(format!("On the merged tree, {}", run.describe())).hint(hint));
            }
        }
        Ok(())
    }

    /// Moving the ref of a branch that is checked out would leave phantom changes there.
    async fn land(&self, target: &str, before: &str, merged: &str) -> Result<()> {
        let (git, name) = (self.git().uninterruptible(), format!("refs/heads/{target}"));
        let own = self.project.reader()?;
        let listing = git.run(&["worktree", "list", "--porcelain", "-z"]).await?;
        for entry in listing.split("\0\0").map(|entry| entry.split('\0').collect::<Vec<_>>()) {
            let Some(folder) = entry[0].strip_prefix("worktree ").map(PathBuf::from) else { continue };
            // Git names a checkout whose git folder is elsewhere by that folder.
            let folder = if folder == own.git_dir { own.top.clone() } else { folder };
            let Some(reader) = Reader::discover(&folder) else { continue };
            let marks = ["rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"];
            let holds = |mark: &&str| {
                std::fs::read_to_string(reader.git_dir.join(mark))
                    .is_ok_and(|text| [target, &name].contains(&text.trim()))
            };
            if marks.iter().any(holds) {
                return Err(Error::failed(format!(
                    "{target} is in the middle of a rebase or bisect in {}",
                    folder.display()
                ))
                .hint("Finish that first."));
            } else if entry.contains(&format!("branch {name}").as_str()) {
                let forward = ["merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore", merged];
                return Git { folder, ..git }.run(&forward).await.map(drop);
            }
        }
        git.run(&["update-ref", "-m", "diablo: merge", &name, merged, before]).await.map(drop)
    }
}
