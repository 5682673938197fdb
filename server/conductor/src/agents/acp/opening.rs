//! Opens a session, with what each agent needs to be told at the start.

use agent_client_protocol::Agent;
use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    ClientCapabilities, InitializeRequest, LoadSessionRequest, NewSessionRequest,
    SetSessionConfigOptionRequest,
};
use serde_json::json;

use super::Link;
use super::wire::{trouble, untyped, words};
use crate::agents::events::{Ready, TurnEnd};
use crate::agents::trouble::Signal;

/// Codex's other modes have no network.
const OPEN_MODE: &str = "agent-full-access";

impl Link {
    /// Loads the earlier session if the agent can, or else opens a new one, and sets the model.
    pub async fn ready(&mut self, budget_usd: Option<f64>) -> Result<Ready, TurnEnd> {
        let connection = (&mut self.connecting).await.map_err(|_| TurnEnd::Exited)?;
        self.connection = Some(connection.clone());
        let failed = |error| trouble(&connection, &error, Signal::default());

        // Without this, Codex sends an error as the text of a reply.
        let typed_errors =
            json!({"jetbrains": {"air": {"version": 1, "capabilities": ["sessionFailure"]}}});
        let abilities = ClientCapabilities::new()
            .meta(typed_errors.as_object().cloned().filter(|_| self.is_codex));
        let hello = InitializeRequest::new(ProtocolVersion::V1).client_capabilities(abilities);
        let hello = connection
            .send_request(hello)
            .block_task()
            .await
            .map_err(failed)?;
        self.can_steer = json!(hello.meta)["steering"]["supported"] == true;
        let name = hello
            .agent_info
            .map(|info| info.name.to_lowercase())
            .unwrap_or_default();

        let cap = budget_usd.and_then(|dollars| {
            json!({"claudeCode": {"options": {"maxBudgetUsd": dollars}}})
                .as_object()
                .cloned()
        });
        let mut loaded = None;
        if let Some(id) = self
            .resume
            .clone()
            .filter(|_| hello.agent_capabilities.load_session)
        {
            let request = LoadSessionRequest::new(id.clone(), &self.folder).meta(cap.clone());
            loaded = connection
                .send_request(request)
                .block_task()
                .await
                .ok()
                .map(|session| json!(session));
            self.session = id;
        }

        let remembers = loaded.is_some();
        if !(remembers && name.contains("claude")) {
            self.counted_before = 0.0;
        }
        let session = match loaded {
            Some(session) => session,
            None => {
                let request = NewSessionRequest::new(&self.folder).meta(cap);
                let session = connection
                    .send_request(request)
                    .block_task()
                    .await
                    .map_err(failed)?;
                self.session = session.session_id.to_string();
                json!(session)
            }
        };
        self.greeting = session["_meta"]["piAcp"]["startupInfo"]
            .as_str()
            .map(str::to_owned);

        let mut modes = session["modes"]["availableModes"]
            .as_array()
            .into_iter()
            .flatten();
        if modes.any(|mode| mode["id"] == OPEN_MODE)
            && std::env::var_os("INITIAL_AGENT_MODE").is_none()
        {
            let mode = json!({"sessionId": self.session, "modeId": OPEN_MODE});
            untyped(&connection, "session/set_mode", mode)
                .await
                .map_err(failed)?;
        }
        self.choose_model(&connection).await?;

        let reads: &[&str] = match name {
            _ if name.contains("claude") => &["CLAUDE.md"],
            _ if name.contains("codex") => &["AGENTS.md"],
            _ if name.contains("pi-acp") || name.contains("opencode") => {
                &["AGENTS.md", "CLAUDE.md"]
            }
            _ => &[],
        };
        Ok(Ready {
            thread: Some(self.session.clone()),
            remembers,
            reads,
        })
    }

    async fn choose_model(&self, connection: &ConnectionTo<Agent>) -> Result<(), TurnEnd> {
        let Some(model) = &self.model else {
            return Ok(());
        };
        let option =
            SetSessionConfigOptionRequest::new(self.session.clone(), "model", model.as_str());
        let Err(refusal) = connection.send_request(option).block_task().await else {
            return Ok(());
        };

        // Gemini CLI knows only the older request.
        let older = json!({"sessionId": self.session, "modelId": model});
        let named = |_| {
            TurnEnd::Failed(format!(
                "It does not take the model `{model}`: {}",
                words(&refusal)
            ))
        };
        untyped(connection, "session/set_model", older)
            .await
            .map(drop)
            .map_err(named)
    }
}
