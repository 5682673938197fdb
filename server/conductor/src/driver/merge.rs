//! Merges a done branch without switching, stashing or committing anything of the user's.

use diablo_base::id::{CommitId, StepId};
use diablo_base::text::headline;
use diablo_base::{Action, hint};
use diablo_core::config::Strategy;
use diablo_core::config::commit_message::Subject;
use diablo_core::history::event::{Branch, Event};
use diablo_core::history::state::State;
use diablo_host::git::checkout::Checkout;
use diablo_host::git::failed;
use diablo_host::git::read::Reader;
use diablo_proof::{Evidence, Lab, Occasion};

use super::Outcome;
use super::commit::plain_message;
use super::landing::land;
use super::session::Session;
use crate::context::Context;
use crate::store::forks::Forks;
use crate::views::landed;
use crate::{Error, ErrorKind, Issue, IssueId, Result};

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

    let merge = Merge {
        context,
        state,
        issue,
        lab: context.lab(),
        branch,
        verified,
    };
    let merged = match state.runs.here {
        Some(_) => super::delivery::deliver(context, branch, verified).await,
        None => merge.attempt().await,
    };
    if merged.is_ok() {
        let _ = merge.lab.remove().await;
    }

    let (event, outcome) =
        match merged {
            Ok(commit) => (
                Event::Merged {
                    here: state.runs.here.is_some(),
                    target: branch.target.clone(),
                    commit,
                },
                Outcome::Done,
            ),
            Err(error) if error.kind == ErrorKind::Interrupted => return Ok(Outcome::Interrupted),
            Err(error) => (
                Event::MergeFailed {
                    stamp: session.context.project.reader().ok().map(|reader| {
                        crate::views::landed::merge_stamp(&reader, branch, &error.cause)
                    }),
                    cause: error.cause,
                    hint: error.hint,
                },
                Outcome::Halted,
            ),
        };
    session.record(event).map(|()| outcome)
}

/// A commit that the person took out of the target must not come back with the branch.
pub(crate) fn require_nothing_dropped(
    reader: &Reader,
    branch: &Branch,
    tip: &CommitId,
    id: &IssueId,
) -> Result<()> {
    let (Branch { name, target, .. }, base) = (branch, reader.base_of(branch, tip));
    match reader.branch_tip(target) {
        Some(now) if !reader.is_ancestor(&base, &now) => Err(Error::refused(
            format!(
                "{name} holds commits that {target} has dropped or rewritten, and a merge would bring them back"
            ),
            hint!(
                id,
                Action::Update,
                format!(" moves the branch's own commits onto {target}.")
            ),
        )),
        _ => Ok(()),
    }
}

struct Merge<'a> {
    context: &'a Context,
    state: &'a State,
    issue: &'a Issue,
    lab: Lab,
    branch: &'a Branch,
    verified: &'a CommitId,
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
                Error::failed(format!("{name} no longer holds the verified commit")).hint(hint!(
                    id,
                    "Use ",
                    Action::Verify,
                    "."
                )),
            );
        }

        let unjudged = reader.subjects(self.verified, &tip);
        for commit in &unjudged {
            self.context.step.warn(format!(
                "Unjudged, because it was committed after the proof: {commit}"
            ));
        }

        for _ in 0..TRIES {
            let before = target_tip(&reader, self.branch)?;
            if reader.is_ancestor(&tip, &before) {
                return match landed::is_undone(&reader, self.state, &before) {
                    true => Err(Error::failed(format!(
                        "{name} was merged into {target}, and that was reverted"
                    ))
                    .hint("Git would merge nothing now. Revert the revert to have the work back.")),
                    false => Ok(before),
                };
            }
            require_nothing_dropped(&reader, self.branch, &tip, id)?;

            let checkout = self.lab.bare(&before).await?;
            let merged = self.merge_in(&checkout, &tip, &unjudged).await?;
            if reader.tree(&merged) != reader.tree(self.verified) {
                self.measure(&before, &merged).await?;
            }
            if target_tip(&reader, self.branch)? == before {
                return land(self.context, target, &before, &merged)
                    .await
                    .map(|()| merged);
            }
        }
        Err(Error::failed(format!(
            "{target} kept moving while the merge was measured"
        )))
    }

    async fn merge_in(
        &self,
        checkout: &Checkout,
        tip: &CommitId,
        unjudged: &[String],
    ) -> Result<CommitId> {
        let unjudged = listed(
            "Unjudged, because they were committed after the proof",
            unjudged.iter().cloned(),
        );
        let conflicts = match self.context.config.integration.strategy {
            Strategy::Merge => {
                let what = format!("Merge branch '{}'", self.branch.name);
                let message = plain_message(
                    self.context,
                    self.issue,
                    &what,
                    |_: &Subject| what.clone(),
                    &unjudged,
                );
                merge_commit(checkout, tip, &message).await?
            }
            Strategy::Squash => {
                let title = self.issue.title().unwrap_or(self.context.id.as_str());
                let usual = |subject: &Subject| subject.conventional(subject.kind(), title);
                let body = self.account(&checkout.reader, tip) + &unjudged;
                squash(
                    checkout,
                    tip,
                    &plain_message(self.context, self.issue, title, usual, &body),
                )
                .await?
            }
        };

        match conflicts.is_empty() {
            true => checkout.head(),
            false => Err(conflict(self.branch, &self.context.id, &conflicts)),
        }
    }

    /// What changed and what was proven, which a squash would otherwise lose.
    fn account(&self, reader: &Reader, tip: &CommitId) -> String {
        let commits = reader.subjects(&reader.base_of(self.branch, tip), tip);
        let changes = commits
            .iter()
            .rev()
            .filter_map(|commit| Some(commit.split_once(' ')?.1.to_owned()));
        let proven = self.issue.contract().into_iter().filter_map(|criterion| {
            let evidence = &self.state.evidence;
            let found = evidence
                .proof
                .as_ref()?
                .of(criterion.id)
                .filter(|found| found.state.is_proven());
            let state = found.map_or("accepted".into(), |found| found.state.to_string());
            Some(format!("{} ({state}): {}", criterion.id, criterion.text))
        });

        listed("Changed", changes)
            + &listed("Criteria", proven)
            + &listed(
                "Caveats",
                self.state.caveats.iter().map(ToString::to_string),
            )
    }

    async fn measure(&self, before: &CommitId, merged: &CommitId) -> Result<()> {
        let subject = diablo_proof::Subject {
            base: before.clone(),
            head: merged.clone(),
            occasion: Occasion::Merge,
            checks: self.state.checks_for(&self.issue.contract()),
            counterexamples: super::proving::binding(&self.state.evidence.counterexamples),
            ..Default::default()
        };
        let known = Evidence {
            baseline: self.state.evidence.baseline.clone(),
            ..Evidence::default()
        };
        let evidence = diablo_proof::perform_all(&self.lab, &subject, known, |_| {}).await?;

        let rewrite = evidence
            .measurement
            .as_ref()
            .and_then(|found| found.surroundings.rewrite.as_ref());
        let what = match (
            diablo_proof::verdict(&subject, &evidence, None)
                .faults
                .into_iter()
                .next(),
            rewrite,
        ) {
            (None, _) => return Ok(()),
            (_, Some(rewrite)) => format!(
                "the commands change {}, and a merge commits nothing",
                rewrite.paths.join(", ")
            ),
            (Some(fault), None) => fault.text,
        };
        Err(
            Error::failed(format!("On the merged tree, {what}")).hint(hint!(
                self.context.id,
                Action::Update,
                " takes the target in and verifies again."
            )),
        )
    }
}

