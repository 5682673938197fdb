//! The changed lines of a file, each with its wrong versions.

use std::collections::BTreeSet;
use std::sync::Arc;

use diablo_base::text::headline;

use super::candidate::Candidate;
use super::changed_file::ChangedFile;
use super::{edits, hunks};
use crate::syntax::Source;

/// The most levels of syntax in a file that is made wrong. An `else if` takes up to two.
pub const MOST_DEPTH: usize = 1000;

/// The file is nested past [`MOST_DEPTH`].
#[derive(Debug, PartialEq, Eq)]
pub struct TooDeep;

/// The wrong versions of one changed line, the likeliest to matter first.
#[derive(Debug, Clone)]
pub struct Line {
    pub file: Arc<ChangedFile>,
    pub versions: Vec<Candidate>,
}

/// Every changed line that has a wrong version. `mentions` is the text of the checks and the new
/// tests: what they name ranks before the rest.
pub fn lines_of(file: &Arc<ChangedFile>, mentions: &str) -> Result<Vec<Line>, TooDeep> {
    if file.is_generated() {
        return Ok(Vec::new());
    }
    let mut found = match Source::parse(&file.path, &file.after) {
        Some(source) => {
            let outline = Some(source.outline())
                .filter(|found| found.depth <= MOST_DEPTH)
                .ok_or(TooDeep)?;
            let words = pattern!(r"\w+")
                .find_iter(mentions)
                .map(|word| word.as_str());
            let edits = edits::in_source(file, &outline, &words.collect());
            [edits, hunks::undone_in_definitions(file, &outline)].concat()
        }
        None => hunks::undone(file, mentions.contains(&file.path)),
    };

    found.sort_by_key(|one| (one.shown.line, one.rank));
    let lines = found
        .chunk_by(|one, other| one.shown.line == other.shown.line)
        .map(|versions| {
            let mut seen = BTreeSet::new();
            let distinct = versions
                .iter()
                .filter(|one| seen.insert(&one.shown.replacement));
            Line {
                file: file.clone(),
                versions: distinct.cloned().collect(),
            }
        });
    Ok(lines.collect())
}

/// Each changed part with its old lines, for a change that has no other version.
pub fn old_lines_of(file: &Arc<ChangedFile>) -> impl Iterator<Item = Line> {
    let versions = hunks::old_lines(file)
        .into_iter()
        .filter(|_| !file.is_generated());
    versions.map(|version| Line {
        file: file.clone(),
        versions: vec![version],
    })
}

/// Puts the lines that are likeliest to matter first.
pub fn in_order(lines: &mut [Line], mentions: &str) {
    lines.sort_by_cached_key(|Line { file, versions }| {
        (
            file.is_document() && !mentions.contains(&file.path),
            versions[0].rank,
        )
    });
}

/// Literals that new source and new tests both hold, each with its place in the source. Code that
/// special-cases a test's input looks like this, and so does much honest code.
pub fn shared_literals(
    sources: &[Arc<ChangedFile>],
    tests: &[Arc<ChangedFile>],
) -> Vec<(String, String)> {
    let literals = |file: &ChangedFile, in_tests: bool| {
        let source = Source::parse(&file.path, &file.after);
        let mut found = source.map_or(Vec::new(), |source| source.outline().literals(in_tests));
        let changed = file.changed_lines();
        found.retain(|(_, line)| changed.contains(line));
        found
    };
    let of_files = tests.iter().flat_map(|file| literals(file, false));
    let inline = sources
        .iter()
        .chain(tests)
        .flat_map(|file| literals(file, true));
    let mut in_tests: BTreeSet<_> = of_files.chain(inline).map(|(literal, _)| literal).collect();

    let mut shared = Vec::new();
    for file in sources.iter().filter(|file| file.is_code()) {
        for (literal, line) in literals(file, false) {
            if literal.len() > 1 && in_tests.remove(&literal) {
                shared.push((
                    headline(&literal, 60),
                    format!("{}:{}", file.path, line + 1),
                ));
            }
        }
    }
    shared
}
