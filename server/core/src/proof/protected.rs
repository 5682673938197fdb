//! The files that judge a Worker, and that it therefore may not change.

use std::collections::BTreeSet;

use super::scripts::executed_by;
use crate::config::{Config, FILE_NAME};
use crate::globs::{PathSet, target_names};

/// The issue, the config, `verify.protect`, and the scripts that the verify commands execute.
pub struct Protected {
    globs: PathSet,
    files: BTreeSet<String>,
    issue: [String; 2],
}

impl Protected {
    /// `on_base` gives the text of a file on the base commit.
    pub fn new(config: &Config, issue: &str, on_base: &dyn Fn(&str) -> Option<String>) -> Self {
        let mut files = executed_by(
            &[config.verify.all(), config.verify.hidden.clone()].concat(),
            on_base,
        );
        files.insert(FILE_NAME.to_owned());
        Self {
            globs: PathSet::new(&config.verify.protect),
            files,
            issue: [format!(".scratch/{issue}/"), format!(".scratch/{issue}.md")],
        }
    }

    pub fn covers(&self, path: &str) -> bool {
        self.files.contains(path)
            || self.issue.iter().any(|issue| path.starts_with(issue))
            || self.globs.covers(path)
    }

    /// Whether an entry under Target Files reaches a protected file.
    pub fn is_reached_by(&self, listed: &str) -> bool {
        self.covers(listed) || self.files.iter().any(|file| target_names(listed, file))
    }
}
