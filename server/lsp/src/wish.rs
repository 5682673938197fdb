//! `diablo do` from an editor. One with no input box gets a file to type the wish in.

use std::path::Path;

use diablo_conductor::{Project, Result};
use lsp_types::{Command, Position};

use crate::actions::{Arguments, Verb};
use crate::editor::Editor;

/// Under `.diablo`. No issue's name starts with a dot.
pub const FILE_NAME: &str = ".do.md";
const PROMPT: &str = "# Write below what should hold, then choose Run directly";

pub fn ask(editor: &Editor, project: &Project) -> Result<()> {
    let path = project.root().join(".diablo").join(FILE_NAME);
    project.write_view(&path, format!("{PROMPT}\n\n").as_bytes())?;
    editor.show(&path, Some(Position::new(1, 0)));
    Ok(())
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

/// The action that runs what the file holds.
pub fn action(project: &Project, text: &str) -> Command {
    Verb::Do.on(Arguments {
        root: project.root().to_owned(),
        note: Some(text.replacen(PROMPT, "", 1).trim().to_owned()),
        ..Arguments::default()
    })
}
