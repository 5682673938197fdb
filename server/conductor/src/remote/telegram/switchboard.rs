//! One bot for many runs. Telegram hands each update out once, so the processes of a user take turns
//! at asking, and whichever has the turn finds the issue that an update is for.

use std::path::{Path, PathBuf};

use diablo_base::text::fingerprint;
use diablo_host::files;
use diablo_host::lock::Lock;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Bot, Credentials};
use crate::{IssueId, Project, Result};

const LONG_POLL_SECONDS: u32 = 5;
/// Telegram forgets an update by then.
const UPDATE_LIFE: std::time::Duration = std::time::Duration::from_secs(24 * 3600);

/// An issue that has reported to the chat.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Address {
    pub root: PathBuf,
    pub issue: IssueId,
}

impl Address {
    fn key(&self) -> String {
        fingerprint(&format!("{}\n{}", self.root.display(), self.issue))
    }
}

/// What the person did in the chat.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Wish {
    Words(String),
    Gate { id: String, approved: bool },
}

pub(crate) struct Incoming {
    pub update: i64,
    /// None for a message that is no reply.
    pub to: Option<Address>,
    pub wish: Wish,
    /// In seconds since the epoch.
    pub sent: Option<i64>,
}

#[derive(Clone)]
pub(crate) struct Switchboard {
    pub(super) bot: Bot,
    pub(super) chat: Value,
    folder: PathBuf,
}

impl Switchboard {
    /// None when Telegram is not set up.
    pub fn open(project: &Project) -> Result<Option<Self>> {
        let Some(Credentials { bot_token, chat_id }) = Credentials::load(project)? else {
            return Ok(None);
        };
        let state = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from);
        let state = state.or_else(|| Some(std::env::home_dir()?.join(".local/state")));
        let folder = state
            .unwrap_or(project.state_folder())
            .join("diablo/telegram")
            .join(fingerprint(&bot_token));