/// Nothing at all for an empty list.
fn listed(title: &str, items: impl Iterator<Item = String>) -> String {
    let lines: String = items
        .take(100)
        .map(|item| format!("- {}\n", headline(&item, 300)))
        .collect();
    if lines.is_empty() {
        lines
    } else {
        format!("{title}:\n{lines}\n")
    }
}

pub(super) fn target_tip(reader: &Reader, branch: &Branch) -> Result<CommitId> {
    reader.branch_tip(&branch.target).ok_or_else(|| {
        Error::failed(format!("There is no branch {}", branch.target))
            .hint("If it was renamed, put its new name in integration.targetBranch, and repeat the command.")
    })
}

pub(super) fn conflict(
    Branch { name, target, .. }: &Branch,
    id: &IssueId,
    paths: &[String],
) -> Error {
    Error::failed(format!(
        "{name} conflicts with {target} in {}",
        paths.join(", ")
    ))
    .hint(hint!(id, Action::Resolve, format!(" has a Worker resolve that. Or run `git merge {target}` in the worktree, commit, and then "), Action::Verify, "."))
}

/// Returns the paths that conflict, in which case nothing is committed.
pub(super) async fn merge_commit(
    checkout: &Checkout,
    other: &CommitId,
    message: &str,
) -> Result<Vec<String>> {
    let flags = [
        "merge",
        "--no-ff",
        "--commit",
        "--no-edit",
        "--no-rerere-autoupdate",
    ];
    let output = checkout
        .git
        .attempt(&[&flags[..], &["-m", message, other]].concat())
        .await?;
    if output.succeeded() {
        return Ok(Vec::new());
    }

    let conflicts = checkout.conflicts().await?;
    if conflicts.is_empty() {
        checkout.require_fit_message(message).await?;
        return Err(failed("merge", &output));
    }
    Ok(conflicts)
}

async fn squash(checkout: &Checkout, other: &CommitId, message: &str) -> Result<Vec<String>> {
    let merged = checkout
        .git
        .attempt(&["merge", "--squash", "--ff", "--no-rerere-autoupdate", other])
        .await?;
    if !merged.succeeded() {
        let conflicts = checkout.conflicts().await?;
        return Some(conflicts)
            .filter(|paths| !paths.is_empty())
            .ok_or_else(|| failed("merge", &merged));
    } else if checkout.staged_tree().await? == checkout.clean_snapshot()?.tree {
        // It has landed already, and a kill kept that from the log.
        return Ok(Vec::new());
    }

    let committed = checkout
        .git
        .attempt(&["commit", "--quiet", "--message", message])
        .await?;
    if !committed.succeeded() {
        checkout.require_fit_message(message).await?;
        return Err(failed("commit", &committed));
    }
    Ok(Vec::new())
}
