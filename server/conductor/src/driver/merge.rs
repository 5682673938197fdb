//! Merges a done branch without switching, stashing or committing anything of the user's.

use std::collections::BTreeSet;
use std::path::PathBuf;

use diablo_core::history::event::{Branch, Event};
use diablo_core::id::{CommitId, StepId};
use diablo_core::proof::measurement::{Baseline, CommandRun};

use super::Outcome;
use super::commit::ISSUE_TRAILER;
use super::session::Session;
use crate::context::Context;
use crate::git::checkout::Checkout;
use crate::git::read::Reader;
use crate::git::{Git, failed};
use crate::measure::{Measurer, Site};
use crate::{Error, ErrorKind, Issue, Result};

/// How often the target may move under a merge before it gives up.
const TRIES: u32 = 3;

/// The caller has made sure that every criterion is proven.
pub(crate) async fn integrate(session: &mut Session, issue: &Issue) -> Result<Outcome> {
    let (context, state) = (&session.context, session.state());
    let Some((branch, verified)) = state.work.branch.as_ref().zip(state.lifecycle.done()) else {
        return Err(Error::failed("there is no branch to merge"));
    };
    context.step.begin(
        StepId::default(),
        format!("Merging into {}", branch.target),
        state.steps.usage,
    );

    let checks = state
        .checks_for(&issue.contract())
        .into_iter()
        .map(|check| check.command);
    let merge = Merge {
        context,
        measurer: Measurer::new(context),
        baseline: state.evidence.baseline.clone().unwrap_or_default(),
        branch,
        verified,
        checks: checks.collect(),
    };
    let merged = merge.attempt().await;

    let (event, outcome) = match merged {
        Ok(commit) => (
            Event::Merged {
                target: branch.target.clone(),
                commit,
            },
            Outcome::Done,
        ),
        Err(error) if error.kind == ErrorKind::Interrupted => return Ok(Outcome::Interrupted),
        Err(error) => (
            Event::MergeFailed {
                cause: error.to_string(),
            },
            Outcome::Halted,
        ),
    };
    session.record(event).map(|()| outcome)
}

struct Merge<'a> {
    context: &'a Context,
    measurer: Measurer,
    baseline: Baseline,
    branch: &'a Branch,
    verified: &'a CommitId,
    checks: BTreeSet<String>,
}

