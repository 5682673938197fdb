//! Which words go with an action. What is typed in the conversation may be old, so it is sent only
//! from there or once it has been shown, and no action passes over it in silence.

use diablo_conductor::{Result, Waiting};
use lsp_types::MessageType;

use super::questions::Question;
use crate::actions::{Arguments, Verb};
use crate::conversation;
use crate::document::Key;
use crate::workspace::Workspace;

pub enum Words {
    Given(String),
    None,
    /// They have been shown, and the action waits for the answer.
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
        (None, Some(typed)) => typed,
        (None, None) => return Ok(Words::None),
    };
    let Some(carrier) = carrier(workspace, verb, key) else {
        return Ok(Words::None);
    };
    if carrier == verb && arguments.in_conversation {
        return Ok(Words::Given(typed));
    }

    let text = format!(
        "The conversation holds this, unsent: “{}”",
        &typed[..typed.floor_char_boundary(300)]
    );
    let has_buttons = workspace.editor.abilities.buttons;
    let needs_words = matches!(verb, Send | SendAnswer | Say | Answer | RequestChanges);
    let was_left = workspace
        .followed
        .get(key)
        .is_some_and(|one| one.left_words.as_ref() == Some(&typed));
    if verb == Comment || (was_left && !needs_words) {
        return Ok(Words::None);
    }

    let sending = Arguments {
        note: Some(typed.clone()),
        ..arguments.clone()
    };
    // With no buttons there is one way to say yes, and it keeps the words if it can.
    let sends = needs_words || (carrier == verb && !has_buttons);
    let question = match sends {
        true => Question {
            text,
            yes: if has_buttons { verb.title() } else { "Send it" }.into(),
            instead: None,
        },
        false => Question {
            text,
            yes: "Leave it and go on".into(),
            instead: Some(carrier.titled("Send it", key, sending)),
        },
    };
    if !question.has_been_confirmed(workspace, verb, key, arguments) {
        return conversation::show(workspace, key).map(|()| Words::ToConfirm);
    } else if sends {
        return Ok(Words::Given(typed));
    }
    if let Some(followed) = workspace.followed.get_mut(key) {
        followed.left_words = Some(typed);
    }
    Ok(Words::None)
}

/// The action that takes words to where this one would have them go. None if it moves nothing on.
fn carrier(workspace: &Workspace, verb: Verb, key: &Key) -> Option<Verb> {
    use Verb::*;
    let followed = workspace.followed.get(key)?;
    let is_planning = followed
        .snapshot
        .as_ref()
        .is_ok_and(|snapshot| snapshot.is_negotiating())
        || followed
            .view()
            .is_some_and(|view| view.waiting == Some(Waiting::Plan));

    Some(match verb {
        ApprovePlan => Send,
        Run | RunDirectly if is_planning => Send,
        ApprovePrd => SendAnswer,
        ApproveStage => DeclineStage,
        Merge => RequestChanges,
        Run | RunDirectly | Resume | DeclineStage | RejectPrd | Plan | StartIntake | Comment => {
            verb
        }
        Send | SendAnswer | Say | Answer | RequestChanges => verb,
        _ => return None,
    })
}

pub fn ask(workspace: &Workspace, key: &Key, then: &str) -> Result<()> {
    let text =
        format!("Type under the last You heading in the conversation, then choose {then} there.");
    workspace.editor.say(MessageType::INFO, &text);
    conversation::show(workspace, key)
}
