//! Starts `diablo`, and tells the person how that went in an editor's terms.

use std::path::PathBuf;
use std::process::Stdio;

use diablo_conductor::{Error, Project, Topic};
use lsp_types::MessageType;

use super::refusal::{read_error, refuse_words, sentences};
use crate::document::Key;
use crate::workspace::Workspace;

const NO_CHANGES: &str = "There are no changes yet.";

/// What becomes of a command's standard output.
pub enum Output {
    Ignored,
    /// Its first line is a message.
    Told,
    Shown(PathBuf),
}

/// With the environment that a terminal would give it.
pub fn diablo(
    workspace: &Workspace,
    project: &Project,
    arguments: &[String],
) -> tokio::process::Command {
    let mut command = tokio::process::Command::new(&workspace.program);
    // Its own group, so that whatever ends the editor's processes spares it.
    command
        .arg("--for-editor")
        .args(arguments)
        .current_dir(project.root())
        .stdin(Stdio::null())
        .process_group(0);
    command
}

/// Runs it in the background. `words` are the person's, which a refusal must not lose.
pub fn start(
    workspace: &Workspace,
    project: &Project,
    key: Option<Key>,
    arguments: Vec<String>,
    output: Output,
    words: Option<String>,
) {
    let mut command = diablo(workspace, project, &arguments);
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

        match (ended.status.code(), output) {
            (_, output) if let Some(refusal) = read_error(&stderr) => {
                match (refusal.topic, output) {
                    (Some(Topic::NoBranchYet), Output::Shown(_)) => {
                        editor.say(MessageType::INFO, NO_CHANGES)
                    }
                    _ => refuse_words(&editor, key.as_ref(), refusal, words),
                }
            }
            (_, Output::Shown(_)) if stdout.is_empty() && stderr.is_empty() => {
                editor.say(MessageType::INFO, NO_CHANGES)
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
                    &sentences(first.trim_start_matches(['·', '✓'])),
                );
            }
            (Some(0 | 3), _) => {}
            // It ran and halted. The log has the cause, and the person hears it from there.
            (Some(1), Output::Ignored) => {}
            _ => refuse_words(&editor, key.as_ref(), Error::failed(stderr), words),
        }
    });
}
