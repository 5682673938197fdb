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
            .any(|one| one.kind == Kind::Titled || one.name.starts_with("test_"))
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

    /// Whether it is a spec's task list, in which a Worker may tick boxes.
    pub fn is_task_list(&self, path: &str) -> bool {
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
