//! Keeps `conversation.md` up with the log: by edit while it is open, else on disk.

use std::time::{Duration, Instant};

use diablo_conductor::{Conversation, Edit, IssueSnapshot, Result, Turn};
use tokio::sync::oneshot;

use crate::document::{Key, Text};
use crate::editor::Outgoing;
use crate::pending::PendingEdit;
use crate::workspace::Workspace;

fn turns(workspace: &Workspace, key: &Key) -> Vec<Turn> {
    workspace
        .followed
        .get(key)
        .and_then(|followed| followed.snapshot.as_ref().ok())
        .map(IssueSnapshot::turns)
        .unwrap_or_default()
}

fn on_disk(key: &Key) -> Option<String> {
    std::fs::read_to_string(key.project.paths(&key.id).conversation()).ok()
}

/// The open buffer comes before the file.
fn current_text(workspace: &Workspace, key: &Key) -> Option<String> {
    let open = workspace
        .documents
        .get(&key.project.paths(&key.id).conversation());
    open.map(|document| document.text.content.clone())
        .or_else(|| on_disk(key))
}

/// What the person has typed and not sent, saved or not.
pub fn unsent(workspace: &Workspace, key: &Key) -> Option<String> {
    let text = current_text(workspace, key)?;
    let typed = Conversation {
        issue: &key.id,
        turns: &turns(workspace, key),
    }
    .unsent(&text);

    // A line comment that was typed here is no turn, and stays in the file.
    let view = workspace.followed.get(key)?.view();
    let comments = view
        .iter()
        .flat_map(|view| view.resolved_comments.iter().chain(&view.comments));
    let used: Vec<_> = comments
        .map(|comment| &comment.text)
        .chain(&workspace.followed[key].used_words)
        .collect();
    let rests = std::iter::successors(Some(typed.as_str()), |rest| {
        let whole = used
            .iter()
            .filter_map(|words| rest.strip_prefix(words.as_str()));
        let mut whole = whole.filter(|rest| rest.is_empty() || rest.starts_with('\n'));
        whole
            .find(|shorter| shorter.len() < rest.len())
            .map(str::trim_start)
    });
    rests
        .last()
        .filter(|rest| !rest.is_empty())
        .map(str::to_owned)
}

/// Puts words at the end of the conversation, as if they had been typed there.
pub fn keep(workspace: &mut Workspace, key: &Key, words: &str) {
    if let Some(followed) = workspace.followed.get_mut(key) {
        followed.used_words.retain(|used| used != words);
    }
    if unsent(workspace, key).is_some_and(|typed| typed.contains(words.trim())) {
        return;
    }
    let (path, addition) = (
        key.project.paths(&key.id).conversation(),
        format!("\n{words}\n"),
    );
    match workspace
        .documents
        .get(&path)
        .filter(|_| workspace.editor.abilities.apply_edit)
    {
        Some(document) => {
            let end = document.text.content.len();
            let edit = Edit {
                span: end..end,
                text: addition,
            };
            workspace.editor.send(Outgoing::Edit(
                document.edit(&[edit], false),
                oneshot::channel().0,
            ));
        }
        None => {
            let conversation = Conversation {
                issue: &key.id,
                turns: &turns(workspace, key),
            };
            let text = conversation.caught_up(&on_disk(key).unwrap_or_default()) + &addition;
            let _ = key.project.write_view(&path, text.as_bytes());
        }
    }
}

/// Makes the file if need be, and puts the cursor at its end, where the person types.
pub fn show(workspace: &Workspace, key: &Key) -> Result<()> {
    let path = key.project.paths(&key.id).conversation();
    if !path.exists() {
        key.project.write_view(
            &path,
            Conversation {
                issue: &key.id,
                turns: &turns(workspace, key),
            }
            .caught_up("")
            .as_bytes(),
        )?;
    }

    update_on_disk(workspace, key);
    let text = Text::new(current_text(workspace, key).unwrap_or_default());
    workspace
        .editor
        .show(&path, Some(text.position(text.content.len())));
    Ok(())
}

/// A file that is not there stays away: only an action makes it.
pub fn update_on_disk(workspace: &Workspace, key: &Key) {
    let path = key.project.paths(&key.id).conversation();
    let is_edited_in_place =
        workspace.documents.contains_key(&path) && workspace.editor.abilities.apply_edit;
    let Some(text) = on_disk(key).filter(|_| !is_edited_in_place) else {
        return;
    };

    let current = Conversation {
        issue: &key.id,
        turns: &turns(workspace, key),
    }
    .caught_up(&text);
    if current != text {
        let _ = key.project.write_view(&path, current.as_bytes());
    }
}

/// Sends one edit at a time, and repeats an unconfirmed one after ever longer waits.
pub fn update_buffer(workspace: &mut Workspace, key: &Key) {
    let (path, abilities) = (
        key.project.paths(&key.id).conversation(),
        workspace.editor.abilities,
    );
    let Some(document) = workspace
        .documents
        .get(&path)
        .filter(|_| abilities.apply_edit)
    else {
        return;
    };

    let Some(edit) = (Conversation {
        issue: &key.id,
        turns: &turns(workspace, key),
    })
    .catch_up(&document.text.content) else {
        return;
    };
    let Some(followed) = workspace.followed.get_mut(key) else {
        return;
    };

    let mut tries = 0;
    if let Some(pending) = followed
        .pending_edit
        .as_mut()
        .filter(|pending| pending.version == document.version)
    {
        tries = pending.tries + 1;
        let is_due = pending.sent.elapsed() > Duration::from_secs(1 << pending.tries.min(8));
        // Without a version, a repeat could insert the same turn twice.
        if !is_due || !(abilities.versioned_edits || pending.answer.try_recv() == Ok(false)) {
            return;
        }
    }

    let (sender, answer) = oneshot::channel();
    followed.pending_edit = Some(PendingEdit {
        version: document.version,
        sent: Instant::now(),
        tries,
        answer,
    });
    workspace.editor.send(Outgoing::Edit(
        document.edit(&[edit], abilities.versioned_edits),
        sender,
    ));
}
