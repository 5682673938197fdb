//! What the person is asked before an action loses work, passes over a doubt, or spends.

use diablo_conductor::fingerprint;
use lsp_types::{Command, MessageType};

use crate::actions::{Arguments, Verb};
use crate::document::Key;
use crate::workspace::Workspace;

pub struct Question {
    pub text: String,
    /// The button that carries out the action.
    pub yes: String,
    /// The button for something else that the person may want.
    pub instead: Option<Command>,
}

impl Question {
    /// Asks, unless the person has said yes to these very words. An answer to older ones does not count.
    pub fn has_been_confirmed(
        self,
        workspace: &mut Workspace,
        verb: Verb,
        key: &Key,
        arguments: &Arguments,
    ) -> bool {
        let (mark, has_buttons) = (fingerprint(&self.text), workspace.editor.abilities.buttons);
        let Some(followed) = workspace.followed.get_mut(key) else {
            return false;
        };
        let shown = (verb, mark.clone());
        if arguments.confirmed.contains(&mark) || followed.questions.contains(&shown) {
            return true;
        }

        let mut text = self.text;
        if !has_buttons {
            followed.questions.push(shown);
            text += &format!("\nChoose {} again for “{}”.", verb.title(), self.yes);
        }
        let mut answered = arguments.clone();
        answered.confirmed.push(mark);
        let buttons = self
            .instead
            .into_iter()
            .chain([verb.titled(self.yes, key, answered)]);
        workspace.editor.offer(MessageType::WARNING, &text, buttons);
        false
    }
}

pub fn before(workspace: &Workspace, verb: Verb, key: &Key) -> Option<Question> {
    let followed = workspace.followed.get(key)?;
    let (id, view, snapshot) = (&key.id, followed.view()?, followed.snapshot.as_ref().ok()?);
    let question = |text: String, yes: &str| {
        Some(Question {
            text,
            yes: yes.into(),
            instead: None,
        })
    };

    match verb {
        Verb::Merge
            if view
                .doubts
                .iter()
                .any(|doubt| doubt.kind.holds_up_a_merge()) =>
        {
            let lines = view
                .doubts
                .iter()
                .map(|doubt| format!("\n• {}", doubt.text));
            question(
                format!("Merge {id} in spite of this?{}", lines.collect::<String>()),
                "Merge anyway",
            )
        }
        Verb::DiscardWork => question(
            format!(
                "Discard the work on {id}? This deletes {}. The issue and its log stay.",
                snapshot.what_is_discarded(&key.project)
            ),
            "Discard",
        ),
        Verb::Update => question(
            format!("This merges the target into {id} and verifies it again, which costs tokens."),
            "Update and verify",
        ),
        Verb::Say if !view.running => question(
            format!("{id} is not running. Your words would start a Worker, which costs tokens."),
            "Start a Worker",
        ),
        _ => None,
    }
}
