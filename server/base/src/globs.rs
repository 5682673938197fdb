//! Patterns over the paths of a repository, as the config and plans write them.

use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// Patterns that match as in a `.gitignore`: a folder covers what is in it, and a name with no
/// folder matches at any depth.
#[derive(Debug, Clone)]
pub struct PathSet(Gitignore);

impl PathSet {
    /// The config's validation has refused any pattern that would be left out here.
    pub fn new(patterns: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut builder = GitignoreBuilder::new("");
        for pattern in patterns {
            let pattern = pattern.as_ref().trim_end_matches('/');
            let line = match pattern.strip_prefix("./") {
                Some(anchored) => format!("/{anchored}"),
                // In the config these start a file's name, not a comment or an exception.
                None if pattern.starts_with(['#', '!']) => format!("\\{pattern}"),
                None => pattern.to_owned(),
            };
            let _ = builder.add_line(None, &line);
        }

        Self(builder.build().unwrap_or_else(|_| Gitignore::empty()))
    }

    /// Patterns that match from the repository's root only.
    pub fn anchored(patterns: &[String]) -> Self {
        Self::new(
            patterns
                .iter()
                .map(|pattern| format!("./{}", pattern.trim_start_matches("./"))),
        )
    }

    pub fn covers(&self, path: &str) -> bool {
        self.0
            .matched_path_or_any_parents(path.trim_start_matches('/'), false)
            .is_ignore()
    }
}

/// Whether an entry under Target Files names the path: itself, its folder or a glob.
pub fn target_names(listed: &str, path: &str) -> bool {
    let options = glob::MatchOptions {
        require_literal_separator: true,
        ..Default::default()
    };

    listed == path
        || (listed.ends_with('/') && path.starts_with(listed))
        || glob::Pattern::new(listed).is_ok_and(|pattern| pattern.matches_with(path, options))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_covers_what_a_gitignore_line_would() {
        for (pattern, path, covers) in [
            ("golden", "tests/golden/a.txt", true),
            ("golden/", "golden/a.txt", true),
            ("./golden", "tests/golden/a.txt", false),
            ("tests/*.txt", "tests/a.txt", true),
            ("tests/*.txt", "tests/deep/a.txt", false),
            ("**/*.snap", "a/b/c.snap", true),
            ("#notes", "#notes", true),
            ("gold", "golden/a.txt", false),
        ] {
            assert_eq!(
                PathSet::new([pattern]).covers(path),
                covers,
                "{pattern} {path}"
            );
        }
    }
}
