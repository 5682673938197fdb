//! Telegram's Bot API. Messages are sent with no parse mode,
//! so text stays text and needs no escaping.

mod notifier;
mod setup;
pub(crate) mod switchboard;

pub(crate) use notifier::Notifier;
pub use setup::TelegramSetup;

use std::time::Duration;

use diablo_host::files;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{describe, http_client};
use crate::{Error, Project, Result};

const CONFIG_FILE: &str = "telegram.json";
const MAX_UTF16: usize = 4096;

/// A blank value counts as unset.
fn variable(name: &str) -> Option<String> {
    std::env::var(format!("DIABLO_TELEGRAM_{name}"))
        .ok()
        .map(|value| value.trim().to_owned())
        .filter(|value| !value.is_empty())
}

/// Not `Debug`, so that the token cannot reach a trace.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Credentials {
    bot_token: String,
    chat_id: Value,
}

impl Credentials {
    /// The file, with the environment on top. None unless both halves are there.
    pub fn load(project: &Project) -> Result<Option<Self>> {
        let path = project.shared_folder().join(CONFIG_FILE);
        // The parser's message can quote the token, so only its place is shown.
        let damaged = |error: serde_json::Error| {
            Error::refused(
                format!(
                    "{}:{}: this is not a Telegram file",
                    project.display(&path),
                    error.line()
                ),
                "Run `diablo telegram setup`.",
            )
        };

        let stored = files::read_text(&path)?
            .map(|text| serde_json::from_str::<Self>(text.trim_start_matches('\u{feff}')));
        let stored = stored.transpose().map_err(damaged)?.unwrap_or_default();

        let found = Self {
            bot_token: variable("BOT_TOKEN").unwrap_or(stored.bot_token),
            chat_id: variable("CHAT_ID").map_or(stored.chat_id, Value::from),
        };
        Ok((!found.bot_token.is_empty() && !found.chat_id.is_null()).then_some(found))
    }
}

/// Why a call did not work.
struct Trouble {
    cause: String,
    retry_after: Option<Duration>,
    /// Telegram answered, so it is not down.
    answered: bool,
}

/// The Bot API for one token, which is taken out of every error.
#[derive(Clone)]
struct Bot {
    http: reqwest::Client,
    token: String,
}

impl Bot {
    fn new(token: &str) -> Result<Self> {
        Ok(Self {
            http: http_client(Duration::from_secs(10))?,
            token: token.trim().to_owned(),
        })
    }

    async fn call(&self, method: &str, body: Value) -> Result<Value, Trouble> {
        let root = variable("API_URL").unwrap_or_else(|| "https://api.telegram.org".into());
        let request = self
            .http
            .post(format!(
                "{}/bot{}/{method}",
                root.trim_end_matches('/'),
                self.token
            ))
            .json(&body);
        let answer = async { request.send().await?.json::<Value>().await }.await;

        let trouble = |cause: &str, retry_after, answered| Trouble {
            cause: cause.replace(&self.token, "<token>"),
            retry_after,
            answered,
        };
        match answer {
            Ok(mut answer) if answer["ok"] == true => Ok(answer["result"].take()),
            Ok(answer) => {
                let retry_after = answer["parameters"]["retry_after"]
                    .as_u64()
                    .map(|seconds| Duration::from_secs(seconds.min(3600)));
                Err(trouble(
                    answer["description"].as_str().unwrap_or("no reason given"),
                    retry_after,
                    answer["error_code"].as_u64() < Some(500),
                ))
            }
            Err(error) => Err(trouble(&describe(error), None, false)),
        }
    }

    /// Edits `message`, or sends a new one.
    async fn post(
        &self,
        chat: &Value,
        message: Option<i64>,
        text: &str,
        silent: bool,
        buttons: Option<Value>,
    ) -> Result<Value, Trouble> {
        let mut body = json!({
            "chat_id": chat,
            "text": within_limit(text),
            "link_preview_options": {"is_disabled": true},
        });
        if let Some(buttons) = buttons {
            body["reply_markup"] = buttons;
        }
        match message {
            Some(id) => body["message_id"] = id.into(),
            None => body["disable_notification"] = silent.into(),
        }

        self.call(
            if message.is_some() {
                "editMessageText"
            } else {
                "sendMessage"
            },
            body,
        )
        .await
    }
}

/// Telegram counts a message's length in UTF-16 units.
fn within_limit(text: &str) -> String {
    let mut units = 0;
    let cut = text.char_indices().find(|(_, c)| {
        units += c.len_utf16();
        units >= MAX_UTF16
    });
    cut.map_or_else(|| text.to_owned(), |(at, _)| format!("{}…", &text[..at]))
}
