//! The files that judge a Worker, and that it therefore may not change.

use std::collections::BTreeSet;

use diablo_base::CONFIG_FILE;
use diablo_base::globs::{PathSet, target_names};
use diablo_ecosystems::definitions::{self, Kind};
use diablo_ecosystems::languages::is_test;
use diablo_ecosystems::scripts::executed_by;

use crate::config::Config;

/// The issue, the config, `verify.protect`, and the scripts that the verify commands execute.
pub struct Protected {
    globs: PathSet,
    files: BTreeSet<String>,
    /// Files, and folders with their slash.
    issue: Vec<String>,
}

/// A Worker must be able to add to such a file. A change to its old tests is changed behaviour.
fn holds_tests(path: &str, text: &str) -> bool {
    let defined = definitions::in_file(path, text);
    is_test(path)
        && defined
            .iter()
            .any(|one| one.kind == Kind::Titled || one.name.starts_with("test"))
}

impl Protected {
    /// `package` is the project's folder with its slash, or nothing at the top. `issue` has the
    /// issue's paths from there, and `on_base` gives the text of a file on the base commit.
    pub fn new(
        config: &Config,
        package: &str,
        issue: &[String],
        on_base: &dyn Fn(&str) -> Option<String>,
    ) -> Self {
        let from_top = |path: &str| format!("{package}{path}");
        let commands = [config.verify.all(), config.verify.hidden.clone()].concat();
        let mut files = executed_by(&commands, &|path| on_base(&from_top(path)));
        files.retain(|path| !on_base(&from_top(path)).is_some_and(|text| holds_tests(path, &text)));
        files.insert(CONFIG_FILE.to_owned());

        Self {
            globs: PathSet::new(&config.verify.protect),
            files: files.iter().map(|path| from_top(path)).collect(),
            issue: issue.iter().map(|path| from_top(path)).collect(),
        }
    }

    /// Whether a Worker may not make this change. `texts` gives the file before it and after.
    pub fn forbids(&self, path: &str, texts: impl FnOnce() -> [Option<String>; 2]) -> bool {
        let is_only_ticked = || {
            let unticked = |text: String| {
                pattern!(r"\[[xX-]\]")
                    .replace_all(&text, "[ ]")
                    .into_owned()
            };
            let [before, after] = texts().map(|text| text.map(unticked));
            before == after
        };
        self.covers(path) && !(self.is_task_list(path) && is_only_ticked())
    }

    /// Whether it is a spec's task list, in which a Worker may tick boxes.
    fn is_task_list(&self, path: &str) -> bool {
        self.issue.iter().any(|folder| {
            path.strip_prefix(folder) == Some("tasks.md") && !folder.contains(".scratch/")
        })
    }

    pub fn covers(&self, path: &str) -> bool {
        self.files.contains(path)
            || self.issue.iter().any(|issue| path.starts_with(issue))
            || self.globs.covers(path)
    }

    /// Whether an entry under Target Files reaches a protected file.
    pub fn is_reached_by(&self, listed: &str) -> bool {
        (self.covers(listed) && !self.is_task_list(listed))
            || self.files.iter().any(|file| target_names(listed, file))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worker_may_not_change_what_judges_it() {
        let config = r#"{"verify": {"commands": ["sh check.sh", "node test/all.js"], "protect": ["golden"]}}"#;
        let on_base = |path: &str| match path {
            "check.sh" => Some("sh ./inner.sh\n".into()),
            "inner.sh" => Some("pytest\n".into()),
            "test/all.js" => Some("t.test('a', () => {});\n".into()),
            _ => None,
        };
        let issue = [".scratch/greet/".into(), "specs/001/".into()];
        let protected = Protected::new(&Config::parse(config).unwrap(), "", &issue, &on_base);

        for (path, after, expected) in [
            ("check.sh", "true", true),
            ("inner.sh", "true", true),
            ("diablo.config.json", "{}", true),
            ("golden/limits.txt", "10", true),
            (".scratch/greet/issue.md", "- [x] One", true),
            (".scratch/greet/tasks.md", "- [x] One", true),
            ("specs/001/tasks.md", "- [x] Less", true),
            ("specs/001/tasks.md", "- [X] One", false),
            (".scratch/other/issue.md", "- [x] One", false),
            ("test/all.js", "", false),
            ("golden.py", "", false),
        ] {
            let texts = || ["- [ ] One", after].map(|text| Some(text.into()));
            assert_eq!(protected.forbids(path, texts), expected, "{path}: {after}");
        }
    }
}
