//! Which changed files belong to the tests.

use std::collections::BTreeSet;

use diablo_base::globs::PathSet;
use diablo_ecosystems::languages::{
    holds_test_cases, is_code, is_test, is_test_only_by_its_folder,
};
use diablo_host::git::read::Reader;

/// Names decide, unless a runner, the tree or the person says otherwise.
pub(super) struct TestFiles {
    chosen: PathSet,
    excepted: PathSet,
    /// The folders with a file of test cases somewhere inside.
    with_cases: BTreeSet<String>,
    collected: BTreeSet<String>,
}

impl TestFiles {
    /// A glob that starts with `!` is for files that are no tests. `paths` are all of the tree's.
    pub fn new(globs: &[String], paths: impl IntoIterator<Item = String>) -> Self {
        let mut with_cases = BTreeSet::new();
        for path in paths.into_iter().filter(|path| holds_test_cases(path)) {
            with_cases.extend(
                path.match_indices('/')
                    .map(|(at, _)| path[..=at].to_owned()),
            );
        }
        Self {
            chosen: PathSet::new(globs.iter().filter(|glob| !glob.starts_with('!'))),
            excepted: PathSet::new(globs.iter().filter_map(|glob| glob.strip_prefix('!'))),
            with_cases,
            collected: BTreeSet::new(),
        }
    }

    /// Takes those of a runner's files that no other code names. Others hold product code too.
    pub fn with_collected(
        mut self,
        mut files: BTreeSet<String>,
        reader: &Reader,
        commit: &str,
    ) -> Self {
        files.retain(|path| is_used_by_no_code(reader, commit, path));
        self.collected = files;
        self
    }

    pub fn has(&self, path: &str) -> bool {
        let is_collected = || {
            is_test_only_by_its_folder(path).is_none_or(|folder| self.with_cases.contains(folder))
        };
        !self.excepted.covers(path)
            && (self.chosen.covers(path)
                || self.collected.contains(path)
                || (is_test(path) && is_collected()))
    }
}

/// Whether no other code has the file's name, as an import would.
pub fn is_used_by_no_code(reader: &Reader, commit: &str, path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let users = reader.files_with(commit, name.rsplit_once('.').map_or(name, |(stem, _)| stem));
    users.iter().all(|user| user == path || !is_code(user, ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn product_code_is_no_test_for_its_name() {
        let tree = ["spec/a_spec.rb", "shop/specs/rules.py"].map(String::from);
        let files = TestFiles::new(&["checks/".into(), "!shop/test/".into()], tree);

        for (path, expected) in [
            ("shop/specs/rules.py", false),
            ("spec/support/helper.rb", true),
            ("tests/helpers.py", true),
            ("shop/specs/run.sh", true),
            ("src/main/java/PodSpec.java", false),
            ("src/test/java/PodSpec.java", true),
            ("shop/test/client.py", false),
            ("checks/a.py", true),
        ] {
            assert_eq!(files.has(path), expected, "{path}");
        }
    }
}
