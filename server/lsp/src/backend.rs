//! The only module that knows tower-lsp. No handler waits for a person or a run.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use lsp_types::notification::{Notification, Progress};
use lsp_types::request::WorkDoneProgressCreate;
use lsp_types::*;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::mpsc;
use tower_lsp::jsonrpc::{self, Error, Result};
use tower_lsp::{Client, LanguageServer, LspService, Server};

use crate::capabilities::{self, Abilities};
use crate::document::Kind;
use crate::editor::{Editor, Outgoing, PluginNotice};
use crate::features::{self, Request};
use crate::workspace::{Shared, Workspace};
use crate::{commands, follow, plugin, transport};

/// Time for replies that are on their way when the editor leaves.
const FAREWELL: Duration = Duration::from_millis(200);

/// Hands each request to the workspace.
struct Backend(Shared);

/// Ends with the input or with the editor's process. True only if `shutdown` came first.
pub async fn serve() -> bool {
    let (outbox, outgoing) = mpsc::unbounded_channel();
    let shared = Shared::new(Workspace::new(Editor {
        outbox,
        abilities: Abilities::default(),
    }));

    let (service, socket) = LspService::build(|client| {
        tokio::spawn(deliver(client, outgoing, shared.clone()));
        Backend(shared.clone())
    })
    .custom_method(transport::MALFORMED, Backend::malformed)
    .custom_method("window/workDoneProgress/cancel", Backend::cancel_progress)
    .custom_method("diablo/issues", Backend::issues)
    .custom_method("diablo/issue", Backend::issue)
    .custom_method("diablo/diff", Backend::diff)
    .finish();

    let (filtered, input) = tokio::io::duplex(256 * 1024);
    let mut server = std::pin::pin!(
        Server::new(input, tokio::io::stdout(), socket)
            .concurrency_level(16)
            .serve(service)
    );

    let is_sound = |message: &Value| match message.get("method") {
        Some(_) => jsonrpc::Request::deserialize(message).is_ok(),
        None => jsonrpc::Response::deserialize(message).is_ok(),
    };
    let shut_down = tokio::select! {
        shut_down = transport::filter(
            tokio::io::BufReader::new(tokio::io::stdin()),
            filtered,
            is_sound,
        ) => shut_down,
        () = follow::until_the_editor_dies(shared) => false,
        () = &mut server => return false,
    };

    let _ = tokio::time::timeout(FAREWELL, server).await;
    shut_down
}

macro_rules! notification {
    ($name:ident, $method:literal) => {
        enum $name {}
        impl Notification for $name {
            type Params = Value;
            const METHOD: &'static str = $method;
        }
    };
}
notification!(Changed, "diablo/changed");
notification!(Event, "diablo/event");
notification!(Live, "diablo/live");

/// Notifications go in order. Each request has a task of its own,
/// since an editor may never answer it.
async fn deliver(client: Client, mut outgoing: mpsc::UnboundedReceiver<Outgoing>, shared: Shared) {
    while let Some(message) = outgoing.recv().await {
        let client = client.clone();
        match message {
            Outgoing::Diagnostics(uri, found, version) => {
                client.publish_diagnostics(uri, found, version).await
            }
            Outgoing::Message(kind, text) => client.show_message(kind, text).await,
            Outgoing::Plugin(PluginNotice::Changed, params) => {
                client.send_notification::<Changed>(params).await
            }
            Outgoing::Plugin(PluginNotice::Event, params) => {
                client.send_notification::<Event>(params).await
            }
            Outgoing::Plugin(PluginNotice::Live, params) => {
                client.send_notification::<Live>(params).await
            }
            Outgoing::Offer(kind, text, command) => drop(tokio::spawn(offer(
                client,
                shared.clone(),
                kind,
                text,
                command,
            ))),
            Outgoing::Keep(key, words) => {
                crate::conversation::keep(&mut shared.lock(), &key, &words)
            }
            Outgoing::Marks(project, marks, started) => {
                crate::proofs::show(&mut shared.lock(), &project, marks, started)
            }
            Outgoing::Show(params) => {
                drop(tokio::spawn(
                    async move { client.show_document(params).await },
                ))
            }
            Outgoing::RefreshLenses => {
                drop(tokio::spawn(
                    async move { client.code_lens_refresh().await },
                ))
            }
            Outgoing::RefreshHints => {
                drop(tokio::spawn(
                    async move { client.inlay_hint_refresh().await },
                ))
            }
            Outgoing::Edit(edit, answer) => {
                tokio::spawn(async move {
                    answer.send(
                        client
                            .apply_edit(edit)
                            .await
                            .is_ok_and(|reply| reply.applied),
                    )
                });
            }
            Outgoing::Progress(token, reports) => drop(tokio::spawn(report_progress(
                client,
                NumberOrString::String(token),
                reports,
            ))),
        }
    }
}

