//! `diff` and `comment`.

use std::io::{BufRead, BufReader, IsTerminal};

use diablo_conductor::{DiffScope, Diffs, Error, Issues, Result, Review};

use super::context::Context;
use crate::args::{Comment, Named};
use crate::exit::Exit;
use crate::terminal;

/// Coloured at a terminal, and untouched anywhere else.
pub async fn diff(context: &Context, named: &Named, scope: DiffScope, stat: bool) -> Result<Exit> {
    let id = context.issue(named)?;
    let file = tempfile::NamedTempFile::new()
        .map_err(|error| Error::failed(format!("cannot make a temporary file: {error}")))?;
    Diffs(&context.conductor)
        .diff(&id, scope, stat, file.path())
        .await?;

    let mut patch = BufReader::new(file);
    if std::io::stdout().is_terminal() {
        patch
            .split(b'\n')
            .map_while(std::result::Result::ok)
            .for_each(|line| terminal::diff_line(&String::from_utf8_lossy(&line)));
    } else {
        // Byte for byte, so that `git apply` takes it.
        let mut line = Vec::new();
        while let Ok(1..) = patch.read_until(b'\n', &mut line) {
            terminal::raw(&line);
            line.clear();
        }
    }
    Ok(Exit::Done)
}

pub async fn comment(context: &Context, arguments: Comment) -> Result<Exit> {
    let project = context.project();
    let id = Issues(project).find_issue(&arguments.issue)?;

    if let Some(number) = arguments.drop {
        Review(project).change_comment(&id, number, None).await?;
        terminal::say(format!("Dropped comment {number}."));
    } else if let [number, text] = &arguments.edit[..] {
        let wrong = |_| {
            Error::refused(
                format!("{number:?} is no comment's number"),
                "--list shows them.",
            )
        };
        Review(project)
            .change_comment(&id, number.parse().map_err(wrong)?, Some(text))
            .await?;
        terminal::say(format!("Changed comment {number}."));
    } else if let Some((place, text)) = arguments.place.zip(arguments.text) {
        let parts = place
            .rsplit_once(':')
            .and_then(|(path, line)| Some((path, line.parse().ok()?)));
        let (path, line) = parts.ok_or_else(|| {
            Error::refused(
                format!("{place:?} names no line"),
                "Write it as src/money.rs:12.",
            )
        })?;
        let number = Review(project)
            .comment(&id, (path, line), arguments.as_read.as_deref(), &text)
            .await?;
        terminal::say(format!(
            "Kept as comment {number}. `diablo run {id}` hands it to the Worker."
        ));
    } else {
        match context.view(&id)?.comments.as_slice() {
            [] => terminal::say("There are no comments."),
            comments => terminal::issue::comments(comments),
        }
    }
    Ok(Exit::Done)
}
