//! What the editor can do, read once, and what this server offers.

use lsp_types::{InitializeParams, ServerCapabilities};
use serde_json::json;

use crate::actions::Verb;

/// What is not declared is taken to be missing, except where an editor is known to have it.
#[derive(Debug, Clone, Copy, Default)]
pub struct Abilities {
    pub progress: bool,
    pub buttons: bool,
    pub show_document: bool,
    pub apply_edit: bool,
    pub versioned_edits: bool,
    pub action_literals: bool,
    pub nested_symbols: bool,
    pub markdown_hover: bool,
    pub refresh_lenses: bool,
    pub refresh_hints: bool,
    /// A plugin asked for the `diablo/…` notifications.
    pub plugin: bool,
}

impl Abilities {
    pub fn of(params: &InitializeParams) -> Self {
        let offered = json!(params.capabilities);
        let has = |pointer| {
            offered
                .pointer(pointer)
                .is_some_and(|value| *value == true || value.is_object())
        };
        let hover = offered
            .pointer("/textDocument/hover/contentFormat")
            .and_then(|formats| formats.as_array());

        Self {
            buttons: has("/window/showMessage"),
            progress: has("/window/workDoneProgress"),
            // Helix shows documents without saying that it can.
            show_document: has("/window/showDocument/support")
                || params
                    .client_info
                    .as_ref()
                    .is_some_and(|client| client.name == "helix"),
            apply_edit: has("/workspace/applyEdit"),
            // Neovim checks versions without saying that it can.
            versioned_edits: has("/workspace/workspaceEdit"),
            action_literals: has("/textDocument/codeAction/codeActionLiteralSupport"),
            nested_symbols: has("/textDocument/documentSymbol/hierarchicalDocumentSymbolSupport"),
            markdown_hover: hover.is_some_and(|formats| formats.contains(&json!("markdown"))),
            refresh_lenses: has("/workspace/codeLens/refreshSupport"),
            refresh_hints: has("/workspace/inlayHint/refreshSupport"),
            plugin: params
                .initialization_options
                .as_ref()
                .is_some_and(|options| options["plugin"] == true),
        }
    }
}

pub fn offered() -> ServerCapabilities {
    let offered = json!({
        "textDocumentSync": {"openClose": true, "change": 1, "save": true},
        "codeActionProvider": true,
        "codeLensProvider": {},
        "inlayHintProvider": true,
        "hoverProvider": true,
        "definitionProvider": true,
        "documentSymbolProvider": true,
        "workspaceSymbolProvider": true,
        "completionProvider": {"triggerCharacters": [":", "-"]},
        "executeCommandProvider": {
            "commands": Verb::ALL.iter().map(|verb| verb.command()).collect::<Vec<_>>(),
        },
        "workspace": {"workspaceFolders": {"supported": true, "changeNotifications": true}},
    });
    serde_json::from_value(offered).expect("these are valid capabilities")
}
