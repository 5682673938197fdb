//! What the editor's buffers hold that the disk does not.

use diablo_conductor::{Edit, Error, Plan, Result};
use tokio::sync::oneshot;

use crate::document::{Key, Kind};
use crate::editor::Outgoing;
use crate::workspace::Workspace;

/// A run reads the disk, so it would work from other words than the person sees.
pub fn require_saved(workspace: &Workspace, key: &Key, with_plan: bool) -> Result<()> {
    // A buffer that has not been reloaded since its boxes were ticked means the same.
    let meaning = |text: &str| {
        text.trim_start_matches('\u{feff}')
            .trim_end()
            .replace("\r\n", "\n")
            .replace('\r', "\n")
            .replace("[x]", "[ ]")
    };

    let relevant = workspace
        .documents
        .values()
        .filter(|document| match &document.kind {
            Kind::Issue(of) => of == key,
            Kind::Plan(of) => of == key && with_plan && document.path.exists(),
            Kind::Config => document.path.parent() == Some(key.project.root()),
            Kind::Conversation(_)
            | Kind::Transcript(_)
            | Kind::Diff(_)
            | Kind::Work(..)
            | Kind::Wish(_)
            | Kind::Misnamed(_) => false,
        });

    for document in relevant {
        let saved = std::fs::read(&document.path).map(String::from_utf8);
        // A file that is not UTF-8 gets its own message from the command.
        if !saved.is_ok_and(|saved| {
            saved.map_or(true, |saved| {
                meaning(&saved) == meaning(&document.text.content)
            })
        }) {
            let cause = format!(
                "{} is unsaved, or has changed on disk.",
                key.project.display(&document.path)
            );
            return Err(Error::refused(cause, "Save or reload it first."));
        }
    }

    Ok(())
}

/// The `>> ` comments that only the plan's buffer holds, and whether there are any at all. The
/// command itself takes the saved ones out of the file.
pub fn new_comments(workspace: &Workspace, key: &Key) -> (Vec<String>, bool) {
    let comments = |text: &str| Plan::parse("plan", text, &[]).comments;
    let snapshot = workspace
        .followed
        .get(key)
        .and_then(|followed| followed.snapshot.as_ref().ok());
    let saved = snapshot
        .and_then(|snapshot| snapshot.plan.as_ref())
        .map(|plan| comments(&plan.text))
        .unwrap_or_default();

    let open = workspace.documents.get(&key.project.paths(&key.id).plan());
    let mut unsaved = open
        .map(|document| comments(&document.text.content))
        .unwrap_or_default();

    let turns = snapshot
        .map(|snapshot| snapshot.turns())
        .unwrap_or_default();
    unsaved.retain(|comment| {
        saved.iter().all(|other| other.message != comment.message)
            && !turns
                .iter()
                .any(|turn| turn.is_person() && turn.text.contains(&comment.message))
    });

    let any = !saved.is_empty() || !unsaved.is_empty();
    (
        unsaved.into_iter().map(|comment| comment.message).collect(),
        any,
    )
}

/// Takes the `>> ` comments out of the plan's buffer.
pub fn drop_comments(workspace: &Workspace, key: &Key) {
    let Some(document) = workspace.documents.get(&key.project.paths(&key.id).plan()) else {
        return;
    };
    let comments = Plan::parse("plan", &document.text.content, &[]).comments;
    let cuts: Vec<_> = comments
        .into_iter()
        .map(|comment| Edit {
            span: comment.span,
            text: String::new(),
        })
        .collect();
    workspace.editor.send(Outgoing::Edit(
        document.edit(&cuts, false),
        oneshot::channel().0,
    ));
}
