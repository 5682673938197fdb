//! The tests that come nowhere near the changed lines. The verify commands show them in passing,
//! and the run with probes then spares them.

use diablo_base::Result;
use diablo_base::evidence::CommandRun;
use diablo_ecosystems::runners::asking::{Selection, may_be_watched};
use diablo_ecosystems::wrong_versions::ChangedFile;

use crate::context::Context;
use crate::lab::Site;
use crate::memory::Memory;
use crate::subject::Subject;

/// With more, few tests stay aloof.
const MOST_WATCHED_FILES: usize = 100;

fn memory(context: &Context, Subject { base, head, .. }: &Subject, command: &str) -> Memory {
    Memory::anywhere(
        context,
        &format!("aloof from {base} {head} under {command}"),
    )
}

/// Runs the command at the head.
pub(super) async fn run_watching(
    context: &Context,
    subject: &Subject,
    site: &Site,
    command: &str,
) -> Result<CommandRun> {
    let (reader, folder) = (&site.checkout.reader, site.checkout.folder());
    let mut paths = reader.changed_paths(&subject.base, &subject.head)?;
    paths.retain(|path| may_be_watched(path));
    if paths.is_empty() || paths.len() > MOST_WATCHED_FILES {
        return site.run(command).await;
    }

    let watched = paths.into_iter().filter_map(|path| {
        let (before, after) = (
            reader.text(&subject.base, &path),
            reader.text(&subject.head, &path)?,
        );
        let lines = ChangedFile::new(path.clone(), before, after).touched_lines();
        Some((folder.join(path), lines))
    });
    let selection = Selection {
        watched: watched.collect(),
        ..Selection::default()
    };
    let run = site
        .runner
        .selecting(selection)
        .run(command, folder)
        .await?;
    if !run.aloof_tests.is_empty() {
        memory(context, subject, command).keep(&run.aloof_tests)?;
    }
    Ok(run)
}

pub(super) fn tests(context: &Context, subject: &Subject, command: &str) -> Vec<String> {
    memory(context, subject, command)
        .recall()
        .unwrap_or_default()
}
