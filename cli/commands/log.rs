//! `log`: what the agents did, for a person to read.

use std::time::Duration;

use diablo_conductor::{Error, Passage, PassageKind, Result, Snapshots, Transcript};

use super::context::Context;
use crate::args::Log;
use crate::exit::Exit;
use crate::terminal::{self, BOLD, CYAN, DIM, Line, YELLOW};

const PAUSE: Duration = Duration::from_millis(150);

pub async fn log(context: &mut Context, arguments: &Log) -> Result<Exit> {
    let (id, project) = (context.issue(&arguments.issue)?, context.project().clone());
    let mut transcript = Transcript::new(&project.paths(&id), arguments.step);

    let mut is_empty = true;
    loop {
        // Asked first, so that the last reading comes after the run's last line.
        let goes_on = arguments.follow && Snapshots(&project).is_running(&id);
        transcript.advance(|passage| {
            is_empty = false;
            if arguments.json {
                terminal::json(&passage)
            } else {
                show(&passage)
            }
        })?;
        if !goes_on || terminal::reader_left() {
            break;
        }
        context
            .input
            .unless_interrupted(tokio::time::sleep(PAUSE))
            .await?;
    }

    match arguments.step {
        Some(step) if is_empty => {
            return Err(Error::refused(
                format!("{id} has no step {step}"),
                format!("`diablo log {id}` shows them all."),
            ));
        }
        None if is_empty && !arguments.json => {
            terminal::say(format!("Nothing has run yet. Try `diablo run {id}`."))
        }
        _ => {}
    }
    Ok(Exit::Done)
}

fn show(Passage { kind, text, .. }: &Passage) {
    match kind {
        PassageKind::Step => {
            terminal::blank();
            Line::new().styled(BOLD, text).print();
        }
        PassageKind::Tool => Line::new().styled(CYAN, "▸ ").plain(text).print(),
        PassageKind::Command => Line::new().styled(CYAN, "$ ").plain(text).print(),
        PassageKind::Person => Line::new()
            .styled(YELLOW.bold(), "You: ")
            .plain(text)
            .print(),
        PassageKind::Event => Line::new().styled(DIM, format!("· {text}")).print(),
        PassageKind::Result => terminal::quote(text),
        PassageKind::Diff => text.lines().for_each(terminal::diff_line),
        _ => terminal::say(text),
    }
}
