//! What a person types: lines, choices, and Ctrl-C.

use std::io::IsTerminal;

use diablo_conductor::{Error, Result};
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

use super::say;

pub fn is_interactive() -> bool {
    std::io::stdin().is_terminal() && std::io::stdout().is_terminal()
}

/// A key pressed during a run must not answer a question that was not on the screen yet.
pub fn discard_typed_ahead() {
    if is_interactive() {
        let _ = rustix::termios::tcflush(std::io::stdin(), rustix::termios::QueueSelector::IFlush);
    }
}

/// Standard input, read so that an interrupt can end any wait.
pub struct Input {
    interrupted: watch::Receiver<bool>,
    editor: Option<DefaultEditor>,
}

impl Input {
    /// From now on Ctrl-C, SIGTERM and a closed terminal call `on_interrupt` instead of
    /// ending the process.
    pub fn listen(on_interrupt: impl Fn() + Clone + Send + 'static) -> Self {
        let (interrupt, interrupted) = watch::channel(false);
        // Under nohup the output is no terminal, and a hang-up must stay ignored.
        let hangup = (std::io::stdout().is_terminal() || std::io::stderr().is_terminal())
            .then(SignalKind::hangup);
        for mut signals in [SignalKind::interrupt(), SignalKind::terminate()]
            .into_iter()
            .chain(hangup)
            .flat_map(signal)
        {
            let (interrupt, on_interrupt) = (interrupt.clone(), on_interrupt.clone());
            tokio::spawn(async move {
                signals.recv().await;
                on_interrupt();
                interrupt.send_replace(true);
                // Whoever asks twice will not wait.
                // The log and the keepers make that as safe as a crash.
                tokio::time::sleep(std::time::Duration::from_millis(500)).await;
                signals.recv().await;
                std::process::exit(crate::exit::Exit::Interrupted as i32);
            });
        }

        Self {
            interrupted,
            editor: None,
        }
    }

    /// The work's result, unless an interrupt comes first.
    pub async fn unless_interrupted<T>(&mut self, work: impl Future<Output = T>) -> Result<T> {
        tokio::select! {
            result = work => Ok(result),
            Ok(_) = self.interrupted.wait_for(|interrupted| *interrupted) => {
                Err(Error::interrupted())
            }
        }
    }

    /// The next line, trimmed. None at the end of input.
    pub async fn line(&mut self, prompt: &str) -> Result<Option<String>> {
        let mut editor = self
            .editor
            .take()
            .or_else(|| is_interactive().then(DefaultEditor::new)?.ok());
        if editor.is_none() && std::io::stdin().is_terminal() {
            say(prompt);
        }

        let prompt = prompt.to_owned();
        let read = tokio::task::spawn_blocking(move || {
            let line = match &mut editor {
                Some(editor) => editor
                    .readline(&prompt)
                    .inspect(|line| drop(editor.add_history_entry(line))),
                None => std::io::stdin()
                    .lines()
                    .next()
                    .ok_or(ReadlineError::Eof)
                    .and_then(|line| Ok(line?)),
            };
            (line, editor)
        });

        let (line, editor) = self
            .unless_interrupted(read)
            .await?
            .map_err(|error| Error::failed(error.to_string()))?;
        self.editor = editor;

        match line {
            Ok(line) => Ok(Some(line.trim().to_owned())),
            Err(ReadlineError::Interrupted) => Err(Error::interrupted()),
            Err(ReadlineError::Io(error)) if error.kind() == std::io::ErrorKind::InvalidData => {
                Err(Error::refused(
                    "standard input is not UTF-8 text",
                    "Type the answer again.",
                ))
            }
            Err(_) => Ok(None),
        }
    }
}

/// The index of the chosen item.
pub fn choose(prompt: &str, items: &[String]) -> Result<usize> {
    let chosen = dialoguer::Select::new()
        .with_prompt(prompt)
        .items(items)
        .default(0)
        .max_length(15)
        .report(false)
        .interact_opt();
    let _ = console::Term::stderr().show_cursor();
    chosen.ok().flatten().ok_or_else(Error::interrupted)
}

/// Read without being shown.
pub fn secret(prompt: &str) -> Result<String> {
    dialoguer::Password::new()
        .with_prompt(prompt)
        .interact()
        .map_err(|_| Error::interrupted())
}
