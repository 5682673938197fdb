//! `diablo do` from an editor. One with no input box gets a file to type the wish in.

use std::path::{Path, PathBuf};

use diablo_conductor::{Project, Result};
use lsp_types::{Command, Position};

use crate::actions::{Arguments, Verb};
use crate::editor::Editor;

/// Under `.diablo`. No issue's name starts with a dot.
pub const CONFIG_FILE: &str = ".do.md";
const PROMPT: &str = "# Write below what should hold, then choose Run directly";

fn file(project: &Project) -> PathBuf {
    project.root().join(".diablo").join(CONFIG_FILE)
}

fn wish_in(text: &str) -> String {
    text.replacen(PROMPT, "", 1).trim().to_owned()
}

fn empty(project: &Project) -> Result<()> {
    project.write_view(&file(project), format!("{PROMPT}\n\n").as_bytes())
}

/// A wish that was saved and never run is still there.
pub fn ask(editor: &Editor, project: &Project) -> Result<()> {
    if !file(project).exists() {
        empty(project)?;
    }
    editor.show(&file(project), Some(Position::new(1, 0)));
    Ok(())
}

/// Once a wish has its issue, the file is free for the next.
pub fn forget(project: &Project, wish: &str) -> Result<()> {
    match std::fs::read_to_string(file(project)) {
        Ok(saved) if wish_in(&saved) == wish => empty(project),
        _ => Ok(()),
    }
}

/// Adds a wish that was refused to the file, and returns that.
pub fn keep(project: &Project, wish: &str) -> Option<PathBuf> {
    let saved = std::fs::read_to_string(file(project)).unwrap_or(format!("{PROMPT}\n\n"));
    if Project::discover(project.root()).is_err() || wish.trim().is_empty() || saved.contains(wish)
    {
        return None;
    }
    project
        .write_view(&file(project), format!("{saved}{wish}\n").as_bytes())
        .ok()?;
    Some(file(project))
}

/// The action that opens the file.
pub fn offer(root: &Path) -> Command {
    let arguments = Arguments {
        root: root.to_owned(),
        ..Arguments::default()
    };
    Command {
        title: "Do a small change".into(),
        ..Verb::Do.on(arguments)
    }
}

/// The actions that run what the file holds.
pub fn actions(project: &Project, text: &str) -> Vec<Command> {
    let run = |here| {
        let (root, note) = (project.root().to_owned(), Some(wish_in(text)));
        Verb::Do.on(Arguments {
            root,
            note,
            here,
            ..Arguments::default()
        })
    };
    vec![
        run(false),
        Command {
            title: "Run on my working tree".into(),
            ..run(true)
        },
    ]
}
