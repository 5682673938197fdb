//! Who may change what. The guards compare trees, touch the worktree only, and save what they undo.

pub(crate) mod instructions;
mod resolution;
mod stray;

use diablo_base::MAX_FILE_BYTES;
use diablo_base::evidence::Snapshot;
use diablo_base::globs::PathSet;
use diablo_base::id::{CommitId, TreeId};
use diablo_base::text::bounded;
use diablo_core::history::state::State;
use diablo_core::protected::Protected;
use diablo_host::files;
use diablo_host::git::checkout::Checkout;
use diablo_proof::change::UnfitFiles;

use crate::Result;
use crate::context::Context;
use crate::store::forks::Forks;
use crate::store::sources::Sources;

/// The guards of one worktree.
pub(crate) struct Guards {
    context: Context,
    worktree: Checkout,
}

/// A Worker's work once the guards have been over it.
pub(crate) struct Inspection {
    /// What is staged, if there is no feedback.
    pub tree: TreeId,
    /// Why the attempt fails.
    pub feedback: Option<String>,
}

impl Guards {
    pub fn new(context: &Context, worktree: &Checkout) -> Self {
        Self {
            context: context.clone(),
            worktree: worktree.clone(),
        }
    }

    pub fn protected(&self, base: &CommitId) -> Protected {
        let on_base = |path: &str| self.worktree.reader.text(base, path);
        let Context {
            config,
            project,
            id,
            ..
        } = &self.context;
        Protected::new(
            config,
            project.package(),
            &Sources(project).own_paths(id),
            &on_base,
        )
    }

    /// Goes back to a snapshot. Returns where the patch is, unless only `harmless` paths changed.
    pub async fn undo_since(
        &self,
        snapshot: &Snapshot,
        harmless: &[String],
    ) -> Result<Option<String>> {
        let worktree = self.worktree.uninterruptible();
        let moved =
            !worktree.is_on_branch() || worktree.head().ok().as_ref() != Some(&snapshot.head);
        if !moved && worktree.snapshot().await?.tree == snapshot.tree {
            return Ok(None);
        }

        let tree = worktree.stage().await?;
        let changed = worktree.reader.changed_paths(&snapshot.tree, &tree)?;
        let mut saved = None;
        if moved || changed.iter().any(|path| !harmless.contains(path)) {
            let patch = self.context.step.file("undone.patch")?;
            worktree
                .git
                .write_diff(&["--binary", &snapshot.tree, &tree], &patch)
                .await?;
            self.context.mask_file(&patch)?;
            saved = Some(self.context.project.display(&patch));
        }

        worktree.restore(snapshot).await.map(|()| saved)
    }

    /// Puts the frozen plan back. Returns where the patch is, if it had been changed.
    pub fn restore_plan(&self, frozen: &str) -> Result<Option<String>> {
        let Context {
            project,
            paths,
            step,
            ..
        } = &self.context;
        let (path, name) = (paths.plan(), paths.artifact("plan"));
        let (now, _) = files::read_start(&path, 2 * MAX_FILE_BYTES).unwrap_or_default();
        if now == frozen {
            return Ok(None);
        }

        let patch = step.file("undone-plan.patch")?;
        let diff = similar::TextDiff::from_lines(frozen, &now);
        let (before, after) = (format!("a/{name}"), format!("b/{name}"));
        files::replace(
            &patch,
            diff.unified_diff().header(&before, &after).to_string(),
        )?;

        self.context.mask_file(&patch)?;

        files::remove(&path)?;
        files::create_ignored_folder(path.parent().unwrap_or(&path))?;
        files::replace(&path, frozen)?;
        Ok(Some(project.display(&patch)))
    }

    /// Brings back the work of someone who left the branch. `last_known` serves if it was deleted.
    pub async fn return_to_branch(&self, last_known: &CommitId) -> Result<()> {
        stray::return_to_branch(&self.context, &self.worktree, last_known).await
    }

