//! Puts work on the branch, with the user's hooks and signing.

use diablo_base::id::{CommitId, TreeId};
use diablo_base::text::fenced;
use diablo_core::config::commit_message::{self, Subject};
use diablo_core::history::event::{Event, Step, StepOutcome};
use diablo_host::files;
use diablo_host::git::checkout::Checkout;
use diablo_host::git::failed;
use diablo_host::git::read::Reader;

use super::session::Session;
use crate::context::Context;
use crate::guards::{Guards, Inspection};
use crate::store::forks::Forks;
use crate::{Error, Issue, Result};

/// How often a hook's own version of the files is tried.
const HOOK_ROUNDS: u32 = 3;

pub(super) async fn commit(
    session: &Session,
    worktree: &Checkout,
    guards: &Guards,
    step: &Step,
    issue: &Issue,
) -> Result<StepOutcome> {
    worktree.clear_stale_locks();
    if session.state().work.update.is_some() {
        files::remove(&worktree.private_file("MERGE_HEAD"))?;
    }
    let rewrite = session.state().attempt.rewrite.pending();
    if let Some(rewrite) = rewrite {
        worktree.lay_over(&rewrite.tree, &rewrite.paths).await?;
    }

    let Inspection { tree, feedback } = guards.inspect_work(session.state()).await?;
    if let Some(feedback) = feedback {
        let lead = rewrite
            .map(|rewrite| format!("{}\n", rewrite.fault()))
            .unwrap_or_default();
        return Ok(StepOutcome::Rejected {
            feedback: lead + &feedback,
        });
    }

    // The Worker worked with no merge under way, so git learns of the second parent only now.
    let update = session.state().work.update.as_ref();
    if let Some(update) = update
        && !worktree.reader.is_ancestor(&update.base, &worktree.head()?)
    {
        files::replace(
            &worktree.private_file("MERGE_HEAD"),
            format!("{}\n", update.base),
        )?;
    }

    let message = message(session, step, issue) + &earlier_stages(session, &worktree.reader, step);
    let before = worktree.head()?;
    if let Some(feedback) = commit_tree(worktree, tree.clone(), &message).await? {
        return Ok(StepOutcome::Rejected { feedback });
    }

    let made = worktree.clean_snapshot()?;
    let has_extra_commit =
        made.head != before && worktree.reader.commit("HEAD^").as_ref() != Some(&before);
    if (made.tree != tree || has_extra_commit)
        && let Some(feedback) = guards.inspect_hooks_change(session.state()).await?
    {
        return Ok(StepOutcome::Rejected { feedback });
    }

    // Counted from the log's last commit, so that one made just before a crash is found.
    let commit = worktree.head()?;
    let commits = worktree
        .reader
        .commits_since(&session.state().work.head, &commit)
        .count() as u32;
    Ok(StepOutcome::Committed { commit, commits })
}

/// A first commit names its stage or its issue, and a later one says what the Worker did.
fn message(session: &Session, step: &Step, issue: &Issue) -> String {
    let (state, context) = (session.state(), &session.context);
    let title = issue.title().unwrap_or(context.id.as_str());
    let summary = commit_message::summary(&state.attempt.handoff).unwrap_or(title);
    let subject = Subject {
        issue: &context.project.qualified(&context.id),
        title,
        stage: &step.title,
        summary,
    };

    let is_first = state.attempt.since == state.work.head;
    let (kind, words) = match step.stage {
        _ if state.attempt.rewrite.pending().is_some() => {
            ("style", "changes made by the commands".into())
        }
        _ if state.work.update.is_some() => ("chore", "resolve conflicts with the target".into()),
        Some(number) if is_first => (subject.kind(), format!("stage {number} - {}", step.title)),
        None if is_first && state.runs.is_direct() => (subject.kind(), title.to_owned()),
        _ => ("fix", summary.to_owned()),
    };

    let stages = state
        .plan
        .frozen
        .as_ref()
        .map_or(0, |plan| plan.stages.len());
    let place = step.stage.map_or("final".into(), |number| {
        format!("{number}\nDiablo-Stages: {stages}")
    });
    let message = subject.message(
        context.config.integration.commit_message.as_deref(),
        &subject.conventional(kind, &words),
        "",
    );
    format!("{}\nDiablo-Stage: {place}", context.secrets.mask(&message))
}

