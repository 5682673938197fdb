//! What happens to a branch afterwards: merging it and cleaning it away.

use diablo_base::action::Part;
use diablo_base::id::CommitId;
use diablo_base::{Action, hint};
use diablo_core::config::{Config, Strategy};
use diablo_core::history::event::{Branch, Event};
use diablo_host::files;

use crate::driver::merge::integrate;
use crate::driver::session::Session;
use crate::store::comments::Comments;
use crate::store::issues::Issues;
use crate::views::landed;
use crate::views::snapshot::Snapshots;
use crate::workspace::Workspace;
use crate::{
    Conductor, Entry, Error, Issue, IssueId, IssueSnapshot, IssueView, Listing, Outcome, Result,
    Status, Update,
};

/// `autoMerge`. A comment that was made during the run holds it back, since a merged issue takes none.
pub(super) async fn merge_unasked(session: &mut Session, issue: &Issue) -> Result<Outcome> {
    if session.state().runs.here.is_some() {
        return integrate(session, issue).await;
    }

    let changed = session
        .state()
        .evidence
        .changed_behaviour()
        .find(|one| !one.allowed);
    if let Some(test) = changed.map(|one| one.test.clone()) {
        let merge = Action::Merge.command(session.context.id.as_str());
        session.warn(format!(
            "It is not merged: the old test {test} no longer holds. If that is right, use `{merge}`"
        ))?;
        return Ok(Outcome::Done);
    } else if !Comments::of(&session.context.paths).has_unsent(session.state())? {
        return integrate(session, issue).await;
    }

    let id = session.context.id.clone();
    session.warn(format!(
        "{id} is not merged: it has comments that no Worker has seen. \
         `diablo run {id}` hands them over, and `diablo merge {id}` leaves them undone"
    ))?;
    Ok(Outcome::Done)
}

pub(super) fn require_proven(snapshot: &IssueSnapshot, view: &IssueView) -> Result<()> {
    let (id, unproven) = (&snapshot.id, view.unproven());
    let next = hint!(id, "Use ", view.next_action.unwrap_or(Action::Status), ".");
    if !unproven.is_empty() {
        Err(Error::refused(
            format!("{id} has criteria that are not proven: {unproven}"),
            next,
        ))
    } else if snapshot.state.lifecycle.done().is_none() || snapshot.has_draft() {
        Err(Error::refused(format!("{id} is not done"), next))
    } else {
        Ok(())
    }
}

part! {
    /// Merges and cleans what is done.
    pub Finished of Conductor
}