impl Merge<'_> {
    /// Returns the target's new tip. A tree other than the verified one is measured first.
    async fn attempt(&self) -> Result<CommitId> {
        let (Branch { name, target, .. }, id) = (self.branch, &self.context.id);
        let _lock = self.context.lock_repository("merge").await?;

        let reader = self.context.project.reader()?;
        let tip = reader
            .branch_tip(name)
            .or_else(|| reader.commit(self.verified));
        let tip = tip
            .ok_or_else(|| Error::failed(format!("The branch {name} and its commits are gone")))?;
        if !reader.is_ancestor(self.verified, &tip) {
            return Err(
                Error::failed(format!("{name} no longer holds the verified commit"))
                    .hint(format!("Run `diablo verify {id}`.")),
            );
        }

        let target_tip = || {
            reader
                .branch_tip(target)
                .ok_or_else(|| Error::failed(format!("There is no branch {target}")))
        };
        for _ in 0..TRIES {
            let before = target_tip()?;
            if reader.is_ancestor(&tip, &before) {
                return Ok(before);
            }

            let checkout = self.measurer.bare(&before).await?;
            let merged = self.merge_in(&checkout, &tip).await?;
            if reader.tree(&merged) != reader.tree(self.verified) {
                self.measure(&before, &merged).await?;
            }

            if target_tip()? == before {
                return self.land(&before, &merged).await.map(|()| merged);
            }
        }
        Err(Error::failed(format!(
            "{target} kept moving while the merge was measured"
        )))
    }

    async fn merge_in(&self, checkout: &Checkout, tip: &CommitId) -> Result<CommitId> {
        let (Branch { name, target, .. }, id) = (self.branch, &self.context.id);
        let message = format!("Merge branch '{name}'\n\n{ISSUE_TRAILER}: {id}");
        let flags = [
            "merge",
            "--no-ff",
            "--commit",
            "--no-edit",
            "--no-rerere-autoupdate",
        ];
        let output = checkout
            .git
            .attempt(&[&flags[..], &["-m", &message, tip]].concat())
            .await?;
        if output.succeeded() {
            return checkout.head();
        }

        let conflicts = checkout.conflicts().await?;
        if conflicts.is_empty() {
            return Err(failed("merge", &output));
        }

        let folder = self.context.project.display(self.context.paths.worktree());
        let hint = format!(
            "Run `git merge {target}` in {folder}, resolve and commit, then `diablo verify {id}`."
        );
        Err(Error::failed(format!(
            "{name} conflicts with {target} in {}",
            conflicts.join(", ")
        ))
        .hint(hint))
    }

    /// It commits nothing, so a command that changes tracked files fails it.
    async fn measure(&self, before: &CommitId, merged: &CommitId) -> Result<()> {
        if self.context.config.verify.commands.is_empty() && self.checks.is_empty() {
            return Ok(());
        }
        let fail = |what: String| {
            Error::failed(format!("On the merged tree, {what}")).hint(format!(
                "Merge the target into the branch in its worktree, then \
                 `diablo run {} --note \"…\"`.",
                self.context.id
            ))
        };

        let site = self
            .measurer
            .site(merged, before)
            .await?
            .map_err(|setup| fail(setup.describe()))?;
        if let Some(run) = self.first_failure(&site).await? {
            return Err(fail(run.describe()));
        }
        let Some(mut rewrite) = site.tidy(&self.baseline.rewritten).await?.rewrite else {
            return Ok(());
        };

        // What they change on the target alone is not the merge's doing.
        let site = self.measurer.sound_site(before, before).await?;
        self.first_failure(&site).await?;
        let anyway = site
            .tidy(&[])
            .await?
            .rewrite
            .map(|found| found.paths)
            .unwrap_or_default();
        rewrite.paths.retain(|path| !anyway.contains(path));
        match rewrite.paths.join(", ") {
            paths if paths.is_empty() => Ok(()),
            paths => Err(fail(format!(
                "the commands change {paths}, and a merge commits nothing"
            ))),
        }
    }

    /// Runs the commands and then the checks, all of them.
    async fn first_failure(&self, site: &Site) -> Result<Option<CommandRun>> {
        let (commands, checks) = (&self.context.config.verify.commands, &self.checks);
        let mut failure = None;

        for command in commands
            .iter()
            .chain(checks.iter().filter(|check| !commands.contains(check)))
        {
            let mut run = site.run(command).await?;
            self.baseline
                .of(command)
                .inspect(|on_base| run.require_tests_of(on_base));
            if !(run.holds() || (run.passed() && !checks.contains(command))) {
                failure.get_or_insert(run);
            }
        }
        Ok(failure)
    }

    /// Moving the ref of a branch that is checked out would leave phantom changes there.
    async fn land(&self, before: &CommitId, merged: &CommitId) -> Result<()> {
        let (git, target) = (
            self.context.git().uninterruptible(),
            self.branch.target.as_str(),
        );
        let (own, name) = (
            self.context.project.reader()?,
            format!("refs/heads/{target}"),
        );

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
            let Some(reader) = Reader::discover(&folder) else {
                continue;
            };

            let holds = |mark: &str| {
                let text = std::fs::read_to_string(reader.git_dir.join(mark));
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
                let forward = [
                    "merge",
                    "--quiet",
                    "--ff-only",
                    "--no-autostash",
                    "--no-overwrite-ignore",
                    merged,
                ];
                return Git { folder, ..git }.run(&forward).await.map(drop);
            }
        }

        git.run(&["update-ref", "-m", "diablo: merge", &name, merged, before])
            .await
            .map(drop)
    }
}
