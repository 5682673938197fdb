//! Reads an issue file in another tool's format, or else in Diablo's own.

use super::issue_file::IssueFile;
use super::markdown::Outline;
use super::problem::Source;
use super::specs;

impl IssueFile {
    /// `name` is the path from the repository's root.
    pub fn parse(name: &str, text: &str) -> Self {
        let mut file = Self {
            source: Source::markdown(name, text),
            title: None,
            status: None,
            blocked_by: Vec::new(),
            section: None,
            entries: Vec::new(),
            problems: Vec::new(),
            context: Vec::new(),
        };
        match Outline::parse(&file.source) {
            Err(problem) => file.problems.push(*problem),
            Ok(outline) if specs::read(&mut file, &outline) => {}
            Ok(outline) => file.read(&outline),
        }

        file
    }
}
