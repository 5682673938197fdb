//! Which words go with an action. What is typed in the conversation may be old, so it is sent only
//! from there, or once it has been shown.

use diablo_conductor::Result;
use lsp_types::MessageType;

use crate::actions::{Arguments, Verb};
use crate::conversation;
use crate::document::Key;
use crate::workspace::Workspace;

pub enum Words {
    Given(String),
    None,
    /// They have been shown, and the action waits to be chosen again.
    ToConfirm,
}

pub fn of(
    workspace: &mut Workspace,
    verb: Verb,
    key: &Key,
    arguments: &Arguments,
) -> Result<Words> {
    use Verb::*;

    let typed = match (&arguments.note, conversation::unsent(workspace, key)) {
        (Some(note), _) => return Ok(Words::Given(note.clone())),
        (None, Some(typed)) if arguments.in_conversation => return Ok(Words::Given(typed)),
        (None, Some(typed))
            if matches!(verb, Send | SendAnswer | Say | Answer | RequestChanges) =>
        {
            typed
        }
        _ => return Ok(Words::None),
    };

    // A button carries the words that were shown. Without buttons, asking again confirms them.
    let has_buttons = workspace.editor.abilities.buttons;
    let shown = workspace
        .followed
        .get_mut(key)
        .and_then(|followed| followed.shown_words.replace((verb, typed.clone())));
    if !has_buttons && shown == Some((verb, typed.clone())) {
        return Ok(Words::Given(typed));
    }

    let start = &typed[..typed.floor_char_boundary(300)];
    let place = if has_buttons {
        "here or there"
    } else {
        "again"
    };
    let text = format!(
        "The conversation holds this, unsent: “{start}”\nChoose {} {place} to send it.",
        verb.title()
    );
    let confirmed = Arguments {
        note: Some(typed),
        ..arguments.clone()
    };
    workspace
        .editor
        .offer(MessageType::INFO, &text, Some(verb.with(key, confirmed)));
    conversation::show(workspace, key).map(|()| Words::ToConfirm)
}

pub fn ask(workspace: &Workspace, key: &Key, then: &str) -> Result<()> {
    let text =
        format!("Type under the last You heading in the conversation, then choose {then} there.");
    workspace.editor.say(MessageType::INFO, &text);
    conversation::show(workspace, key)
}