/// With no plugin, the first button is harmless, because in Neovim a stray key picks it.
async fn offer(
    client: Client,
    shared: Shared,
    kind: MessageType,
    text: String,
    commands: Vec<Command>,
) {
    let button = |title: &str| MessageActionItem {
        title: title.to_owned(),
        properties: Default::default(),
    };
    let harmless = (!shared.lock().editor.abilities.plugin).then(|| button("Not now"));
    let buttons = harmless
        .into_iter()
        .chain(commands.iter().map(|command| button(&command.title)));
    let chosen = client
        .show_message_request(kind, text, Some(buttons.collect()))
        .await;

    let chosen = chosen.ok().flatten().map(|chosen| chosen.title);
    if let Some(command) = commands
        .into_iter()
        .find(|command| Some(&command.title) == chosen.as_ref())
    {
        let params = ExecuteCommandParams {
            command: command.command,
            arguments: command.arguments.unwrap_or_default(),
            ..Default::default()
        };
        let _ = commands::execute(&mut shared.lock(), &params);
    }
}

/// Reports go out only once the editor has accepted the token.
async fn report_progress(
    client: Client,
    token: ProgressToken,
    mut reports: mpsc::UnboundedReceiver<WorkDoneProgress>,
) {
    if client
        .send_request::<WorkDoneProgressCreate>(WorkDoneProgressCreateParams {
            token: token.clone(),
        })
        .await
        .is_ok()
    {
        while let Some(report) = reports.recv().await {
            let params = ProgressParams {
                token: token.clone(),
                value: ProgressParamsValue::WorkDone(report),
            };
            client.send_notification::<Progress>(params).await;
        }
    }
}

fn invalid(error: diablo_conductor::Error) -> Error {
    Error::invalid_params(error.to_string())
}

impl Backend {
    /// A panic becomes an error reply; tower-lsp would send none.
    fn with<T>(&self, work: impl FnOnce(&mut Workspace) -> T) -> Result<T> {
        catch_unwind(AssertUnwindSafe(|| work(&mut self.0.lock())))
            .map_err(|_| Error::internal_error())
    }

    /// None for a document that is not Diablo's.
    fn answer<T>(
        &self,
        uri: &Url,
        feature: impl FnOnce(&Request) -> Option<T>,
    ) -> Result<Option<T>> {
        // A worktree's file gets diagnostics and one action, and leaves the rest to its own server.
        self.with(|workspace| {
            let document = workspace
                .document(uri)
                .filter(|found| !matches!(found.kind, Kind::Work(..)))?;
            feature(&Request::new(workspace, document))
        })
    }

    /// For what reads every issue.
    async fn scan<T: Send + 'static>(
        &self,
        work: impl FnOnce(Vec<diablo_conductor::Project>) -> T + Send + 'static,
    ) -> Result<T> {
        let projects = self.with(Workspace::projects)?;
        tokio::task::spawn_blocking(|| work(projects))
            .await
            .map_err(|_| Error::internal_error())
    }

    async fn malformed(&self, params: Value) -> Result<()> {
        Err(if params["isJson"] == true {
            Error::invalid_request()
        } else {
            Error::parse_error()
        })
    }

    async fn cancel_progress(&self, params: WorkDoneProgressCancelParams) {
        let _ = self.with(|workspace| commands::cancel_progress(workspace, &params.token));
    }

    async fn issues(&self, _: Value) -> Result<Value> {
        self.scan(plugin::issues).await
    }

    async fn issue(&self, params: Value) -> Result<Value> {
        self.with(|workspace| plugin::issue(workspace, &params))?
            .map_err(invalid)
    }

    async fn diff(&self, params: Value) -> Result<Value> {
        let compared = move || tokio::runtime::Handle::current().block_on(plugin::diff(&params));
        let compared = tokio::task::spawn_blocking(compared).await;
        compared
            .map_err(|_| Error::internal_error())?
            .map_err(invalid)
    }
}

