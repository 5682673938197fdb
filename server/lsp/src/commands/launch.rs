//! Starts `diablo`, and tells the person how that went in an editor's terms.

use std::path::PathBuf;
use std::process::Stdio;

use diablo_conductor::{Project, Tier};
use lsp_types::{Command, MessageType};

use crate::actions::{Arguments, Verb};
use crate::document::Key;
use crate::editor::Editor;
use crate::workspace::Workspace;

/// What becomes of a command's standard output.
pub enum Output {
    Ignored,
    /// Its first line is a message.
    Told,
    Shown(PathBuf),
}

/// Runs it in the background, with the environment that a terminal would give it.
pub fn start(
    workspace: &Workspace,
    project: &Project,
    key: Option<Key>,
    arguments: Vec<String>,
    output: Output,
) {
    let mut command = tokio::process::Command::new(&workspace.program);
    // Its own group, so that whatever ends the editor's processes spares it.
    command
        .args(arguments)
        .current_dir(project.root())
        .stdin(Stdio::null())
        .process_group(0);

    let (editor, project) = (workspace.editor.clone(), project.clone());
    tokio::spawn(async move {
        let ended = match command.output().await {
            Ok(ended) => ended,
            Err(error) => {
                return editor.say(
                    MessageType::ERROR,
                    &format!("diablo cannot be started: {error}"),
                );
            }
        };
        let [stdout, stderr] =
            [&ended.stdout, &ended.stderr].map(|bytes| String::from_utf8_lossy(bytes));

        let stderr = diablo_conductor::printable(&stderr);
        match (ended.status.code(), output) {
            (_, Output::Shown(_))
                if stdout.is_empty() && (stderr.is_empty() || stderr.contains("no branch yet")) =>
            {
                editor.say(MessageType::INFO, "There are no changes yet.");
            }
            (_, Output::Shown(path)) if stderr.is_empty() => {
                match project.write_view(&path, &ended.stdout) {
                    Ok(()) => editor.show(&path, None),
                    Err(error) => editor.say(MessageType::ERROR, &error.to_string()),
                }
            }
            (Some(0 | 3), Output::Told) => {
                let first = stdout
                    .lines()
                    .find(|line| !line.is_empty())
                    .unwrap_or("Done.");
                editor.say(
                    MessageType::INFO,
                    &in_editor_terms(first.trim_start_matches(['·', '✓'])).0,
                );
            }
            (Some(0 | 3), _) => {}
            _ => refuse(
                &editor,
                key.as_ref(),
                &stderr
                    .trim_start_matches("error: ")
                    .replace("\nhint: ", "\n"),
            ),
        }
    });
}

/// Gives the cause, and as a button the first action that the words name.
pub fn refuse(editor: &Editor, key: Option<&Key>, words: &str) {
    let (mut text, mut named) = in_editor_terms(words);
    let first_word = text.split([' ', ':']).next().unwrap_or_default();
    let is_name =
        key.is_none_or(|key| key.id.as_str() == first_word) || first_word.contains(['.', '/']);
    if let Some(letter) = text.get_mut(..1).filter(|_| !is_name) {
        letter.make_ascii_uppercase();
    }

    if [
        "is not installed",
        "has no model",
        "is not ready",
        "is too old",
        "no identity",
    ]
    .iter()
    .any(|sign| words.contains(sign))
    {
        named = Some((Verb::Doctor, None));
    }

    let button: Option<Command> = named.zip(key).map(|((verb, tier), key)| {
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
fn in_editor_terms(words: &str) -> (String, Option<(Verb, Option<Tier>)>) {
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

    let sentences = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let sentences = sentences.map(|line| {
        if line.ends_with(['.', ':', '?']) {
            line.to_owned()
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