/// A trailer for the stages that made commits before this one. With it, a clone tells a branch that
/// was merged from one stage that was picked.
fn earlier_stages(session: &Session, reader: &Reader, step: &Step) -> String {
    let (state, Some(own)) = (session.state(), step.stage.filter(|number| number.0 > 1)) else {
        return String::new();
    };
    let range = format!(
        "{}..{}",
        reader.base_under(state, &state.work.head),
        state.work.head
    );
    let commits = reader.messages(&[&range, "--"]);

    let stages = commit_message::stages_in(commits.iter().map(|(_, message)| message.as_str()));
    let earlier: Vec<_> = stages.range(..own.0).map(ToString::to_string).collect();
    match earlier.is_empty() {
        true => String::new(),
        false => format!("\nDiablo-Earlier-Stages: {}", earlier.join(",")),
    }
}

/// For a commit that no Worker stands behind. `usual` serves when the config has no template.
pub(super) fn plain_message(
    context: &Context,
    issue: &Issue,
    what: &str,
    usual: impl Fn(&Subject) -> String,
    body: &str,
) -> String {
    let title = issue.title().unwrap_or(context.id.as_str());
    let subject = Subject {
        issue: &context.project.qualified(&context.id),
        title,
        stage: what,
        summary: what,
    };
    let template = context.config.integration.commit_message.as_deref();
    let message = subject.message(template, &usual(&subject), body);
    context.secrets.mask(&message).into_owned()
}

/// Commits the staged tree and leaves the worktree clean. Returns feedback if that was turned down.
async fn commit_tree(
    worktree: &Checkout,
    mut tree: TreeId,
    message: &str,
) -> Result<Option<String>> {
    let mut rejection = None;

    // A hook may reformat files, and then accept or reject. Either way its version is tried next.
    for _ in 0..HOOK_ROUNDS {
        if worktree.clean_snapshot()?.tree != tree || worktree.private_file("MERGE_HEAD").exists() {
            let output = worktree
                .git
                .attempt(&["commit", "--quiet", "--message", message])
                .await?;
            match output.code {
                Some(0) => rejection = None,
                // Git's own failures exit 128.
                Some(1) => rejection = Some(output),
                _ => return Err(failed("commit", &output)),
            }
        }

        let left = worktree.changes().await?;
        if left.is_empty() {
            return Ok(None);
        }

        let tried = std::mem::replace(&mut tree, worktree.stage().await?);
        if tree == tried && rejection.is_none() {
            let paths = left
                .into_iter()
                .map(|change| change.path)
                .collect::<Vec<_>>()
                .join(", ");
            return Ok(Some(format!(
                "Changes inside {paths} cannot go into this branch. Undo them."
            )));
        } else if tree == tried {
            break;
        }
    }

    if let Some(output) = &rejection {
        // Only a person can mend that, and the next run goes on from this commit.
        if output.denial().is_some() {
            return Err(failed("commit", output));
        }
        worktree.require_fit_message(message).await?;
    }
    match rejection {
        Some(output) => Ok(Some(format!(
            "A git hook rejected the commit.\n{}{}",
            fenced(&output.stderr),
            output.withheld()
        ))),
        // A hook that rewrites a file on every commit never settles.
        None => worktree
            .restore(&worktree.clean_snapshot()?)
            .await
            .map(|()| None),
    }
}

/// What a person did in the worktree between runs is theirs: committed and verified, not guarded.
pub(super) async fn take_in_changes_by_hand(
    session: &mut Session,
    worktree: &Checkout,
    guards: &Guards,
    issue: &Issue,
) -> Result<()> {
    let work = &session.state().work;
    if !work.is_in_a_persons_hands() {
        return Ok(());
    }
    guards.return_to_branch(&work.head).await?;

    // A Worker that has not finished goes on over its own files.
    if !work.has_uncommitted_edits() && !worktree.changes().await?.is_empty() {
        let usual = |subject: &Subject| subject.conventional("chore", "changes made by hand");
        let message = plain_message(&session.context, issue, "Changes made by hand", usual, "")
            + "\nDiablo-Stage: none";
        let tree = worktree.stage().await?;
        let refusal = match guards.unfit_by_hand(session.state(), &tree)? {
            Some(unfit) => worktree
                .git
                .run(&["reset", "--quiet"])
                .await
                .map(|_| Some(unfit))?,
            None => commit_tree(worktree, tree, &message).await?,
        };
        if let Some(refusal) = refusal {
            let cause = "The changes made by hand in the worktree cannot be committed";
            return Err(Error::failed(format!("{cause}\n{refusal}")));
        }
    }

    let head = worktree.head()?;
    if head == work.head {
        return Ok(());
    }

    // A target that holds any of the issue's own commits is no base: `update` would drop them.
    let reader = &worktree.reader;
    let is_the_targets_own = |base: &CommitId| {
        !reader.is_ancestor(base, &work.head) && !reader.is_ancestor(&work.head, base)
    };
    let base = work
        .branch
        .as_ref()
        .map(|branch| reader.base_of(branch, &head));
    let base = base.filter(is_the_targets_own);
    session.record(Event::OutsideChange { head, base })
}
