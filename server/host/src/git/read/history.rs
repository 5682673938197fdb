//! How commits stand to each other.

use diablo_base::id::CommitId;

use super::{Reader, object_id};

impl Reader {
    /// The commits from `head` back to `since`, along first parents and newest first.
    pub fn commits_since<'a>(
        &'a self,
        since: &'a CommitId,
        head: &CommitId,
    ) -> impl Iterator<Item = CommitId> + use<'a> {
        std::iter::successors(Some(head.clone()), |child| {
            self.commit(&format!("{child}^"))
        })
        .take_while(|commit| !self.is_ancestor(commit, since))
    }

    pub fn branches(&self) -> Vec<String> {
        let listed = self.line(&["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"]);
        listed
            .unwrap_or_default()
            .lines()
            .map(str::to_owned)
            .collect()
    }

    pub fn merge_base(&self, one: &CommitId, other: &CommitId) -> Option<CommitId> {
        let found = match &self.library {
            Some(repository) => {
                let (one, other) = (object_id(repository, one)?, object_id(repository, other)?);
                repository.merge_base(one, other).ok()?.to_string()
            }
            None => self.line(&["merge-base", one, other])?,
        };
        Some(CommitId::new(found))
    }

    /// A commit counts as its own ancestor.
    pub fn is_ancestor(&self, older: &CommitId, newer: &CommitId) -> bool {
        older == newer || self.merge_base(older, newer).as_ref() == Some(older)
    }

    /// The paths in which two commits would conflict. The merge is made in memory, and only if both
    /// have changed some path.
    pub fn conflicts(&self, one: &CommitId, other: &CommitId) -> Option<Vec<String>> {
        let (repository, fork) = (self.library.as_ref()?, self.merge_base(one, other)?);
        let commit = |id| repository.find_commit(object_id(repository, id)?).ok();
        let trees = [&fork, one, other].map(|id| commit(id).map(|found| found.tree_id()));
        both_changed_a_path(repository, trees).then_some(())?;

        let merged = repository
            .merge_commits(&commit(one)?, &commit(other)?, None)
            .ok()?;
        let entries = merged
            .conflicts()
            .ok()?
            .flatten()
            .filter_map(|sides| sides.our.or(sides.their).or(sides.ancestor));
        Some(
            entries
                .map(|entry| String::from_utf8_lossy(&entry.path).into_owned())
                .collect(),
        )
    }

    /// The hash and the message of each commit that `git log` finds with these arguments.
    pub fn messages(&self, arguments: &[&str]) -> Vec<(CommitId, String)> {
        let log = self.line(
            &[
                &["log", "-z", "--no-show-signature", "--format=%H %B"],
                arguments,
            ]
            .concat(),
        );
        let entries = log
            .iter()
            .flat_map(|log| log.split('\0'))
            .filter_map(|entry| entry.split_once(' '));
        entries
            .map(|(hash, message)| (CommitId::new(hash), message.trim().to_owned()))
            .collect()
    }

    /// Each commit that `head` has gained since `since`, as its short hash and its subject.
    pub fn subjects(&self, since: &CommitId, head: &CommitId) -> Vec<String> {
        let commits = self.messages(&["--first-parent", &format!("{since}..{head}"), "--"]);
        let named = |(commit, message): &(CommitId, String)| {
            format!(
                "{} {}",
                commit.short(),
                message.lines().next().unwrap_or_default()
            )
        };
        commits.iter().map(named).collect()
    }
}

/// Of the fork's tree and two later ones. It opens only the folders that both changed, where a diff would open all.
fn both_changed_a_path(repository: &git2::Repository, trees: [Option<git2::Oid>; 3]) -> bool {
    let [fork, ours, theirs] = trees;
    if ours == fork || theirs == fork || ours == theirs {
        return false;
    }

    let [fork, Some(ours), Some(theirs)] = trees.map(|id| repository.find_tree(id?).ok()) else {
        return true;
    };
    let sides = [fork.as_ref(), Some(&ours), Some(&theirs)];
    let mut entries = ours.iter().chain(fork.iter().flatten());
    entries.any(|entry| {
        let inner =
            |tree: Option<&git2::Tree>| Some(tree?.get_name_bytes(entry.name_bytes())?.id());
        both_changed_a_path(repository, sides.map(inner))
    })
}
