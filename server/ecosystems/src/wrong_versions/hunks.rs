//! Wrong versions that need no knowledge of syntax: one hunk undone, or a new file removed.

use std::collections::BTreeSet;
use std::ops::Range;

use diablo_base::evidence::WrongVersion;
use diablo_base::text::headline;

use super::candidate::{Candidate, Nature};
use super::changed_file::{ChangedFile, Hunk};
use crate::definitions::{Kind, blocks_in, own_definitions};
use crate::syntax::Outline;

/// After every edit of a source file, unless a check names the file.
const RANK: u8 = 40;

pub(super) fn undone(file: &ChangedFile, is_named: bool) -> Vec<Candidate> {
    let rank = if is_named { 0 } else { RANK };
    if file.before.is_some() {
        return undo(file, rank, |_, _| true);
    }

    let shown = WrongVersion {
        path: file.path.clone(),
        line: 1,
        original: headline(&file.path, 200),
        replacement: String::new(),
        reached: true,
    };
    vec![Candidate {
        shown,
        edit: None,
        rank,
        nature: Nature::MayMistype,
        is_logic: true,
        is_boundary: false,
    }]
}

/// The last resort in source: no edit may touch what mattered, as when a call gained an argument.
pub(super) fn undone_in_definitions(file: &ChangedFile, outline: &Outline) -> Vec<Candidate> {
    let Some(before) = &file.before else {
        return Vec::new();
    };
    let nodes = outline.live_nodes();
    let functions = nodes
        .iter()
        .filter(|node| outline.source.is_function(**node));
    let constants = own_definitions(&file.path, &file.after).into_iter();
    let constants = constants.filter(|one| one.kind == Kind::Other);
    let bodies: Vec<_> = functions
        .filter_map(|function| function.child_by_field_name("body"))
        .map(|body| body.start_position().row..body.end_position().row + 1)
        .chain(constants.map(|one| one.lines))
        .collect();
    let leaves = nodes.iter().filter(|node| node.named_child_count() == 0);
    let live: BTreeSet<_> = leaves.map(|node| node.start_position().row).collect();
    let declaring = [before, &file.after].map(|text| {
        let imports = text
            .lines()
            .enumerate()
            .filter(|(_, line)| pattern!(r"^\s*(?:import|from|use) ").is_match(line));
        let named = blocks_in(&file.path, text)
            .into_iter()
            .map(|one| one.named_on);
        named
            .chain(imports.map(|(at, _)| at))
            .collect::<BTreeSet<_>>()
    });

    let is_wanted = |(old, new): &Hunk, old_text: &str| {
        let meets =
            |set: &BTreeSet<usize>, lines: &Range<usize>| set.range(lines.clone()).next().is_some();
        let is_code = match new.is_empty() {
            true => pattern!(r"(?m)^\s*\w.*[(=;]").is_match(old_text),
            false => meets(&live, new),
        };
        // Dropping new lines would drop the variables that they define.
        is_code
            && !old.is_empty()
            && bodies
                .iter()
                .any(|body| body.start <= new.start && new.end <= body.end)
            && !meets(&declaring[0], old)
            && !meets(&declaring[1], new)
    };
    let undone = undo(file, RANK - 1, is_wanted).into_iter();
    undone
        .map(|one| Candidate {
            nature: Nature::OldCode,
            ..one
        })
        .collect()
}

/// For a change that has no other version.
pub(super) fn old_lines(file: &ChangedFile) -> Vec<Candidate> {
    let undone = undo(file, RANK, |_, _| file.before.is_some()).into_iter();
    undone
        .map(|one| Candidate {
            nature: Nature::OldCode,
            is_logic: false,
            ..one
        })
        .collect()
}

/// `is_wanted` gets each hunk with its old text.
fn undo(file: &ChangedFile, rank: u8, is_wanted: impl Fn(&Hunk, &str) -> bool) -> Vec<Candidate> {
    let before = file.before.as_deref().unwrap_or_default();
    let [old_starts, new_starts] = [before, &file.after].map(line_starts);

    let undone = file.hunks().iter().filter_map(|hunk @ (old, new)| {
        let old = &before[old_starts[old.start]..old_starts[old.end]];
        let span = new_starts[new.start]..new_starts[new.end];
        is_wanted(hunk, old)
            .then(|| Candidate::replacing(file, new.start, span, old.to_owned(), rank))
    });
    undone
        .filter(|one| one.shown.original != one.shown.replacement)
        .collect()
}

/// Where each line starts, and then where the last one ends.
fn line_starts(text: &str) -> Vec<usize> {
    let ends = text.split_inclusive('\n').scan(0, |end, line| {
        *end += line.len();
        Some(*end)
    });
    [0].into_iter().chain(ends).collect()
}
