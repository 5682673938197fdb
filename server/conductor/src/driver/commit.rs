//! Puts work on the branch, with the user's hooks and signing.

use super::{Driver, Performed};
use crate::git::Output;
use crate::history::event::{Event, Step, StepOutcome};
use crate::text::fenced;
use crate::{Error, Result};

/// Marks the issue's commits, so that they are known after a squash or in another clone.
pub(crate) const ISSUE_TRAILER: &str = "Diablo-Issue";

impl Driver<'_> {
    pub(super) async fn commit(&mut self, step: &Step) -> Performed {
        self.worktree.clear_stale_locks();
        let (tree, forbidden) = self.undo_forbidden().await?;
        if let Some(feedback) = forbidden.or(self.unstage_nested_repositories(&tree).await?) {
            return Ok(StepOutcome::Rejected { feedback });
        }
        let id = &self.session.id;
        let (subject, stage) = match step.stage {
            Some(number) => (format!("feat({id}): stage {number} - {}", step.title), number.to_string()),
            None => (format!("fix({id}): changes for final verification"), "final".to_owned()),
        };
        let message = format!("{subject}\n\n{ISSUE_TRAILER}: {id}\nDiablo-Stage: {stage}");
        if let Some(feedback) = self.commit_tree(tree, &message).await? {
            return Ok(StepOutcome::Rejected { feedback });
        }
        // Counted from the log's last commit, so that one made just before a crash is found, not made again.
        let commit = self.worktree.head()?;
        let base = self.base_under(&commit);
        if base != self.base {
            (self.base, self.bench) = (base, None);
            self.fails_on_base.clear();
        }
        let (reader, known) = (&self.worktree.reader, &self.state().head);
        let ancestry = std::iter::successors(Some(commit.clone()), |child| reader.commit(&format!("{child}^")));
        let commits = ancestry.take_while(|commit| !reader.is_ancestor(commit, known)).count() as u32;
        Ok(StepOutcome::Committed { commit, commits })
    }

    /// Git commits only a pointer to a repository inside the worktree, so the commands would pass on files that the
    /// branch does not hold. Returns feedback if there is one.
    async fn unstage_nested_repositories(&self, tree: &str) -> Result<Option<String>> {
        let worktree = &self.worktree;
        let submodules = worktree.reader.text(tree, ".gitmodules").unwrap_or_default();
        let mut nested = worktree.reader.changed_paths(&self.base, tree)?;
        nested.retain(|path| worktree.folder().join(path).join(".git").exists() && !submodules.contains(path.as_str()));
        worktree.git.for_paths(&["rm", "-rfq", "--cached", "--ignore-unmatch"], &nested).await?;
        Ok((!nested.is_empty()).then(|| {
            format!(
                "{} is a git repository of its own, so its files cannot be committed. Remove its .git.",
                nested.join(", ")
            )
        }))
    }

    /// Commits the staged tree and leaves the worktree clean. Returns feedback when that was turned down.
    async fn commit_tree(&self, mut tree: String, message: &str) -> Result<Option<String>> {
        let worktree = &self.worktree;
        let mut rejection: Option<Output> = None;
        // A hook may reformat files, and then accept or reject. Either way its version is tried next.
        for _ in 0..3 {
            if worktree.clean_snapshot()?.tree != tree || worktree.private_file("MERGE_HEAD").exists() {
                let output = worktree.git.attempt(&["commit", "--quiet", "--message", message]).await?;
                match output.code {
                    Some(0) => rejection = None,
                    // Git's own failures exit 128.
                    Some(1) => rejection = Some(output),
                    _ => return Err(output.error("commit")),
                }
            }
            let left = worktree.changes().await?;
            if left.is_empty() {
                return Ok(None);
            }
            let tried = std::mem::replace(&mut tree, worktree.stage().await?);
            if tree == tried && rejection.is_none() {
                let paths: Vec<_> = left.into_iter().map(|(path, _)| path).collect();
                return Ok(Some(format!("Changes inside {} cannot go into this branch. Undo them.", paths.join(", "))));
            } else if tree == tried {
                break;
            }
        }
        match rejection {
            Some(output) => Ok(Some(format!("A git hook rejected the commit.\n{}", fenced(&output.stderr)))),
            // A hook that rewrites a file on every commit never settles.
            None => worktree.restore(&worktree.clean_snapshot()?).await.map(|()| None),
        }
    }

    /// Brings back the work of someone who left the branch.
    pub(super) async fn return_to_branch(&self) -> Result<()> {
        let (worktree, branch) = (&self.worktree, self.session.branch_name());
        if worktree.is_on_branch() {
            return Ok(());
        }
        let git = &worktree.git;
        git.attempt(&["rebase", "--quit"]).await?;
        let (head, tree) = (worktree.head()?, worktree.stage().await?);
        let tip = worktree.reader.branch_tip(&branch).unwrap_or_else(|| self.state().head.clone());
        if worktree.reader.is_ancestor(&tip, &head) {
            return git.run(&["checkout", "--quiet", "-B", &branch]).await.map(drop);
        }
        let elsewhere = git.run(&["commit-tree", &tree, "-p", &head, "-m", "Work done off the branch"]).await?;
        git.run(&["checkout", "--quiet", "--force", "-B", &branch, &tip]).await?;
        if !git.succeeds(&["merge", "--squash", "--ff", &elsewhere]).await? {
            git.run(&["reset", "--quiet", "--hard"]).await?;
            let patch = self.session.step_file("off-branch.patch")?;
            git.write_diff(&["--binary", &format!("{tip}...{elsewhere}")], &patch).await?;
            let cause = format!(
                "Work done off {branch} conflicts with it\nIt is saved as {}.",
                self.session.project.display(&patch)
            );
            return Err(Error::failed(cause));
        }
        Ok(())
    }

    /// What a person did in the worktree between runs is theirs: it is committed and verified, not guarded.
    pub(super) async fn take_in_changes_by_hand(&mut self) -> Result<()> {
        if !self.state().is_in_a_persons_hands() {
            return Ok(());
        }
        self.return_to_branch().await?;
        // A Worker that has not finished goes on over its own files.
        if !self.state().uncommitted_work && !self.worktree.changes().await?.is_empty() {
            let message = format!("chore({0}): changes made by hand\n\n{ISSUE_TRAILER}: {0}", self.session.id);
            if let Some(refusal) = self.commit_tree(self.worktree.stage().await?, &message).await? {
                return Err(Error::failed(format!(
                    "The changes made by hand in the worktree cannot be committed\n{refusal}"
                )));
            }
        }
        let head = self.worktree.head()?;
        if head == self.state().head { Ok(()) } else { self.session.record(Event::OutsideChange { head }) }
    }
}
