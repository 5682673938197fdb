//! Keeps what a check left for a person to look at.

use std::path::{Path, PathBuf};

use diablo_base::Result;
use diablo_base::error::At;
use diablo_base::evidence::{Artifact, Side};
use diablo_base::text::fingerprint;
use diablo_host::files;

use crate::context::Context;

/// Of one check on one side.
const MOST_FILES: usize = 20;
const MOST_BYTES: u64 = 10 * 1024 * 1024;

pub(crate) fn folder(context: &Context, command: &str, side: Side) -> PathBuf {
    let side = if side == Side::Base { "base" } else { "head" };
    context
        .places
        .artifacts
        .join(&fingerprint(command)[..8])
        .join(side)
}

/// Plain files only: a link could lead to what the command may not read.
fn files_in(folder: &Path) -> impl Iterator<Item = walkdir::DirEntry> {
    let walk = walkdir::WalkDir::new(folder)
        .follow_root_links(false)
        .sort_by_file_name();
    walk.into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file())
}

pub(super) fn are_in(folder: &Path) -> bool {
    files_in(folder).next().is_some()
}

pub(super) fn keep(context: &Context, left: &Path, kept: &Path) -> Result<()> {
    files::remove(kept)?;
    let mut room = MOST_BYTES;
    for (count, entry) in files_in(left).enumerate() {
        let (name, size) = (
            entry.path().strip_prefix(left).unwrap_or(entry.path()),
            entry.metadata().map_or(0, |found| found.len()),
        );
        if count >= MOST_FILES {
            context.watcher.warn(format!("A check left more than {MOST_FILES} files in $DIABLO_EVIDENCE, and the rest are not kept"));
            break;
        } else if size > room {
            context.watcher.warn(format!(
                "{} is not kept: a check may leave 10 MB in $DIABLO_EVIDENCE",
                name.display()
            ));
            continue;
        }
        room -= size;
        files::replace(
            &kept.join(name),
            context
                .secrets
                .mask_bytes(&std::fs::read(entry.path()).at(entry.path())?),
        )?;
    }
    Ok(())
}

pub(crate) fn of(context: &Context, command: &str) -> Vec<Artifact> {
    let on = |at| {
        let found: Vec<_> = files_in(&folder(context, command, at)).collect();
        found.into_iter().map(move |entry| Artifact {
            path: entry.path().display().to_string(),
            at,
        })
    };
    on(Side::Base).chain(on(Side::Head)).collect()
}
