//! Finding files by their names or their words.

use git2::{ObjectType, TreeWalkMode, TreeWalkResult};

use super::Reader;

impl Reader {
    /// The files of the commit that hold the word.
    pub fn files_with(&self, commit: &str, word: &str) -> Vec<String> {
        let found = self.git(&[
            "grep",
            "-lzIFw",
            "--no-color",
            "-e",
            word,
            commit,
            "--",
            ":(exclude).scratch",
        ]);
        let entries = found.iter().flat_map(|found| found.split_terminator('\0'));
        entries
            .filter_map(|entry| Some(entry.split_once(':')?.1.to_owned()))
            .collect()
    }

    /// Whether a file of the commit holds the text, which no other process gets to see.
    pub fn holds_text(&self, commit: &str, text: &str) -> bool {
        let search = || {
            let file = tempfile::NamedTempFile::new().ok()?;
            std::fs::write(&file, text).ok()?;
            let patterns = file.path().to_str()?;
            self.git(&[
                "grep",
                "-qF",
                "-f",
                patterns,
                commit,
                "--",
                ":(exclude).scratch",
            ])
        };
        search().is_some()
    }

    /// Every file of a commit.
    pub fn paths(&self, commit: &str) -> Vec<String> {
        let from_library = self.library.as_ref().and_then(|repository| {
            let tree = repository
                .revparse_single(commit)
                .ok()?
                .peel_to_tree()
                .ok()?;
            let mut paths = Vec::new();
            let walked = tree.walk(TreeWalkMode::PreOrder, |folder, entry| {
                if entry.kind() != Some(ObjectType::Tree) {
                    paths.push(format!(
                        "{folder}{}",
                        String::from_utf8_lossy(entry.name_bytes())
                    ));
                }
                TreeWalkResult::Ok
            });
            walked.ok().map(|()| paths)
        });
        from_library.unwrap_or_else(|| {
            let all = self.git(&["ls-tree", "-r", "-z", "--name-only", "--full-tree", commit]);
            let all = all.unwrap_or_default();
            all.split_terminator('\0').map(str::to_owned).collect()
        })
    }

    /// The lines of the working tree's tracked files that hold any of the words, with their paths.
    pub fn lines_with(&self, words: &[&str]) -> Vec<(String, String)> {
        let mut arguments = vec![
            "grep",
            "-zIFw",
            "--no-color",
            "--no-line-number",
            "--max-count=200",
        ];
        arguments.extend(words.iter().flat_map(|word| ["-e", word]));

        let found = (!words.is_empty()).then(|| self.git(&arguments)).flatten();
        let lines = found.iter().flat_map(|found| found.lines());
        lines
            .filter_map(|line| line.split_once('\0'))
            .map(|(path, line)| (path.into(), line.into()))
            .collect()
    }

    /// The paths in which the working tree differs from HEAD, but for those that the patterns ignore.
    /// No filter or hook is run for this, and it is empty where git2 cannot open the repository.
    pub fn uncommitted(&self, ignored: &str) -> Vec<String> {
        let mut options = git2::StatusOptions::new();
        options
            .include_untracked(true)
            .recurse_untracked_dirs(true)
            .exclude_submodules(true);
        let statuses = self.library.as_ref().and_then(|repository| {
            repository.add_ignore_rule(ignored).ok()?;
            repository.statuses(Some(&mut options)).ok()
        });
        let is_sparse = self.git_dir.join("info/sparse-checkout").exists();
        let entries = statuses
            .iter()
            .flat_map(|all| all.iter())
            .filter(|entry| !(is_sparse && entry.status().is_wt_deleted()));
        entries
            .map(|entry| String::from_utf8_lossy(entry.path_bytes()).into_owned())
            .collect()
    }

    /// The one file of the commit whose path ends with `suffix`.
    pub fn path_ending(&self, commit: &str, suffix: &str) -> Option<String> {
        let suffix = format!("/{suffix}");
        let mut found = self
            .paths(commit)
            .into_iter()
            .filter(|path| path.ends_with(&suffix));
        found.next().filter(|_| found.next().is_none())
    }
}
