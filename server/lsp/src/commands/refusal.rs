//! Puts the words of a terminal's refusal into an editor's terms.

use diablo_conductor::{Error, Tier, Topic};
use lsp_types::{Command, MessageType};
use serde::{Deserialize, Serialize};

use crate::actions::{Arguments, Verb};
use crate::document::Key;
use crate::editor::Editor;

/// A command's error. `diablo --for-editor` writes it as the last line of its standard error.
#[derive(Debug, Serialize, Deserialize)]
pub struct Refusal {
    pub words: String,
    pub topic: Option<Topic>,
}

impl Refusal {
    pub fn read(stderr: &str) -> Option<Self> {
        serde_json::from_str(stderr.lines().last()?).ok()
    }

    pub fn saying(words: String) -> Self {
        Self { words, topic: None }
    }
}

impl From<&Error> for Refusal {
    fn from(error: &Error) -> Self {
        Self {
            words: error.to_string(),
            topic: error.topic,
        }
    }
}

/// Gives the cause, and a button: the action for its topic, or else the first that it names.
pub fn refuse(editor: &Editor, key: Option<&Key>, refusal: Refusal) {
    let (mut text, named) = in_editor_terms(&refusal.words);
    let first_word = text.split([' ', ':']).next().unwrap_or_default();
    let is_name =
        key.is_none_or(|key| key.id.as_str() == first_word) || first_word.contains(['.', '/']);
    if let Some(letter) = text.get_mut(..1).filter(|_| !is_name) {
        letter.make_ascii_uppercase();
    }

    let has_config = || key.is_some_and(|key| crate::followed::config_file(key).exists());
    let way_on = match refusal.topic {
        Some(Topic::Setup) => Some((Verb::Doctor, None)),
        Some(Topic::Config) if has_config() => Some((Verb::ShowConfig, None)),
        Some(Topic::Config) => Some((Verb::Init, None)),
        _ => named,
    };

    let button: Option<Command> = way_on.zip(key).map(|((verb, tier), key)| {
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

/// Whole sentences, in which each `diablo` command has become the title of its action.
pub fn in_editor_terms(words: &str) -> (String, Option<(Verb, Option<Tier>)>) {
    let mut first = None;
    let parts = words.split('`').enumerate().map(|(at, part)| {
        match action_for(part).filter(|_| at % 2 == 1) {
            Some((verb, tier)) => {
                first.get_or_insert((verb, tier));
                format!(
                    "“{}”",
                    tier.map_or(verb.title().to_owned(), |tier| format!(
                        "Run with tier {tier}"
                    ))
                )
            }
            None if at % 2 == 1 => format!("`{part}`"),
            None => part.to_owned(),
        }
    });
    let text = parts
        .collect::<String>()
        .replace("Run “", "Choose “")
        .replace("Give “", "Choose “")
        .replace("run “", "choose “");

    // Advice that only a terminal can follow is left out. The cause never is.
    let is_for_terminals =
        |sentence: &&str| sentence.contains("`--") || sentence.contains("`diablo ");
    let lines = text.lines().enumerate().map(|(at, line)| {
        let sentences = line.split_inclusive(". ");
        sentences
            .filter(|sentence| at == 0 || !is_for_terminals(sentence))
            .collect::<String>()
            .trim()
            .to_owned()
    });
    let sentences = lines.filter(|line| !line.is_empty());
    let sentences = sentences.map(|line| {
        if line.ends_with(['.', ':', '?']) {
            line
        } else {
            format!("{line}.")
        }
    });
    (sentences.collect::<Vec<_>>().join("\n"), first)
}

fn action_for(command: &str) -> Option<(Verb, Option<Tier>)> {
    let has = |flag: &str| command.contains(flag);
    let verb = match command
        .strip_prefix("diablo ")
        .unwrap_or(command)
        .split(' ')
        .next()?
    {
        "--discard" => Verb::DiscardDraft,
        "--tier" if has("strict") => return Some((Verb::Run, Some(Tier::Strict))),
        _ if !command.starts_with("diablo ") => return None,
        "plan" if has("--approve") => Verb::ApprovePlan,
        "plan" => Verb::Plan,
        "run" if has("--tier strict") => return Some((Verb::Run, Some(Tier::Strict))),
        "run" if has("--note") => Verb::Answer,
        "run" => Verb::Resume,
        "update" if has("--resolve") => Verb::Resolve,
        "update" => Verb::Update,
        "verify" => Verb::Verify,
        "merge" => Verb::Merge,
        "intake" => Verb::StartIntake,
        "cancel" => Verb::Cancel,
        "watch" | "log" => Verb::ShowTranscript,
        "status" => Verb::ShowReport,
        "doctor" => Verb::Doctor,
        _ => return None,
    };
    Some((verb, None))
}
