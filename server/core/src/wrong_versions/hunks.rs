//! Wrong versions that need no knowledge of syntax: one hunk undone, or a new file removed.

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::Duration;

use similar::{DiffTag, TextDiff};

use super::languages::lists;
use super::syntax::Source;
use super::{Candidate, ChangedFile, Nature, WrongVersion};
use crate::definitions::names_in;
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
            nature: Nature::MayMistype,
        }];
    };

    let hunks = between(file).into_iter();
    hunks
        .filter_map(|(old, new)| undo(file, &before[bytes(before, old)], new, rank))
        .collect()
}

/// The last resort in source: no edit may touch what mattered, as when a call gained an argument.
pub(super) fn undone_in_functions(file: &ChangedFile, source: &Source) -> Vec<Candidate> {
    let Some(before) = &file.before else {
        return Vec::new();
    };
    let nodes = source.live_nodes();
    let functions = nodes
        .iter()
        .filter(|node| lists(source.language.functions, node.kind()));
    let bodies: Vec<_> = functions
        .filter_map(|function| function.child_by_field_name("body"))
        .map(|body| body.start_position().row..body.end_position().row + 1)
        .collect();
    let leaves = nodes.iter().filter(|node| node.named_child_count() == 0);
    let live: BTreeSet<_> = leaves.map(|node| node.start_position().row).collect();

    let declares = |text: &str| {
        names_in(text).next().is_some() || pattern!(r"(?m)^\s*(?:import|from|use) ").is_match(text)
    };
    let hunks = between(file).into_iter().filter_map(|(old, new)| {
        let old = &before[bytes(before, old)];
        let is_code = match new.is_empty() {
            true => pattern!(r"(?m)^\s*\w.*[(=;]").is_match(old),
            false => live.range(new.clone()).next().is_some(),
        };
        let is_inside = bodies
            .iter()
            .any(|body| body.start <= new.start && new.end <= body.end);
        let is_wanted = is_code
            && is_inside
            && !declares(old)
            && !declares(&file.after[bytes(&file.after, new.clone())]);
        // Dropping new lines would drop the variables that they define.
        (is_wanted && !old.is_empty()).then(|| undo(file, old, new, RANK - 1))?
    });
    hunks
        .map(|undone| Candidate {
            nature: Nature::OldCode,
            ..undone
        })
        .collect()
}

fn undo(file: &ChangedFile, old: &str, new: Range<usize>, rank: u8) -> Option<Candidate> {
    let undone = Candidate::replacing(
        file,
        new.start,
        bytes(&file.after, new),
        old.to_owned(),
        rank,
    );
    (undone.shown.original != undone.shown.replacement).then_some(undone)
}

fn bytes(text: &str, lines: Range<usize>) -> Range<usize> {
    let offset = |line| text.split_inclusive('\n').take(line).map(str::len).sum();
    offset(lines.start)..offset(lines.end)
}
