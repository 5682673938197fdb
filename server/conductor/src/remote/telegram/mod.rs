//! Telegram's Bot API. Messages are sent with no parse mode, so text stays text and needs no escaping.

use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::task::JoinHandle;

use super::{describe, http_client};
use crate::store::files;
use crate::{Error, Project, Result};

const FILE_NAME: &str = "telegram.json";
const MAX_UTF16: usize = 4096;
/// Telegram allows about one message a second in a chat.
const PACE: Duration = Duration::from_secs(1);
/// How long the last message may take, beyond a wait that Telegram asked for.
const LAST_CALL: Duration = Duration::from_secs(2);
const LONGEST_LAST_WAIT: Duration = Duration::from_secs(5);

fn variable(name: &str) -> Option<String> {
    std::env::var(format!("DIABLO_TELEGRAM_{name}"))
        .ok()
        .map(|value| value.trim().to_owned())
        .filter(|value| !value.is_empty())
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Credentials {
    bot_token: String,
    chat_id: Value,
}

impl Credentials {
    /// The file, with the environment on top. None unless both halves are there.
    pub fn load(project: &Project) -> Result<Option<Self>> {
        let path = project.state_folder().join(FILE_NAME);
        // The parser's message can quote the token, so only its place is shown.
        let damaged = |error: serde_json::Error| {
            Error::refused(
                format!("{}:{}: this is not a Telegram file", project.display(&path), error.line()),
                "Run `diablo telegram setup`.",
            )
        };
        let stored =
            files::read_text(&path)?.map(|text| serde_json::from_str::<Self>(text.trim_start_matches('\u{feff}')));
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

struct Bot {
    http: reqwest::Client,
    token: String,
}

impl Bot {
    fn new(token: &str) -> Result<Self> {
        Ok(Self { http: http_client(Duration::from_secs(10))?, token: token.trim().to_owned() })
    }

    async fn call(&self, method: &str, body: Value) -> Result<Value, Trouble> {
        let root = variable("API_URL").unwrap_or_else(|| "https://api.telegram.org".into());
        let request = self.http.post(format!("{}/bot{}/{method}", root.trim_end_matches('/'), self.token)).json(&body);
        let answer = async { request.send().await?.json::<Value>().await }.await;
        let trouble = |cause: &str, retry_after, answered| Trouble {
            cause: cause.replace(&self.token, "<token>"),
            retry_after,
            answered,
        };
        match answer {
            Ok(mut answer) if answer["ok"] == true => Ok(answer["result"].take()),
            Ok(answer) => {
                let retry_after =
                    answer["parameters"]["retry_after"].as_u64().map(|seconds| Duration::from_secs(seconds.min(3600)));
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
    async fn post(&self, chat: &Value, message: Option<i64>, text: &str, silent: bool) -> Result<Value, Trouble> {
        let mut body =
            json!({"chat_id": chat, "text": within_limit(text), "link_preview_options": {"is_disabled": true}});
        match message {
            Some(id) => body["message_id"] = id.into(),
            None => body["disable_notification"] = silent.into(),
        }
        self.call(if message.is_some() { "editMessageText" } else { "sendMessage" }, body).await
    }
}

fn within_limit(text: &str) -> String {
    let mut units = 0;
    let cut = text.char_indices().find(|(_, c)| {
        units += c.len_utf16();
        units >= MAX_UTF16
    });
    cut.map_or_else(|| text.to_owned(), |(at, _)| format!("{}…", &text[..at]))
}

/// What a run wants Telegram to show. Only the latest matters, so a slow server never builds a queue.
#[derive(Debug, Clone, Default)]
struct Wanted {
    progress: String,
    last: Option<String>,
}

/// Talks to Telegram beside a run, never in its way.
pub(crate) struct Notifier {
    wanted: watch::Sender<Wanted>,
    /// How long the end of the run waits for the last message.
    patience: watch::Receiver<Duration>,
    task: JoinHandle<()>,
}

impl Notifier {
    pub fn start(project: &Project) -> Result<Option<Self>> {
        let Some(Credentials { bot_token, chat_id }) = Credentials::load(project)? else { return Ok(None) };
        let ((wanted, updates), (set_patience, patience)) =
            (watch::channel(Wanted::default()), watch::channel(LAST_CALL));
        Ok(Some(Self {
            wanted,
            patience,
            task: tokio::spawn(relay(Bot::new(&bot_token)?, chat_id, updates, set_patience)),
        }))
    }

    pub fn progress(&self, text: String) {
        self.wanted.send_modify(|wanted| wanted.progress = text);
    }

    pub async fn finish(mut self, last: String) {
        self.wanted.send_modify(|wanted| wanted.last = Some(last));
        let started = Instant::now();
        while started.elapsed() < *self.patience.borrow()
            && tokio::time::timeout(Duration::from_millis(20), &mut self.task).await.is_err()
        {}
        self.task.abort();
    }
}

async fn relay(bot: Bot, chat: Value, mut updates: watch::Receiver<Wanted>, patience: watch::Sender<Duration>) {
    let (mut message, mut shown, mut last_sent) = (None, String::new(), false);
    while updates.changed().await.is_ok() {
        let Wanted { progress, last } = updates.borrow_and_update().clone();
        let alert = last.as_ref().filter(|_| !last_sent);
        let sent = match alert {
            Some(text) => bot.post(&chat, None, text, false).await,
            None if progress != shown && (last.is_none() || message.is_some()) => {
                bot.post(&chat, message, &progress, true).await
            }
            None if last.is_some() => return,
            None => continue,
        };
        match sent {
            Err(Trouble { retry_after: Some(wait), .. }) => {
                patience.send_replace(if wait <= LONGEST_LAST_WAIT { wait + LAST_CALL } else { Duration::ZERO });
                tokio::time::sleep(wait).await;
                updates.mark_changed();
                continue;
            }
            Err(trouble) if !trouble.answered => drop(patience.send_replace(LAST_CALL / 4)),
            Ok(sent) if alert.is_none() => {
                (message, shown) = (message.or(sent["message_id"].as_i64()), progress);
                patience.send_replace(LAST_CALL);
            }
            _ => {}
        }
        match (alert, &last) {
            (Some(_), _) => {
                last_sent = true;
                updates.mark_changed();
            }
            (None, Some(_)) => return,
            (None, None) => {
                drop(tokio::time::timeout(PACE, updates.clone().wait_for(|wanted| wanted.last.is_some())).await)
            }
        }
    }
}

/// The steps of `telegram setup`.
pub struct TelegramSetup {
    bot: Bot,
    /// The bot's user name.
    pub name: String,
}

impl TelegramSetup {
    /// What the environment gives for the token and the chat.
    pub fn from_environment() -> (Option<String>, Option<String>) {
        (variable("BOT_TOKEN"), variable("CHAT_ID"))
    }

    /// Checks the token.
    pub async fn begin(token: &str) -> Result<Self> {
        let hint = "Copy the whole token from @BotFather; it looks like 123456:ABC-def.";
        if !pattern!(r"^[A-Za-z0-9:_-]+$").is_match(token.trim()) {
            return Err(Error::refused("that is not a bot token", hint));
        }
        let bot = Bot::new(token)?;
        let me = bot.call("getMe", json!({})).await.map_err(|trouble| failure("the token", &trouble, hint))?;
        Ok(Self { name: me["username"].as_str().unwrap_or_default().to_owned(), bot })
    }

    /// The id and name of the chat that last wrote to the bot, after waiting a few seconds for one.
    pub async fn find_chat(&self) -> Result<Option<(String, String)>> {
        let updates = self.bot.call("getUpdates", json!({"timeout": 5, "offset": -1})).await;
        let updates =
            updates.map_err(|trouble| failure("the search for a chat", &trouble, "Give its id with --chat-id."))?;
        let chats = updates
            .as_array()
            .into_iter()
            .flatten()
            .rev()
            .flat_map(|update| ["message", "channel_post", "my_chat_member"].map(|key| &update[key]["chat"]));
        let named = |chat: &Value| {
            ["title", "username", "first_name"].iter().find_map(|key| chat[key].as_str()).unwrap_or_default().to_owned()
        };
        Ok(chats.into_iter().find_map(|chat| Some((chat["id"].as_i64()?.to_string(), named(chat)))))
    }

    /// Sends a test message, and saves the credentials once it has arrived.
    pub async fn finish(&self, project: &Project, chat_id: &str) -> Result<std::path::PathBuf> {
        let sent = self.bot.post(&chat_id.into(), None, "Diablo will report its runs here.", false).await;
        sent.map_err(|trouble| {
            failure("the test message", &trouble, "Send the bot a message first, and check the chat's id.")
        })?;
        files::create_ignored_folder(&project.state_folder())?;
        let path = project.state_folder().join(FILE_NAME);
        files::replace_secret(&path, &format!("{:#}\n", json!({"botToken": self.bot.token, "chatId": chat_id})))
            .map(|()| path)
    }
}

fn failure(what: &str, trouble: &Trouble, hint: &str) -> Error {
    match trouble.answered {
        true => Error::refused(format!("Telegram refused {what}: {}", trouble.cause), hint),
        false => Error::failed(format!("Telegram cannot be reached: {}", trouble.cause))
            .hint("Check the network, and try again."),
    }
}
