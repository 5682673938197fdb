//! Keeps a chat up with a run.

use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use super::{Bot, Credentials, Trouble};
use crate::{Project, Result};

/// Telegram allows about one message a second in a chat.
const PACE: Duration = Duration::from_secs(1);
/// How long the last message may take, beyond a wait that Telegram asked for.
const LAST_CALL: Duration = Duration::from_secs(2);
const LONGEST_LAST_WAIT: Duration = Duration::from_secs(5);

/// What a run wants Telegram to show.
/// Only the latest matters, so a slow server never builds a queue.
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
    /// None when Telegram is not set up.
    pub fn start(project: &Project) -> Result<Option<Self>> {
        let Some(Credentials { bot_token, chat_id }) = Credentials::load(project)? else {
            return Ok(None);
        };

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

    /// Waits a short while for the last message to go out, then gives up on it.
    pub async fn finish(mut self, last: String) {
        self.wanted.send_modify(|wanted| wanted.last = Some(last));

        let started = Instant::now();
        while started.elapsed() < *self.patience.borrow()
            && tokio::time::timeout(Duration::from_millis(20), &mut self.task)
                .await
                .is_err()
        {}
        self.task.abort();
    }
}

/// Edits one silent progress message as the run goes, and sends the last as a new one that alerts.
async fn relay(
    bot: Bot,
    chat: Value,
    mut updates: watch::Receiver<Wanted>,
    patience: watch::Sender<Duration>,
) {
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
            Err(Trouble {
                retry_after: Some(wait),
                ..
            }) => {
                patience.send_replace(if wait <= LONGEST_LAST_WAIT {
                    wait + LAST_CALL
                } else {
                    Duration::ZERO
                });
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
            (None, None) => drop(
                tokio::time::timeout(
                    PACE,
                    updates.clone().wait_for(|wanted| wanted.last.is_some()),
                )
                .await,
            ),
        }
    }
}