impl Finished<'_> {
    /// Halted means that nothing changed, and the view's `merge_failure` says why.
    pub async fn merge(&self, id: &IssueId) -> Result<Outcome> {
        self.land(id, None).await
    }

    /// Merges as one commit, whatever `integration.strategy` says.
    pub async fn squash(&self, id: &IssueId) -> Result<Outcome> {
        self.land(id, Some(Strategy::Squash)).await
    }

    async fn land(&self, id: &IssueId, strategy: Option<Strategy>) -> Result<Outcome> {
        let (mut config, issue, snapshot) = (
            self.config()?,
            Issues(&self.project).sound_issue(id)?,
            self.idle(id).await?,
        );
        if snapshot.merged && !self.has_gained_commits(&config, &snapshot).await? {
            // A kill just after git had finished leaves the mark, which opening a session clears.
            if self.project.broken_landing().is_some() {
                self.session(&snapshot, config).await?;
            }
            return Ok(Outcome::Done);
        }
        require_proven(&snapshot, &snapshot.view(&issue))?;
        self.require_sandbox(&config).await?;
        config.integration.strategy = strategy.unwrap_or(config.integration.strategy);
        self.git(&config).require_identity().await?;
        if Comments::of(&self.project.paths(id)).has_unsent(&snapshot.state)? {
            let words =
                format!("{id} has comments that no Worker has seen. The merge leaves them undone.");
            (self.observer)(Update::Logged(Entry::warning(words)));
        }
        integrate(&mut self.session(&snapshot, config).await?, &issue).await
    }

    /// Removes the worktree and, unless it is kept, the branch. The log stays. Returns whether there was anything to remove.
    pub async fn clean(&self, id: &IssueId, force: bool, keep_branch: bool) -> Result<bool> {
        let (config, snapshot, reader) =
            (self.config()?, self.idle(id).await?, self.project.reader()?);
        let target = snapshot.state.work.branch.as_ref().map_or_else(
            || self.project.target(&config).map(|(name, _)| name),
            |b| Ok(b.target.clone()),
        )?;
        let name = snapshot.state.work.branch.as_ref().map_or_else(
            || {
                format!(
                    "{}{}",
                    config.integration.branch_prefix,
                    self.project.qualified(id)
                )
            },
            |b| b.name.clone(),
        );
        let tip = reader.branch_tip(&name);
        let has_checkout =
            snapshot.has_worktree || self.project.measuring_checkout(id.as_str()).exists();
        let was_begun = self.project.paths(id).cleaning_mark().exists();
        if !has_checkout && !was_begun && (tip.is_none() || keep_branch) {
            return Ok(false);
        }
        let approved = snapshot
            .state
            .plan
            .frozen
            .as_ref()
            .is_some_and(|plan| plan.approved)
            && snapshot.state.runs.tier().is_none();
        if !force
            && (snapshot.has_draft() || snapshot.plan_is_edited() || (approved && !keep_branch))
        {
            let hint = hint!(
                id,
                "Go on with it, or throw it away with ",
                Action::ForceClean,
                "."
            );
            return Err(Error::refused(
                format!("{id} has a plan that is not built yet"),
                hint,
            ));
        }
        let paths = self.project.paths(id);
        diablo_host::git::pointers::rejoin(&reader.common_dir, paths.worktree());
        let worktree = diablo_host::git::checkout::Checkout::open(
            &self.launcher(&config),
            paths.worktree(),
            Some(&name),
        );
        let at_risk = match &worktree {
            _ if force || paths.cleaning_mark().exists() => false,
            Some(worktree) => !worktree.changes().await?.is_empty() || worktree.head().ok() != tip,
            None => snapshot.has_worktree,
        };
        if at_risk {
            let cause = format!(
                "{} holds work that is not committed to {name}",
                self.project.display(paths.worktree())
            );
            return Err(Error::refused(
                cause,
                hint!(
                    id,
                    "Commit it there, or throw it away with ",
                    Action::ForceClean,
                    "."
                ),
            ));
        }
        let branch = Branch {
            base: snapshot
                .state
                .work
                .branch
                .as_ref()
                .map(|b| b.base.clone())
                .unwrap_or_default(),
            name,
            target,
        };
        let landed = match &tip {
            Some(tip) if snapshot.state.runs.here.is_some() => {
                snapshot.state.lifecycle.merged() == Some(tip)
            }
            Some(tip) => self.is_in_target(&config, &branch, tip).await?,
            None => false,
        };
        if tip.is_some() && !landed && !force && !keep_branch {
            let hint = hint!(
                id,
                "Use ",
                Action::Merge,
                " first. ",
                Part::Typed("--keep-branch".into()),
                " removes only the worktree, and ",
                Part::Typed("--force".into()),
                " throws the work away."
            );
            return Err(Error::refused(
                format!("{} is not merged into {}", branch.name, branch.target),
                hint,
            ));
        }

        let mut session = self.session(&snapshot, config).await?;
        if landed
            && snapshot.state.lifecycle.done().is_some()
            && snapshot.state.lifecycle.merged().is_none()
        {
            session.record(Event::Merged {
                here: false,
                commit: reader.branch_tip(&branch.target).unwrap_or_default(),
                target: branch.target,
            })?;
        }

        // Half a worktree would look like uncommitted work to the next `clean`.
        files::replace(&paths.cleaning_mark(), "")?;
        Workspace::new(&session.context).remove().await?;
        session
            .context
            .git()
            .attempt(&[
                "worktree",
                "remove",
                "--force",
                &paths.worktree().to_string_lossy(),
            ])
            .await?;
        if tip.is_some() && !keep_branch {
            session
                .context
                .git()
                .run(&["branch", "--delete", "--force", "--", &branch.name])
                .await?;
        }
        let is_thrown_away = !keep_branch && !snapshot.merged && !landed;
        if let Some(issue) = Issues(&self.project)
            .issue(id)
            .ok()
            .filter(|_| is_thrown_away && snapshot.has_proof())
        {
            Issues(&self.project).untick(&issue)?;
        }
        session.record(Event::Cleaned {
            kept_branch: keep_branch,
        })?;
        files::remove(&paths.cleaning_mark()).map(|()| true)
    }

    /// Each issue that has landed and left something behind, with the refusal if it could not be cleaned.
    pub async fn clean_merged(&self, keep_branch: bool) -> Result<Vec<(IssueId, Option<Error>)>> {
        let (config, mut cleaned) = (self.config()?, Vec::new());
        for summary in Listing(&self.project)
            .list()
            .iter()
            .filter(|one| one.status == Status::Done)
        {
            let id = IssueId::new(&summary.issue)?;
            if self.has_landed_by_name(&config, id.as_str()).await {
                match self.clean(&id, false, keep_branch).await {
                    Ok(false) => {}
                    result => cleaned.push((id, result.err())),
                }
            }
        }
        Ok(cleaned)
    }

    /// Whether the branch has had commits since its proof that the target lacks.
    async fn has_gained_commits(&self, config: &Config, snapshot: &IssueSnapshot) -> Result<bool> {
        let (state, reader) = (&snapshot.state, self.project.reader()?);
        let Some((branch, done)) = state.work.branch.as_ref().zip(state.lifecycle.done()) else {
            return Ok(false);
        };

        match reader.branch_tip(&branch.name) {
            Some(tip) if tip != *done && reader.is_ancestor(done, &tip) => {
                Ok(!self.is_in_target(config, branch, &tip).await?)
            }
            _ => Ok(false),
        }
    }

    /// Whether the target has a commit's work, by a merge, a squash or a rebase.
    async fn is_in_target(&self, config: &Config, branch: &Branch, tip: &CommitId) -> Result<bool> {
        let (git, reader) = (self.git(config), self.project.reader()?);
        let Some(target) = reader.branch_tip(&branch.target) else {
            return Ok(false);
        };
        let Some(fork) = reader.merge_base(&target, tip).filter(|fork| fork != tip) else {
            return Ok(reader.is_ancestor(tip, &target));
        };
        // The target may have edited the same lines since, so each of its commits that touch these files is tried.
        let paths: Vec<_> = reader
            .changed_paths(&fork, tip)?
            .iter()
            .take(200)
            .map(|path| format!(":(literal){path}"))
            .collect();
        let range = format!("{fork}..{target}");
        let listing = ["rev-list", "--first-parent", "--reverse", &range, "--"]
            .into_iter()
            .chain(paths.iter().map(String::as_str));
        let candidates = git.run(&listing.collect::<Vec<_>>()).await?;
        for commit in &[target]
            .into_iter()
            .chain(candidates.lines().take(50).map(CommitId::new))
            .collect::<Vec<_>>()
        {
            let merged = git
                .attempt(&["merge-tree", "--write-tree", commit, tip])
                .await?;
            if merged.code == Some(0)
                && reader.tree(commit).as_deref() == Some(merged.stdout.trim())
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether an issue's work is in the target, and has not been taken out again.
    pub(super) async fn has_landed(
        &self,
        config: &Config,
        snapshot: &IssueSnapshot,
    ) -> Result<bool> {
        let (state, reader) = (&snapshot.state, self.project.reader()?);
        let own_target = state
            .work
            .branch
            .as_ref()
            .and_then(|branch| reader.branch_tip(&branch.target));
        let target =
            own_target.map_or_else(|| self.project.target(config).map(|(_, tip)| tip), Ok)?;

        Ok(match (&state.work.branch, state.lifecycle.done()) {
            _ if state.runs.here.is_some() => snapshot.merged,
            _ if snapshot.merged => state
                .lifecycle
                .merged()
                .is_none_or(|commit| !landed::is_reverted(&reader, commit, &target)),
            (Some(branch), Some(done)) if reader.commit(done).is_some() => {
                self.is_in_target(config, branch, done).await?
                    && !landed::is_undone(&reader, state, &target)
            }
            (branch, done) => landed::is_marked_landed(
                &reader,
                &self.project.qualified(&snapshot.id),
                &target,
                branch.is_some() && done.is_none(),
            ),
        })
    }

    pub(super) async fn has_landed_by_name(&self, config: &Config, name: &str) -> bool {
        match IssueId::new(name).and_then(|id| Snapshots(&self.project).snapshot(&id)) {
            Ok(snapshot)
                if snapshot.state.runs.tier().is_none()
                    && Issues(&self.project).is_finished_elsewhere(&snapshot.id) =>
            {
                true
            }
            Ok(snapshot) => self.has_landed(config, &snapshot).await.unwrap_or(false),
            Err(_) => false,
        }
    }
}