    /// Stages the Worker's work, and takes out of it what no Worker may commit.
    pub async fn inspect_work(&self, state: &State) -> Result<Inspection> {
        let (worktree, since) = (&self.worktree, &state.work.head);
        self.return_to_branch(since).await?;
        if let Some(feedback) = self.unfinished_merge().await? {
            return Ok(Inspection {
                tree: TreeId::default(),
                feedback: Some(feedback),
            });
        }
        worktree.reveal_hidden().await?;
        let mut tree = worktree.stage().await?;
        let update = state.work.update.as_ref();
        if let Some(update) = update {
            if let Some(feedback) = resolution::fault(&worktree.reader, update, &tree) {
                return Ok(Inspection {
                    tree,
                    feedback: Some(feedback),
                });
            }
            tree = resolution::keep_targets_changes(worktree, update, &tree).await?;
        }
        let start: &str = update.map_or(since, |update| &update.state.tree);

        // What came in with a merge of the target is not the Worker's.
        let (reader, head) = (&worktree.reader, worktree.head()?);
        let (base, base_now) = (
            reader.base_under(state, since),
            reader.base_under(state, &head),
        );
        let base_now = update.map_or(base_now, |update| update.base.clone());
        let mut changed = reader.changed_paths(start, &tree)?;
        changed.retain(|path| reader.blob(&tree, path) != reader.blob(&base_now, path));

        let copied = PathSet::anchored(&self.context.config.worktree.copy);
        let (private, mut forbidden): (Vec<_>, Vec<_>) = changed.into_iter().partition(|path| {
            (copied.covers(path) || path.starts_with(".plans/"))
                && reader.blob(&base, path).is_none()
        });
        let (protected, plan) = (self.protected(&base), state.plan.parsed());
        let is_allowed = |path: &str| {
            (state.plan.is_approved() && plan.lists(path))
                || update.is_some_and(|update| update.conflicts.iter().any(|one| one == path))
        };
        forbidden.retain(|path| {
            let texts = || [start, &tree].map(|revision| reader.text(revision, path));
            !is_allowed(path) && protected.forbids(path, texts)
        });

        let max_bytes = self.context.config.limits.max_file_bytes.get();
        let unfit = UnfitFiles {
            reader,
            base: &base_now,
            max_bytes,
            home: self.context.project.top(),
            secrets: &self.context.secrets,
            is_allowed: &is_allowed,
        };
        let mut unfit_files = unfit.between(since, &tree)?;
        unfit_files.retain(|(path, _)| {
            !private.contains(path) && reader.blob(&tree, path) != reader.blob(&base_now, path)
        });

        if !(private.is_empty() && forbidden.is_empty() && reader.is_ancestor(since, &head))
            || unfit.is_in_history(since, &head)?
        {
            // The Worker's own commits hold what must not stay in history, so their work goes
            // into one new commit.
            worktree
                .git
                .run(&["reset", "--quiet", "--soft", since])
                .await?;
            worktree
                .git
                .for_paths(&["rm", "-rfq", "--cached", "--sparse"], &private)
                .await?;
            tree = worktree.staged_tree().await?;
        }

        let undone = self.undo_paths(start, &tree, &forbidden).await?;
        let nested = self.unstage_nested_repositories(&base, &tree).await?;
        let faults: Vec<_> = [undone, nested, unfit_feedback(&unfit_files)]
            .into_iter()
            .flatten()
            .collect();
        if !unfit_files.is_empty() {
            // Staged, it would go into the next commit even once git ignores it.
            worktree.git.run(&["reset", "--quiet"]).await?;
        }
        Ok(Inspection {
            tree,
            feedback: (!faults.is_empty()).then(|| faults.join("\n")),
        })
    }

    /// A Worker can write a hook, so what a hook put into the commit is held to the same rules.
    /// Returns feedback, with the commit taken back, if it breaks one.
    pub async fn inspect_hooks_change(&self, state: &State) -> Result<Option<String>> {
        let committed = self.worktree.clean_snapshot()?;
        let Inspection { tree, feedback } = self.inspect_work(state).await?;

        let fault = match feedback {
            Some(fault) => fault,
            None if self.worktree.head()? != committed.head => {
                "It committed a file that no commit may hold, such as one of worktree.copy.".into()
            }
            None if tree != committed.tree => {
                return self.worktree.restore(&committed).await.map(|()| None);
            }
            None => return Ok(None),
        };
        Ok(Some(format!("A git hook changed the commit.\n{fault}")))
    }

