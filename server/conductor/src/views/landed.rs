//! Whether an issue's work is in its target now, whatever the log remembers.

use std::collections::BTreeSet;

use diablo_base::id::CommitId;
use diablo_base::pattern;
use diablo_core::config::commit_message::{ISSUE_TRAILER, stages_in};
use diablo_core::history::event::Branch;
use diablo_core::history::state::State;
use diablo_host::git::read::Reader;

use crate::IssueId;

/// Whether a done branch is in its target,
/// and which of the cited files have changed since they were cited.
pub(crate) fn ask_git(reader: &Reader, id: &IssueId, state: &State) -> (bool, BTreeSet<String>) {
    let Some((branch, proof)) = state
        .work
        .branch
        .as_ref()
        .zip(state.evidence.proof.as_ref())
    else {
        return Default::default();
    };

    // Work that arrived as uncommitted edits is in no commit of the target.
    if state.runs.here.is_some() {
        return (state.lifecycle.merged().is_some(), BTreeSet::new());
    }

    let (tip, target) = (
        reader.branch_tip(&branch.name),
        reader.branch_tip(&branch.target),
    );
    let changed_at = |commit: Option<&CommitId>| -> BTreeSet<String> {
        let Some(commit) = commit.filter(|commit| **commit != proof.commit) else {
            return BTreeSet::new();
        };
        let cited: BTreeSet<_> = proof
            .criteria
            .iter()
            .flat_map(|finding| &finding.citations)
            .map(|cited| (&cited.path, &cited.blob))
            .collect();
        let changed = cited
            .into_iter()
            .filter(|(path, blob)| reader.blob(commit, path).as_ref() != Some(blob));
        changed.map(|(path, _)| path.clone()).collect()
    };

    let in_target = |commit: &CommitId| {
        target
            .as_ref()
            .is_some_and(|target| reader.is_ancestor(commit, target))
    };
    let merged = match (state.lifecycle.merged(), state.lifecycle.done(), &tip) {
        // A merge can be undone, and can be made again while the branch is there.
        (Some(commit), ..) if in_target(commit) || (tip.is_none() && target.is_none()) => true,
        // The target's history has been rewritten, with or without the work.
        (Some(_), Some(done), None) => target.as_ref().is_some_and(|target| {
            is_as_in(reader, branch, done, done, target) == Some(true)
                || is_marked_landed(reader, id, target, false)
        }),
        (_, None, _) => false,
        (_, Some(done), None) => in_target(done),
        // A branch that was rebased into its target has the cited files.
        // One that was reset to it does not.
        (_, Some(done), Some(tip)) => {
            in_target(tip)
                && (in_target(done) || (*tip != branch.base && changed_at(Some(tip)).is_empty()))
        }
    };

    let merged = merged
        && !target
            .as_ref()
            .is_some_and(|target| is_undone(reader, state, target));

    (
        merged,
        changed_at(if merged {
            target.as_ref()
        } else {
            tip.as_ref()
        }),
    )
}

/// Whether every file that the work changed is as `version` has it. None if git cannot say.
fn is_as_in(
    reader: &Reader,
    branch: &Branch,
    done: &CommitId,
    version: &CommitId,
    target: &CommitId,
) -> Option<bool> {
    let paths = reader
        .changed_paths(&branch.base, done)
        .ok()
        .filter(|paths| !paths.is_empty())?;
    Some(
        paths
            .iter()
            .all(|path| reader.blob(target, path) == reader.blob(version, path)),
    )
}

/// Whether the target has the work's files as they were before it: on the base, or just before
/// the merge.
pub(crate) fn is_undone(reader: &Reader, state: &State, target: &CommitId) -> bool {
    let Some((branch, done)) = state.work.branch.as_ref().zip(state.lifecycle.done()) else {
        return false;
    };
    let is_as = |version: &CommitId, at: &CommitId| {
        is_as_in(reader, branch, done, version, at) == Some(true)
    };

    let merge = state.lifecycle.merged().filter(|merge| *merge != target);
    is_as(&branch.base, target)
        || merge.is_some_and(|merge| {
            let before = reader.commit(&format!("{merge}^"));
            before.is_some_and(|before| {
                !reader.is_ancestor(done, &before)
                    && is_as(&before, target)
                    && !is_as(&before, merge)
            })
        })
}

/// Whether a later commit says that it reverts this one, and is not reverted itself.
pub(crate) fn is_reverted(reader: &Reader, commit: &CommitId, target: &CommitId) -> bool {
    let words = format!("--grep=This reverts commit {commit}");
    let reverts = reader.messages(&[
        "--fixed-strings",
        &words,
        &format!("{commit}..{target}"),
        "--",
    ]);
    reverts
        .iter()
        .any(|(revert, _)| !is_reverted(reader, revert, target))
}

/// What the trailers say, where no log does. A stage's commit counts only if it is the last, with
/// those before it, and not at all for an issue that is known to be unfinished.
pub(crate) fn is_marked_landed(
    reader: &Reader,
    id: &IssueId,
    target: &CommitId,
    is_unfinished: bool,
) -> bool {
    let trailer = format!(
        "--grep=^ *{ISSUE_TRAILER}: {}$",
        id.as_str().replace('.', r"\.")
    );
    let commits = reader.messages(&["--topo-order", "--basic-regexp", &trailer, target, "--"]);
    let stage = pattern!(
        r"(?m)^ *Diablo-Stage: (\S+)(?:\n *Diablo-Stages: (\S+))?(?:\n *Diablo-Earlier-Stages: (\S+))?"
    );
    let present = stages_in(commits.iter().map(|(_, message)| message.as_str()));

    let is_whole = |message: &str| {
        let mut stages = stage.captures_iter(message).peekable();
        let has_all = |earlier: &str| {
            earlier
                .split(',')
                .flat_map(str::parse)
                .all(|number| present.contains(&number))
        };

        stages.peek().is_none()
            || (!is_unfinished
                && stages.any(|found| {
                    &found[1] != "none"
                        && found.get(2).is_none_or(|total| total.as_str() == &found[1])
                        && found.get(3).is_none_or(|earlier| has_all(earlier.as_str()))
                }))
    };

    // A revert of a merge names only the merge, so the newest decides.
    let newest = commits.iter().find(|(_, message)| is_whole(message));
    newest.is_some_and(|(commit, _)| !is_reverted(reader, commit, target))
}

/// What a failed merge rests on: both branches, and the person's edits to the files that it names.
pub(crate) fn merge_stamp(reader: &Reader, branch: &Branch, cause: &str) -> String {
    let tips = [&branch.name, &branch.target].map(|name| reader.branch_tip(name));
    let mut in_the_way = reader.uncommitted("");
    in_the_way.retain(|path| cause.contains(path));
    diablo_base::text::fingerprint(&serde_json::json!([tips, in_the_way]).to_string())
}
