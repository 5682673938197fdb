//! Wrong versions of a file whose syntax is not known: one hunk undone, or a new file removed.

use std::ops::Range;
use std::time::Duration;

use similar::{DiffTag, TextDiff};

use super::{Candidate, ChangedFile, WrongVersion};
use crate::text::headline;

/// After every edit of a source file, unless a check names the file.
const RANK: u8 = 40;

/// Each hunk's lines before and after, counted from 0. A line's ending is no change.
pub(super) fn between(file: &ChangedFile) -> Vec<(Range<usize>, Range<usize>)> {
    let before: Vec<_> = file.before.as_deref().unwrap_or_default().lines().collect();
    let after: Vec<_> = file.after.lines().collect();
    let diff = TextDiff::configure()
        .timeout(Duration::from_secs(2))
        .diff_slices(&before, &after);

    let changes = diff.ops().iter().filter(|op| op.tag() != DiffTag::Equal);
    changes.map(|op| (op.old_range(), op.new_range())).collect()
}

pub(super) fn undone(file: &ChangedFile, is_named: bool) -> Vec<Candidate> {
    let rank = if is_named { 0 } else { RANK };
    let Some(before) = &file.before else {
        let (path, original) = (file.path.clone(), headline(&file.path, 200));
        let shown = WrongVersion {
            path,
            line: 1,
            original,
            replacement: String::new(),
        };
        return vec![Candidate {
            shown,
            edit: None,
            rank,
        }];
    };

    let bytes = |text: &str, lines: Range<usize>| {
        let offset = |line| text.split_inclusive('\n').take(line).map(str::len).sum();
        offset(lines.start)..offset(lines.end)
    };
    let hunks = between(file).into_iter().map(|(old, new)| {
        let text = before[bytes(before, old)].to_owned();
        Candidate::replacing(file, new.start, bytes(&file.after, new), text, rank)
    });
    hunks
        .filter(|one| one.shown.original != one.shown.replacement)
        .collect()
}