#[tower_lsp::async_trait]
impl LanguageServer for Backend {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        self.with(|workspace| workspace.initialize(&params))?;
        let server_info = Some(ServerInfo {
            name: "diablo".into(),
            version: Some(env!("CARGO_PKG_VERSION").into()),
        });
        Ok(InitializeResult {
            capabilities: capabilities::offered(),
            server_info,
        })
    }

    async fn shutdown(&self) -> Result<()> {
        Ok(())
    }

    async fn did_change_workspace_folders(&self, params: DidChangeWorkspaceFoldersParams) {
        let _ = self.with(|workspace| workspace.change_folders(&params.event));
    }

    async fn did_open(
        &self,
        DidOpenTextDocumentParams {
            text_document: item,
        }: DidOpenTextDocumentParams,
    ) {
        let _ = self.with(|workspace| workspace.open(item.uri, item.version, item.text));
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        let _ = self.with(|workspace| {
            crate::proofs::take_edit(workspace, &params.text_document.uri);
            workspace.change(&params.text_document, params.content_changes)
        });
    }

    async fn did_save(&self, _: DidSaveTextDocumentParams) {}

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        let _ = self.with(|workspace| workspace.close(&params.text_document.uri));
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        self.with(|workspace| follow::reread(workspace, &params.text_document.uri))?;
        self.with(|workspace| {
            let Some(document) = workspace.document(&params.text_document.uri) else {
                return crate::proofs::actions_in(workspace, &params);
            };
            let request = Request::new(workspace, document);
            Some(features::code_actions::at(
                &request,
                params.range,
                &params.context,
            ))
        })
    }

    async fn code_lens(&self, params: CodeLensParams) -> Result<Option<Vec<CodeLens>>> {
        self.answer(&params.text_document.uri, features::inline::lenses)
    }

    async fn inlay_hint(&self, params: InlayHintParams) -> Result<Option<Vec<InlayHint>>> {
        self.answer(&params.text_document.uri, |request| {
            features::inline::hints(request, params.range)
        })
    }

    async fn hover(
        &self,
        HoverParams {
            text_document_position_params: at,
            ..
        }: HoverParams,
    ) -> Result<Option<Hover>> {
        self.answer(&at.text_document.uri, |request| {
            features::evidence::hover(request, at.position)
        })
    }

    async fn goto_definition(
        &self,
        params: GotoDefinitionParams,
    ) -> Result<Option<GotoDefinitionResponse>> {
        let at = params.text_document_position_params;
        self.answer(&at.text_document.uri, |request| {
            features::evidence::definition(request, at.position)
        })
    }

    async fn completion(
        &self,
        CompletionParams {
            text_document_position: at,
            ..
        }: CompletionParams,
    ) -> Result<Option<CompletionResponse>> {
        self.answer(&at.text_document.uri, |request| {
            features::completion::at(request, at.position)
        })
    }

    async fn document_symbol(
        &self,
        params: DocumentSymbolParams,
    ) -> Result<Option<DocumentSymbolResponse>> {
        self.answer(&params.text_document.uri, features::symbols::in_document)
    }

    async fn symbol(
        &self,
        params: WorkspaceSymbolParams,
    ) -> Result<Option<Vec<SymbolInformation>>> {
        self.scan(move |projects| Some(features::symbols::in_projects(&projects, &params.query)))
            .await
    }

    async fn execute_command(&self, params: ExecuteCommandParams) -> Result<Option<Value>> {
        self.with(|workspace| commands::execute(workspace, &params))?
            .map(|()| None)
            .map_err(invalid)
    }
}
