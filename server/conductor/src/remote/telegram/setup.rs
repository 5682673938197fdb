//! Finds out the token and the chat, and saves them once they work.

use diablo_base::pattern;
use diablo_host::files;
use serde_json::{Value, json};

use super::{Bot, CONFIG_FILE, Trouble, variable};
use crate::{Error, Project, Result};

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
        let me = bot
            .call("getMe", json!({}))
            .await
            .map_err(|trouble| failure("the token", &trouble, hint))?;
        Ok(Self {
            name: me["username"].as_str().unwrap_or_default().to_owned(),
            bot,
        })
    }

    /// The id and name of the chat that last wrote to the bot, after waiting a few seconds for one.
    pub async fn find_chat(&self) -> Result<Option<(String, String)>> {
        let updates = self
            .bot
            .call("getUpdates", json!({"timeout": 5, "offset": -1}))
            .await;
        let updates = updates.map_err(|trouble| {
            failure(
                "the search for a chat",
                &trouble,
                "Give its id with --chat-id.",
            )
        })?;

        let chats = updates
            .as_array()
            .into_iter()
            .flatten()
            .rev()
            .flat_map(|update| {
                ["message", "channel_post", "my_chat_member"].map(|key| &update[key]["chat"])
            });
        let named = |chat: &Value| {
            ["title", "username", "first_name"]
                .iter()
                .find_map(|key| chat[key].as_str())
                .unwrap_or_default()
                .to_owned()
        };

        Ok(chats
            .into_iter()
            .find_map(|chat| Some((chat["id"].as_i64()?.to_string(), named(chat)))))
    }

    /// Sends a test message, and saves the credentials once it has arrived.
    pub async fn finish(&self, project: &Project, chat_id: &str) -> Result<std::path::PathBuf> {
        let sent = self
            .bot
            .post(
                &chat_id.into(),
                None,
                "Diablo will report its runs here.",
                false,
                None,
            )
            .await;
        sent.map_err(|trouble| {
            failure(
                "the test message",
                &trouble,
                "Send the bot a message first, and check the chat's id.",
            )
        })?;

        files::create_ignored_folder(&project.shared_folder())?;
        let path = project.shared_folder().join(CONFIG_FILE);
        files::replace_secret(
            &path,
            &format!(
                "{:#}\n",
                json!({"botToken": self.bot.token, "chatId": chat_id})
            ),
        )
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
