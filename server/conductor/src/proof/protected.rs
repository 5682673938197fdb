//! The files that judge a Worker, and that it therefore may not change.

use std::collections::BTreeSet;

use super::scripts::executed_by;
use crate::config::{Config, FILE_NAME};

/// Whether a glob matches the path or a folder above it.
pub(crate) fn glob_covers(pattern: &str, path: &str) -> bool {
    let pattern = pattern.trim_end_matches('/');
    let mut folders = path.match_indices('/').map(|(at, _)| &path[..at]).chain([path]);
    // As in .gitignore, a name with no folder matches at any depth.
    let anywhere = !pattern.contains('/') && path.split('/').any(|name| glob_matches(pattern, name));
    anywhere || folders.any(|folder| glob_matches(pattern.trim_start_matches("./"), folder))
}

/// Whether an entry under Target Files names the path: itself, its folder or a glob.
pub(crate) fn target_names(listed: &str, path: &str) -> bool {
    listed == path || (listed.ends_with('/') && path.starts_with(listed)) || glob_matches(listed, path)
}

fn glob_matches(pattern: &str, path: &str) -> bool {
    let options = glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
    glob::Pattern::new(pattern).is_ok_and(|pattern| pattern.matches_with(path, options))
}

pub(crate) struct Protected {
    globs: Vec<String>,
    files: BTreeSet<String>,
    issue: [String; 2],
}

impl Protected {
    /// `on_base` gives the text of a file on the base commit.
    pub fn new(config: &Config, issue: &str, on_base: &dyn Fn(&str) -> Option<String>) -> Self {
        let mut files = executed_by(&config.verify.commands, on_base);
        files.insert(FILE_NAME.to_owned());
        Self {
            globs: config.verify.protect.clone(),
            files,
            issue: [format!(".scratch/{issue}/"), format!(".scratch/{issue}.md")],
        }
    }

    pub fn covers(&self, path: &str) -> bool {
        self.files.contains(path)
            || self.issue.iter().any(|issue| path.starts_with(issue))
            || self.globs.iter().any(|pattern| glob_covers(pattern, path))
    }

    /// Whether an entry under Target Files reaches a protected file.
    pub fn is_reached_by(&self, listed: &str) -> bool {
        self.covers(listed) || self.files.iter().any(|file| target_names(listed, file))
    }
}
