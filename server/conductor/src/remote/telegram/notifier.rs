//! Keeps a chat up with a run.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use tokio::sync::watch;
use tokio::task::JoinHandle;

use super::Trouble;
use super::switchboard::{Address, Switchboard};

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
    /// The gate that the last message asks about.
    gate: Option<String>,
}

/// Talks to Telegram beside a run, never in its way.
pub(crate) struct Notifier {
    wanted: watch::Sender<Wanted>,
    /// How long the end of the run waits for the last message.
    patience: watch::Receiver<Duration>,
    task: JoinHandle<()>,
    /// Why Telegram first refused a message.
    refusal: Arc<OnceLock<String>>,
    has_warned: bool,
}

impl Notifier {
    pub fn start(board: Switchboard, address: Address) -> Self {
        let (wanted, updates) = watch::channel(Wanted::default());
        let (set_patience, patience) = watch::channel(LAST_CALL);
        let refusal = Arc::<OnceLock<String>>::default();
        board.note(&address, None);

        let task = tokio::spawn(relay(
            board,
            address,
            updates,
            set_patience,
            refusal.clone(),
        ));
        Self {
            wanted,
            patience,
            task,
            refusal,
            has_warned: false,
        }
    }

    /// Gives a warning once at most.
    pub fn take_warning(&mut self) -> Option<String> {
        let cause = self.refusal.get()?;
        let is_news = !std::mem::replace(&mut self.has_warned, true);
        is_news.then(|| {
            format!("Telegram refused a message: {cause}. `diablo telegram setup` checks the chat")
        })
    }

    pub fn progress(&self, text: String) {
        self.wanted.send_modify(|wanted| wanted.progress = text);
    }

    /// Waits a short while for the last message to go out, then gives up on it.
    pub async fn finish(mut self, last: String, gate: Option<String>) -> Option<String> {
        self.wanted
            .send_modify(|wanted| (wanted.last, wanted.gate) = (Some(last), gate));

        let started = Instant::now();
        while started.elapsed() < *self.patience.borrow()
            && tokio::time::timeout(Duration::from_millis(20), &mut self.task)
                .await
                .is_err()
        {}
        self.task.abort();
        self.take_warning()
    }
}

/// Edits one silent progress message as the run goes, and sends the last as a new one that alerts.
async fn relay(
    board: Switchboard,
    address: Address,
    mut updates: watch::Receiver<Wanted>,
    patience: watch::Sender<Duration>,
    refusal: Arc<OnceLock<String>>,
) {
    let (bot, chat) = (&board.bot, &board.chat);
    let (mut message, mut shown, mut last_sent) = (None, String::new(), false);
    while updates.changed().await.is_ok() {
        let Wanted {
            progress,
            last,
            gate,
        } = updates.borrow_and_update().clone();
        let buttons = gate.map(|gate| Switchboard::buttons(&address, &gate));
        let alert = last.as_ref().filter(|_| !last_sent);
        let sent = match alert {
            Some(text) => bot.post(chat, None, text, false, buttons).await,
            None if progress != shown && (last.is_none() || message.is_some()) => {
                bot.post(chat, message, &progress, true, None).await
            }
            None if last.is_some() => return,
            None => continue,
        };

        if let Some(id) = sent
            .as_ref()
            .ok()
            .and_then(|sent| sent["message_id"].as_i64())
            && Some(id) != message
        {
            board.note(&address, Some(id));
        }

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
            Err(trouble) => drop(refusal.set(trouble.cause)),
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
