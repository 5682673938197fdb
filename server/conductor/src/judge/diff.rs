//! The change between two commits, within a budget.

use diablo_base::id::CommitId;
use diablo_core::prompts::excerpts::{self, is_readable};
use diablo_host::git::read::Reader;

use crate::Result;

pub(crate) const DIFF_BYTES: usize = 24_000;
/// A larger file is not compared.
pub(crate) const HUGE_BYTES: u64 = 400_000;
const MOST_COMPARED: usize = 200;

/// One file's change, in ever shorter forms.
struct Changed<'a> {
    path: &'a str,
    forms: Vec<String>,
    summary: String,
}

/// The change between two commits, with the functions around it while there is room. The smallest
/// changes come first, so that a large one crowds out only itself.
pub(crate) fn changes(
    reader: &Reader,
    from: &CommitId,
    to: &CommitId,
    mut room: usize,
) -> Result<String> {
    let paths = reader.changed_paths(from, to)?;
    let (compared, rest) = paths.split_at(paths.len().min(MOST_COMPARED));
    let mut files: Vec<_> = compared
        .iter()
        .map(|path| compare(reader, from, to, path))
        .collect();
    files.sort_by_key(|file| file.forms.last().map_or(usize::MAX, String::len));

    let mut bare_left: usize = files
        .iter()
        .flat_map(|file| file.forms.last())
        .map(String::len)
        .filter(|size| *size <= room)
        .sum();
    let mut text = String::new();
    for file in &files {
        let bare = file.forms.last().filter(|form| form.len() <= room);
        bare_left = bare_left.saturating_sub(bare.map_or(0, String::len));
        let full = file
            .forms
            .first()
            .filter(|form| form.len() + bare_left <= room);
        let shown = full.or(bare).unwrap_or(&file.summary);
        room = room.saturating_sub(shown.len());
        text += &format!("=== {}\n{}\n", file.path, shown.trim_end());
    }

    if !rest.is_empty() {
        text += &format!("[{} more files changed]", rest.len());
    }
    Ok(text.trim_end().to_owned())
}

fn compare<'a>(reader: &Reader, from: &CommitId, to: &CommitId, path: &'a str) -> Changed<'a> {
    let sizes = [from, to].map(|commit| reader.size(commit, path));
    let summary = match sizes {
        [None, None] => "[a submodule]".to_owned(),
        [None, Some(size)] => format!("[new, {size} bytes, not shown]"),
        [Some(size), None] => format!("[deleted, {size} bytes, not shown]"),
        [Some(before), Some(after)] => {
            format!("[changed, from {before} to {after} bytes, not shown]")
        }
    };

    let mut forms = Vec::new();
    if sizes.iter().all(|size| *size <= Some(HUGE_BYTES)) {
        let [before, after] =
            [from, to].map(|commit| reader.text(commit, path).unwrap_or_default());
        if is_readable(path, &before) && is_readable(path, &after) {
            forms.extend([true, false].map(|whole| excerpts::hunks(path, &before, &after, whole)));
            forms.retain(|form| !form.is_empty());
        }
    }
    Changed {
        path,
        forms,
        summary,
    }
}