        Ok(Some(Self {
            bot: Bot::new(&bot_token)?,
            chat: chat_id,
            folder,
        }))
    }

    /// Makes the issue known, and with it a message that a reply may name.
    pub fn note(&self, address: &Address, message: Option<i64>) {
        let _ = std::fs::create_dir_all(self.tray(&self.chat_id()));
        for name in [address.key()]
            .into_iter()
            .chain(message.map(|id| format!("message-{id}")))
        {
            let _ = files::replace(
                &self.folder.join("addresses").join(name),
                json!(address).to_string(),
            );
        }
    }

    fn address(&self, name: &str) -> Option<Address> {
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        read(&self.folder.join("addresses").join(name)).filter(|_| is_plain)
    }

    pub fn addresses(&self) -> Vec<Address> {
        let keys = files::matching(&self.folder.join("addresses"), "[!m]*");
        keys.iter().filter_map(|key| self.address(key)).collect()
    }

    pub(super) fn buttons(address: &Address, gate: &str) -> Value {
        let button = |text: &str| json!({"text": text, "callback_data": format!("{} {} {gate}", &text[..1], address.key())});
        json!({"inline_keyboard": [[button("Approve"), button("Decline")]]})
    }

    pub async fn tell(&self, about: Option<&Address>, text: &str) {
        let sent = self.bot.post(&self.chat, None, text, false, None).await;
        if let Some((address, sent)) = about.zip(sent.ok()) {
            self.note(address, sent["message_id"].as_i64());
        }
    }

    /// The turn to ask Telegram, unless another process has it.
    pub fn lock_polling(&self) -> Option<Lock> {
        std::fs::create_dir_all(self.tray(&self.chat_id())).ok()?;
        Lock::try_take(&self.folder.join("turn.lock")).ok()?
    }

    /// What has come from the configured chat. Each comes again until it is settled. The error is
    /// Telegram's refusal.
    pub async fn receive(&self) -> Result<Vec<Incoming>, String> {
        let left = files::matching(&self.tray(&self.chat_id()), "*.json").into_iter();
        let mut updates: Vec<Value> = left
            .filter_map(|name| read(&self.tray(&self.chat_id()).join(name)))
            .collect();
        if updates.is_empty() {
            updates = self.poll().await?;
        }

        let mut incoming = Vec::new();
        for update in &updates {
            let Some(id) = update["update_id"].as_i64() else {
                continue;
            };
            let chat = update
                .get("message")
                .unwrap_or(&update["callback_query"]["message"])["chat"]["id"]
                .to_string();
            // Telegram confirms updates for the whole bot, so another project's must be kept for it.
            if chat != self.chat_id() && self.tray(&chat).is_dir() {
                let _ = files::replace(
                    &self.tray(&chat).join(format!("{id:020}.json")),
                    update.to_string(),
                );
            }
            match self.read_update(id, update) {
                Some(found) => incoming.push(found),
                None if incoming.is_empty() => self.settle(id),
                None => {}
            }
            if let Some(query) = update["callback_query"].get("id") {
                let _ = self
                    .bot
                    .call("answerCallbackQuery", json!({"callback_query_id": query}))
                    .await;
            }
        }
        Ok(incoming)
    }

    /// After a quiet week the next id may be lower, so an offset is given only until Telegram has taken it.
    async fn poll(&self) -> Result<Vec<Value>, String> {
        let file = self.folder.join("offset");
        let age = file
            .metadata()
            .ok()
            .and_then(|found| found.modified().ok()?.elapsed().ok());
        let offset: i64 = read(&file).filter(|_| age < Some(UPDATE_LIFE)).unwrap_or(0);
        let asked = json!({"offset": offset, "timeout": LONG_POLL_SECONDS, "allowed_updates": ["message", "callback_query"]});

        match self.bot.call("getUpdates", asked).await {
            Ok(updates) => {
                let _ = files::remove(&file);
                Ok(updates.as_array().cloned().unwrap_or_default())
            }
            Err(trouble) if trouble.answered && trouble.retry_after.is_none() => Err(trouble.cause),
            Err(_) => Ok(Vec::new()),
        }
    }

    fn chat_id(&self) -> String {
        self.chat
            .as_str()
            .map_or_else(|| self.chat.to_string(), str::to_owned)
    }

    /// Holds a chat's updates that a process for another chat received.
    fn tray(&self, chat: &str) -> PathBuf {
        self.folder.join("chats").join(fingerprint(chat))
    }

    fn read_update(&self, id: i64, update: &Value) -> Option<Incoming> {
        let query = &update["callback_query"];
        let message = update.get("message").unwrap_or(&query["message"]);
        if self.chat_id().parse().ok() != Some(message["chat"]["id"].as_i64()?) {
            return None;
        }

        if let Some(data) = query["data"].as_str() {
            let [answer, key, gate] = data.split(' ').collect::<Vec<_>>()[..] else {
                return None;
            };
            let wish = Wish::Gate {
                id: gate.to_owned(),
                approved: answer == "A",
            };
            return Some(Incoming {
                update: id,
                to: Some(self.address(key)?),
                wish,
                sent: None,
            });
        }
        let replied = message["reply_to_message"]["message_id"].as_i64();
        Some(Incoming {
            update: id,
            to: replied.and_then(|message| self.address(&format!("message-{message}"))),
            wish: Wish::Words(message["text"].as_str()?.to_owned()),
            sent: message["date"].as_i64(),
        })
    }

    pub fn settle(&self, update: i64) {
        let handed_on = self
            .tray(&self.chat_id())
            .join(format!("{update:020}.json"));
        if std::fs::remove_file(handed_on).is_err() {
            let _ = files::replace(&self.folder.join("offset"), (update + 1).to_string());
        }
    }

    /// Held by `watch --telegram` for one project.
    pub fn watcher_lock(&self, root: &Path) -> PathBuf {
        let _ = std::fs::create_dir_all(&self.folder);
        self.folder
            .join(format!("{}.lock", fingerprint(&root.to_string_lossy())))
    }

    /// Leaves what only a watcher can do for the project's.
    pub fn hand_over(&self, update: i64, address: &Address, wish: &Wish) -> Result<()> {
        let file = self
            .watcher_lock(&address.root)
            .with_extension(format!("{update:020}.json"));
        files::replace(&file, json!([address, wish]).to_string())
    }

    pub fn take_over(&self, root: &Path) -> Vec<(Address, Wish)> {
        let pattern = format!("{}.*.json", fingerprint(&root.to_string_lossy()));
        let files = files::matching(&self.folder, &pattern)
            .into_iter()
            .map(|name| self.folder.join(name));
        files
            .filter_map(|file| read(&file).filter(|_| files::remove(&file).is_ok()))
            .collect()
    }
}

fn read<T: serde::de::DeserializeOwned>(file: &Path) -> Option<T> {
    serde_json::from_slice(&std::fs::read(file).ok()?).ok()
}
