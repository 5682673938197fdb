//! What the server sends to the editor. Nothing here waits for it.

use std::path::Path;

use diablo_conductor::{Mark, Project};
use lsp_types::{
    Command, Diagnostic, MessageType, Position, Range, ShowDocumentParams, Url, WorkDoneProgress,
    WorkspaceEdit,
};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

use crate::capabilities::Abilities;
use crate::document::Key;

/// A message for the editor, queued so that no handler waits for it.
pub enum Outgoing {
    Diagnostics(Url, Vec<Diagnostic>, Option<i32>),
    Message(MessageType, String),
    /// A message with buttons, each of which carries out its command.
    Offer(MessageType, String, Vec<Command>),
    /// Words that a command refused, which go back into the conversation.
    Keep(Key, String),
    /// What `prove` found in a project, and when it started.
    Marks(Project, Vec<Mark>, std::time::SystemTime),
    Show(ShowDocumentParams),
    /// The sender hears whether the editor says that it applied the edit.
    Edit(WorkspaceEdit, oneshot::Sender<bool>),
    /// The reports of one piece of work, under a token that is created first.
    Progress(String, mpsc::UnboundedReceiver<WorkDoneProgress>),
    RefreshLenses,
    RefreshHints,
    Plugin(PluginNotice, Value),
}

/// The `diablo/…` notifications, which only a plugin gets.
#[derive(Debug, Clone, Copy)]
pub enum PluginNotice {
    Changed,
    Event,
    Live,
}

/// The way to the editor, and what that editor can do.
#[derive(Clone)]
pub struct Editor {
    pub outbox: mpsc::UnboundedSender<Outgoing>,
    pub abilities: Abilities,
}

impl Editor {
    pub fn send(&self, message: Outgoing) {
        let _ = self.outbox.send(message);
    }

    pub fn say(&self, kind: MessageType, text: &str) {
        self.offer(kind, text, None);
    }

    /// The text is made printable, and cut short. An editor with no buttons gets only the text.
    pub fn offer(&self, kind: MessageType, text: &str, buttons: impl IntoIterator<Item = Command>) {
        let text = without_links(&diablo_conductor::printable(text.trim()));
        let text = text[..text.floor_char_boundary(2000)].to_owned();

        let buttons: Vec<_> = buttons
            .into_iter()
            .filter(|_| self.abilities.buttons)
            .collect();
        self.send(match buttons.is_empty() {
            true => Outgoing::Message(kind, text),
            false => Outgoing::Offer(kind, text, buttons),
        });
    }

    /// Only right after the person's own action;
    /// at any other time it would take their typing elsewhere.
    pub fn show(&self, path: &Path, cursor: Option<Position>) {
        self.open(path, cursor, true);
    }

    /// For any other time.
    pub fn show_aside(&self, path: &Path) {
        self.open(path, None, false);
    }

    fn open(&self, path: &Path, cursor: Option<Position>, take_focus: bool) {
        match Url::from_file_path(path)
            .ok()
            .filter(|_| self.abilities.show_document)
        {
            Some(uri) => self.send(Outgoing::Show(ShowDocumentParams {
                uri,
                external: None,
                take_focus: Some(take_focus),
                selection: cursor.map(|at| Range::new(at, at)),
            })),
            None => self.say(MessageType::INFO, &format!("Open {}", path.display())),
        }
    }

    pub fn refresh(&self) {
        if self.abilities.refresh_lenses {
            self.send(Outgoing::RefreshLenses);
        }
        if self.abilities.refresh_hints {
            self.send(Outgoing::RefreshHints);
        }
    }

    pub fn tell_plugin(&self, notice: PluginNotice, params: Value) {
        if self.abilities.plugin {
            self.send(Outgoing::Plugin(notice, params));
        }
    }
}

/// VS Code turns `[text](command:…)` in a message into a link that runs the command.
pub fn without_links(text: &str) -> String {
    text.replace("](", "] (")
}
