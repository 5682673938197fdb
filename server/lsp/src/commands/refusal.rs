//! Shows a command's error in an editor's terms, with a button for the way on.

use diablo_conductor::{Action, Error, Tier, Topic};
use lsp_types::MessageType;

use crate::actions::{Arguments, Verb};
use crate::document::Key;
use crate::editor::{Editor, Outgoing};

/// `diablo --for-editor` writes its error as the last line of its standard error.
pub fn read_error(stderr: &str) -> Option<Error> {
    serde_json::from_str(stderr.lines().last()?).ok()
}

/// The same for a command that was given the person's words.
pub fn refuse_words(editor: &Editor, key: Option<&Key>, mut error: Error, words: Option<String>) {
    if let Some((key, words)) = key.zip(words) {
        editor.send(Outgoing::Keep(key.clone(), words));
        error.cause += "\nYour words are kept in the conversation";
    }
    refuse(editor, key, &error);
}

/// The button is the action for the error's topic, or else the first that its hint names.
pub fn refuse(editor: &Editor, key: Option<&Key>, error: &Error) {
    let hint = error.hint.clone().unwrap_or_default();
    let advice = hint.with_titles(|action| match button_for(action)? {
        (_, Some(tier)) => Some(format!("“Run with tier {tier}”")),
        (verb, None) => Some(format!("“{}”", verb.title())),
    });
    let mut text = sentences(&format!("{}\n{advice}", error.cause));
    let first_word = text.split([' ', ':']).next().unwrap_or_default();
    let is_name =
        key.is_none_or(|key| key.id.as_str() == first_word) || first_word.contains(['.', '/']);
    if let Some(letter) = text.get_mut(..1).filter(|_| !is_name) {
        letter.make_ascii_uppercase();
    }

    let way_on = match error.topic {
        Some(Topic::Setup) => Some((Verb::Doctor, None)),
        Some(Topic::Config) if key.is_some_and(|key| key.config_file().exists()) => {
            Some((Verb::ShowConfig, None))
        }
        Some(Topic::Config) => Some((Verb::Init, None)),
        _ => hint.actions().find_map(button_for),
    };
    let button = way_on.zip(key).map(|((verb, tier), key)| {
        verb.with(
            key,
            Arguments {
                tier,
                ..Arguments::default()
            },
        )
    });
    editor.offer(MessageType::WARNING, &text, button);
}

/// Each line with a mark at its end.
pub fn sentences(words: &str) -> String {
    let lines = words.lines().map(str::trim).filter(|line| !line.is_empty());
    let ended = lines.map(|line| match line.ends_with(['.', ':', '?']) {
        true => line.to_owned(),
        false => format!("{line}."),
    });
    ended.collect::<Vec<_>>().join("\n")
}

/// None for what only a terminal offers.
fn button_for(action: Action) -> Option<(Verb, Option<Tier>)> {
    let verb = match action {
        Action::RunStrict => return Some((Verb::Run, Some(Tier::Strict))),
        Action::Answer => Verb::Answer,
        Action::ApprovePlan => Verb::ApprovePlan,
        Action::Cancel => Verb::Cancel,
        Action::DiscardDraft => Verb::DiscardDraft,
        Action::ForceClean => Verb::DiscardWork,
        Action::Intake => Verb::StartIntake,
        Action::Merge => Verb::Merge,
        Action::Plan => Verb::Plan,
        Action::Resolve => Verb::Resolve,
        Action::Run => Verb::Resume,
        Action::Status => Verb::ShowReport,
        Action::Update => Verb::Update,
        Action::Verify => Verb::Verify,
        Action::Watch => Verb::ShowTranscript,
        Action::Approve
        | Action::Check
        | Action::Clean
        | Action::Diffstat
        | Action::Fix
        | Action::ListComments
        | Action::New => return None,
    };
    Some((verb, None))
}
