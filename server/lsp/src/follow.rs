//! Follows the files, so that work begun anywhere shows up here.
//! Two of the three editors send no file events, so it polls.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::Duration;

use diablo_conductor::{Edit, IssueId};
use lsp_types::Url;
use serde_json::json;

use crate::conversation;
use crate::document::Key;
use crate::editor::{Outgoing, PluginNotice};
use crate::features::{Request, diagnostics};
use crate::followed::{Followed, stamp};
use crate::workspace::{Shared, Workspace, is_alive};

const POLL: Duration = Duration::from_millis(250);
/// Diagnostics wait for this pause in the typing.
const PAUSE: Duration = Duration::from_millis(25);

/// Polls the disk on a clock, and publishes diagnostics after each poll or pause in the typing.
pub async fn until_the_editor_dies(shared: Shared) {
    let typed = shared.lock().typed.clone();
    let mut clock = tokio::time::interval_at(tokio::time::Instant::now() + POLL, POLL);
    clock.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);

    while shared.lock().editor_process.is_none_or(is_alive) {
        let polls = tokio::select! {
            _ = clock.tick() => true,
            () = typed.notified() => {
                tokio::time::sleep(PAUSE).await;
                false
            }
        };

        // One document that trips a bug must not end the service for the others.
        let _ = catch_unwind(AssertUnwindSafe(|| {
            let workspace = &mut shared.lock();
            if polls {
                poll(workspace);
            }
            publish(workspace);
        }));
    }
}

/// Brings one document's issue up to date with the disk and git, for a request that must not lag.
pub fn reread(workspace: &mut Workspace, uri: &Url) {
    if let Some(key) = workspace
        .document(uri)
        .and_then(|document| document.key())
        .cloned()
    {
        update(workspace, &key, true);
    }
}

/// Tells the editor what has changed. `force` reads again even if no file seems to have.
pub fn update(workspace: &mut Workspace, key: &Key, force: bool) {
    workspace.follow(key);
    let editor = workspace.editor.clone();
    let Some(followed) = workspace.followed.get_mut(key) else {
        return;
    };

    let was_running = followed.is_running();
    let changed = followed.refresh(key, force);
    let has_ended = was_running && !followed.is_running();
    let title = |followed: &Followed| {
        followed
            .is_running()
            .then(|| Some(followed.view()?.headline))
    };
    let before = title(followed);
    if changed || followed.is_running() {
        followed.relay(key, &editor);
    }
    if !changed && title(followed) != before {
        workspace.mark_outdated(key);
        editor.refresh();
    }

    if changed {
        workspace.mark_outdated(key);
        editor.refresh();
        editor.tell_plugin(
            PluginNotice::Changed,
            json!({"root": key.project.root(), "issue": key.id}),
        );
        conversation::update_on_disk(workspace, key);
    }
    if has_ended {
        tick_unsaved(workspace, key);
    }
}

/// A buffer with unsaved edits is not reloaded, and saving it would undo the ticks on disk.
fn tick_unsaved(workspace: &Workspace, key: &Key) {
    for document in workspace
        .documents_of(key)
        .filter(|_| workspace.editor.abilities.apply_edit)
    {
        let ticks = Request::new(workspace, document).ticks();
        let is_unsaved = || {
            std::fs::read_to_string(&document.path).is_ok_and(|saved| {
                saved.trim_start_matches('\u{feff}')
                    != Edit::apply(&document.text.content, ticks.clone())
            })
        };
        if !ticks.is_empty() && is_unsaved() {
            let edit = document.edit(&ticks, workspace.editor.abilities.versioned_edits);
            workspace
                .editor
                .send(Outgoing::Edit(edit, tokio::sync::oneshot::channel().0));
        }
    }
}

fn names_in(folder: &Path) -> impl Iterator<Item = IssueId> + use<> {
    std::fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| IssueId::new(entry.file_name().to_str()?).ok())
}

/// Takes up issues that have become active, and lets go of idle ones with no open document.
fn poll(workspace: &mut Workspace) {
    crate::proofs::notice_saves(workspace);
    for project in workspace.projects() {
        let now = stamp([
            project.activity_folder(),
            project.root().join(diablo_conductor::SCRATCH),
        ]);
        let before = workspace
            .project_stamps
            .insert(project.clone(), now.clone());

        if before.as_ref() != Some(&now) {
            names_in(&project.activity_folder()).for_each(|id| {
                workspace.follow(&Key {
                    project: project.clone(),
                    id,
                })
            });
            if before.is_some() {
                workspace
                    .editor
                    .tell_plugin(PluginNotice::Changed, json!({"root": project.root()}));
            }
        }
    }

    for key in workspace.followed.keys().cloned().collect::<Vec<_>>() {
        update(workspace, &key, false);
        conversation::update_buffer(workspace, &key);
        crate::transcript::update(workspace, &key);

        // A command may still be starting, so an idle issue is kept for a while.
        let is_spent = |followed: &Followed| {
            !followed.is_running() && followed.since.elapsed() > Duration::from_secs(30)
        };
        if workspace.documents_of(&key).next().is_none()
            && workspace.followed.get(&key).is_some_and(is_spent)
        {
            workspace.followed.remove(&key);
        }
    }
}

fn publish(workspace: &mut Workspace) {
    for path in std::mem::take(&mut workspace.outdated) {
        if let Some(document) = workspace.documents.get(&path) {
            let found = diagnostics::of(&Request::new(workspace, document));
            workspace.editor.send(Outgoing::Diagnostics(
                document.uri.clone(),
                found,
                Some(document.version),
            ));
        }
    }
}
