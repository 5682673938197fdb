//! Keeps `transcript.md` up with the run: on disk, and by edit in an editor that would not reload it.

use std::time::{Duration, Instant};

use diablo_conductor::{Edit, Result, Transcript};
use tokio::sync::oneshot;

use crate::document::{Key, Text};
use crate::editor::Outgoing;
use crate::pending::LiveTranscript;
use crate::workspace::Workspace;

/// Past this the older half goes, and `diablo log` has the whole.
const MOST_BYTES: usize = 1024 * 1024;
const RESEND: Duration = Duration::from_secs(5);

fn heading(key: &Key) -> String {
    format!("# Transcript: {}\n", key.id)
}

pub fn show(workspace: &mut Workspace, key: &Key) -> Result<()> {
    let text = Text::new(write(workspace, key)?);
    let end = text.position(text.content.len());
    workspace
        .editor
        .show(&key.project.paths(&key.id).transcript(), Some(end));
    Ok(())
}

fn write(workspace: &mut Workspace, key: &Key) -> Result<String> {
    let paths = key.project.paths(&key.id);
    let Some(followed) = workspace.followed.get_mut(key) else {
        return Ok(String::new());
    };
    let mut has_grown = followed.transcript.is_none();
    let LiveTranscript { source, text, .. } =
        followed.transcript.get_or_insert_with(|| LiveTranscript {
            source: Transcript::new(&paths, None),
            text: heading(key),
            sent: None,
        });

    source.advance(|passage| {
        has_grown = true;
        if text.len() > MOST_BYTES {
            let half = text.ceil_char_boundary(MOST_BYTES / 2);
            let cut = text[half..]
                .find("\n\n- ")
                .map_or(text.len(), |at| half + at);
            text.replace_range(
                ..cut,
                &format!("{}\nEarlier parts are in `diablo log`.", heading(key)),
            );
        }
        text.push_str(&passage.markdown());
    })?;
    if has_grown || !paths.transcript().exists() {
        key.project
            .write_view(&paths.transcript(), text.as_bytes())?;
    }
    Ok(text.clone())
}

/// Does nothing unless the transcript is open or was asked for.
pub fn update(workspace: &mut Workspace, key: &Key) {
    let path = key.project.paths(&key.id).transcript();
    let was_asked = workspace
        .followed
        .get(key)
        .is_some_and(|followed| followed.transcript.is_some());
    if !was_asked && !workspace.documents.contains_key(&path) {
        return;
    }
    let Ok(text) = write(workspace, key) else {
        return;
    };

    // A plugin reloads the file, which leaves no unsaved buffer behind.
    let abilities = workspace.editor.abilities;
    let behind = workspace
        .documents
        .get(&path)
        .filter(|document| document.text.content != text);
    let live = workspace
        .followed
        .get_mut(key)
        .and_then(|followed| followed.transcript.as_mut());
    let Some((document, live)) = behind
        .zip(live)
        .filter(|_| abilities.apply_edit && !abilities.plugin)
    else {
        return;
    };
    if live
        .sent
        .is_some_and(|(version, at)| version == document.version && at.elapsed() < RESEND)
    {
        return;
    }

    let shown = &document.text.content;
    let kept = if text.starts_with(shown) {
        shown.len()
    } else {
        0
    };
    let edit = Edit {
        span: kept..shown.len(),
        text: text[kept..].to_owned(),
    };
    live.sent = Some((document.version, Instant::now()));
    workspace.editor.send(Outgoing::Edit(
        document.edit(&[edit], abilities.versioned_edits),
        oneshot::channel().0,
    ));
}