    /// Staging would pass a conflict off as resolved, even one that leaves no markers.
    async fn unfinished_merge(&self) -> Result<Option<String>> {
        let marks = [
            "MERGE_HEAD",
            "CHERRY_PICK_HEAD",
            "REVERT_HEAD",
            "AUTO_MERGE",
        ];
        if !marks
            .iter()
            .any(|name| self.worktree.private_file(name).exists())
        {
            return Ok(None);
        }

        let paths = self.worktree.conflicts().await?;
        Ok((!paths.is_empty()).then(|| {
            format!(
                "A merge is unfinished: {} still conflicts. Nothing was committed. Resolve and \
                 `git add` it, or abort the merge.",
                bounded(&paths.join(", "), 2000)
            )
        }))
    }

    /// Why a person's own changes in the worktree may not be committed for them.
    pub fn unfit_by_hand(&self, state: &State, tree: &TreeId) -> Result<Option<String>> {
        let (head, plan) = (self.worktree.head()?, state.plan.parsed());
        let unfit = UnfitFiles {
            reader: &self.worktree.reader,
            base: &head,
            home: self.context.project.top(),
            secrets: &self.context.secrets,
            max_bytes: self.context.config.limits.max_file_bytes.get(),
            is_allowed: &|path| state.plan.is_approved() && plan.lists(path),
        };
        Ok(unfit_feedback(&unfit.between(&head, tree)?))
    }

    async fn undo_paths(
        &self,
        since: &str,
        tree: &TreeId,
        paths: &[String],
    ) -> Result<Option<String>> {
        if paths.is_empty() {
            return Ok(None);
        }

        let patch = self.context.step.file("undone.patch")?;
        let specs: Vec<_> = paths
            .iter()
            .map(|path| format!(":(literal){path}"))
            .collect();
        let mut options = vec!["--binary", since, tree, "--"];
        options.extend(specs.iter().map(String::as_str));
        self.worktree.git.write_diff(&options, &patch).await?;
        self.context.mask_file(&patch)?;

        self.worktree.lay_over(since, paths).await?;
        Ok(Some(undone(paths, &self.context.project.display(&patch))))
    }

    /// Git commits only a pointer to a repository inside the worktree, so the branch would not
    /// hold its files. Returns feedback if there is one.
    async fn unstage_nested_repositories(
        &self,
        base: &CommitId,
        tree: &TreeId,
    ) -> Result<Option<String>> {
        let worktree = &self.worktree;
        let submodules = worktree
            .reader
            .text(tree, ".gitmodules")
            .unwrap_or_default();
        let mut nested = worktree.reader.changed_paths(base, tree)?;
        nested.retain(|path| {
            worktree.folder().join(path).join(".git").exists() && !submodules.contains(path)
        });

        worktree
            .git
            .for_paths(&["rm", "-rfq", "--cached", "--ignore-unmatch"], &nested)
            .await?;
        Ok((!nested.is_empty()).then(|| {
            format!(
                "{} is a git repository of its own, so its files cannot be committed. \
                 Remove its .git.",
                nested.join(", ")
            )
        }))
    }
}

/// The feedback for a Worker that changed what judges it.
pub(crate) fn undone(paths: &[String], patch: &str) -> String {
    format!(
        "The Worker changed {}, which judges its work.\nThat was undone, and saved as {patch}. \
         Only a plan that a person approved can allow it, by listing the file under Target Files.",
        bounded(&paths.join(", "), 2000)
    )
}

/// The reason, one file to a line.
fn unfit_feedback(files: &[(String, String)]) -> Option<String> {
    let mut lines: Vec<_> = files
        .iter()
        .take(20)
        .map(|(path, why)| format!("{path} {why}."))
        .collect();
    lines.push(
        "Nothing was committed. Remove that, or have git ignore the file. But for a secret, \
         a plan that a person approved can allow it, by listing the file under Target Files."
            .into(),
    );
    (!files.is_empty()).then(|| lines.join("\n"))
}
