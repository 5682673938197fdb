//! The guards on who may change what. They look at the worktree only, and save whatever they undo.

use super::session::Session;
use super::{Driver, Performed};
use crate::Result;
use crate::documents::verdict::blocked;
use crate::git::checkout::Checkout;
use crate::history::event::{Snapshot, Step, StepKind, StepOutcome};
use crate::history::next::Goal;
use crate::proof::protected::Protected;
use crate::store::files;

impl Session {
    /// Goes back to a snapshot. Returns where the patch is, unless only `harmless` paths had changed.
    pub(super) async fn undo(
        &self,
        worktree: &Checkout,
        snapshot: &Snapshot,
        harmless: &[String],
    ) -> Result<Option<String>> {
        let worktree = worktree.uninterruptible();
        let moved = !worktree.is_on_branch() || worktree.head().ok().as_ref() != Some(&snapshot.head);
        if !moved && worktree.snapshot().await?.tree == snapshot.tree {
            return Ok(None);
        }
        let tree = worktree.stage().await?;
        let changed = worktree.reader.changed_paths(&snapshot.tree, &tree)?;
        let patch = (moved || changed.iter().any(|path| !harmless.contains(path)))
            .then(|| self.step_file("undone.patch"))
            .transpose()?;
        if let Some(patch) = &patch {
            worktree.git.write_diff(&["--binary", &snapshot.tree, &tree], patch).await?;
        }
        worktree.restore(snapshot).await?;
        Ok(patch.map(|patch| self.project.display(&patch)))
    }
}

impl Driver<'_> {
    pub(super) fn protected(&self) -> Protected {
        Protected::new(&self.session.config, self.session.id.as_str(), &|path| {
            self.worktree.reader.text(&self.base, path)
        })
    }

    /// Looks over what a step did, however it ended. Only the Worker changes the tree, and nobody the frozen plan.
    pub(super) async fn guard(&mut self, step: &Step, performed: Performed) -> Performed {
        if step.role.is_none() && performed.is_ok() {
            return performed;
        }
        let plan_patch = if step.role.is_some() { self.restore_plan()? } else { None };
        let Some(snapshot) = &step.snapshot else {
            return match (performed, plan_patch) {
                // No commit follows, and what changes from here on may be a person's doing.
                (Ok(StepOutcome::Worked { reply }), _) if blocked(&reply).is_some() => {
                    if let (_, Some(undone)) = self.undo_forbidden().await? {
                        self.session.warn(undone)?;
                    }
                    Ok(StepOutcome::Worked { reply })
                }
                (Ok(StepOutcome::Worked { .. }), Some(patch)) => {
                    let (_, others) = self.undo_forbidden().await?;
                    let plan = undone(&[self.session.paths.artifact("plan")], &patch);
                    Ok(StepOutcome::Rejected {
                        feedback: [Some(plan), others].into_iter().flatten().collect::<Vec<_>>().join("\n"),
                    })
                }
                (performed, _) => performed,
            };
        };
        // A judge that runs the project's commands leaves what they leave.
        let state = self.state();
        let leftovers =
            state.measurement.iter().flat_map(|m| &m.leftovers).chain(state.checks.iter().flat_map(|c| &c.leftovers));
        let patch =
            self.session.undo(&self.worktree, snapshot, &leftovers.cloned().collect::<Vec<_>>()).await?.or(plan_patch);
        match (patch, step.role) {
            (Some(patch), _) if performed.is_ok() && matches!(step.kind, StepKind::Verify | StepKind::Final) => {
                Ok(StepOutcome::Void { patch })
            }
            (Some(patch), Some(role)) => {
                self.session.warn(format!("The {role} changed files. That was undone, and saved as {patch}"))?;
                performed
            }
            _ => performed,
        }
    }

    /// Returns where the patch is, if the plan had been changed.
    fn restore_plan(&self) -> Result<Option<String>> {
        let Some(frozen) = self.state().frozen.as_ref().filter(|_| matches!(self.goal, Goal::Build(_))) else {
            return Ok(None);
        };
        let (path, name) = (self.session.paths.plan(), self.session.paths.artifact("plan"));
        let now =
            files::read_start(&path, 2 * crate::documents::MAX_FILE_BYTES).map(|(text, _)| text).unwrap_or_default();
        if now == frozen.text {
            return Ok(None);
        }
        let patch = self.session.step_file("undone-plan.patch")?;
        let diff = similar::TextDiff::from_lines(&frozen.text, &now);
        files::replace(&patch, diff.unified_diff().header(&format!("a/{name}"), &format!("b/{name}")).to_string())?;
        files::remove(&path)?;
        files::create_ignored_folder(path.parent().unwrap_or(&path))?;
        files::replace(&path, &frozen.text)?;
        Ok(Some(self.session.project.display(&patch)))
    }

    /// Stages the Worker's work and takes its changes to protected files back out. Returns the staged tree, and
    /// feedback if there were any.
    pub(super) async fn undo_forbidden(&self) -> Result<(String, Option<String>)> {
        let (worktree, since) = (&self.worktree, &self.state().head);
        self.return_to_branch().await?;
        worktree.reveal_hidden().await?;
        let mut tree = worktree.stage().await?;
        let (protected, plan) = (self.protected(), self.session.plan());
        let approved = self.state().frozen.as_ref().is_some_and(|frozen| frozen.approved);
        // What came in with a merge of the target is not the Worker's.
        let base = self.base_under(&worktree.head()?);
        let mut changed = worktree.reader.changed_paths(since, &tree)?;
        changed.retain(|path| worktree.reader.blob(&tree, path) != worktree.reader.blob(&base, path));
        let is_private = |path: &String| {
            let copied = self
                .session
                .config
                .worktree
                .copy
                .iter()
                .any(|glob| crate::proof::protected::glob_covers(&format!("./{glob}"), path));
            (copied || path.starts_with(".plans/")) && worktree.reader.blob(&self.base, path).is_none()
        };
        let (private, mut forbidden): (Vec<_>, Vec<_>) = changed.into_iter().partition(is_private);
        forbidden.retain(|path| protected.covers(path) && !(approved && plan.lists(path)));
        if !(private.is_empty() && forbidden.is_empty() && worktree.reader.is_ancestor(since, &worktree.head()?)) {
            // The Worker's own commits hold what must not stay in history, so their work goes into one new commit.
            worktree.git.run(&["reset", "--quiet", "--soft", since]).await?;
            worktree.git.for_paths(&["rm", "-rfq", "--cached", "--sparse"], &private).await?;
            tree = worktree.git.run(&["write-tree"]).await?;
        }
        if forbidden.is_empty() {
            return Ok((tree, None));
        }
        let patch = self.session.step_file("undone.patch")?;
        let specs: Vec<_> = forbidden.iter().map(|path| format!(":(literal){path}")).collect();
        let options = ["--binary", since, &tree, "--"].into_iter().chain(specs.iter().map(String::as_str));
        worktree.git.write_diff(&options.collect::<Vec<_>>(), &patch).await?;
        worktree.lay_over(since, &forbidden).await?;
        Ok((tree, Some(undone(&forbidden, &self.session.project.display(&patch)))))
    }
}

fn undone(paths: &[String], patch: &str) -> String {
    format!(
        "The Worker changed {}, which judges its work.\nThat was undone, and saved as {patch}. \
         Only a plan that a person approved can allow it, by listing the file under Target Files.",
        crate::text::bounded(&paths.join(", "), 2000)
    )
}
