//! Whether another proof's commands ran beside this one's. Test suites bind fixed ports.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use diablo_base::Result;
use diablo_base::error::At;
use diablo_host::lock::Lock;

use crate::context::Context;

/// A running command's place among those of the whole repository.
pub(super) struct Company {
    /// Every command holds it shared while it runs, and adds a byte to it as it starts.
    roll: PathBuf,
    /// Its length once this command had started. None if others were running then.
    alone_at: Option<u64>,
    _lock: Lock,
}

impl Company {
    pub async fn join(context: &Context) -> Result<Self> {
        let roll = roll(context);
        let _door = context.lock("command-door").await?;

        let was_empty = Lock::try_take(&roll)?.is_some();
        let _lock = Lock::wait_shared(&roll, &context.launcher.cancel).await?;
        let mut file = File::options().append(true).open(&roll).at(&roll)?;
        file.write_all(b".").at(&roll)?;

        let length = file.metadata().at(&roll)?.len();
        Ok(Self {
            roll,
            alone_at: was_empty.then_some(length),
            _lock,
        })
    }

    /// Leaves, and tells whether no other command ran at any time since this one joined.
    pub fn was_alone(self) -> bool {
        self.alone_at
            .is_some_and(|length| self.roll.metadata().is_ok_and(|now| now.len() == length))
    }

    /// Waits until no command runs. None starts while the locks are held.
    pub async fn exclude(context: &Context) -> Result<[Lock; 2]> {
        let door = context.lock("command-door").await?;
        Ok([
            door,
            Lock::wait(&roll(context), &context.launcher.cancel).await?,
        ])
    }
}

fn roll(context: &Context) -> PathBuf {
    context.places.memory.join(".commands.lock")
}
