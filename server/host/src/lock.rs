//! File locks. The operating system frees one when its holder dies, so none is ever stale,
//! and no file is unlinked.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::Duration;

use diablo_base::error::At;
use diablo_base::{Error, Result};
use tokio_util::sync::CancellationToken;

const PAUSE: Duration = Duration::from_millis(10);

/// Held until it is dropped.
#[derive(Debug)]
pub struct Lock {
    _file: File,
}

impl Lock {
    pub fn try_take(path: &Path) -> Result<Option<Self>> {
        let file = File::options()
            .create(true)
            .truncate(false)
            .write(true)
            .open(path)
            .at(path)?;

        match file.try_lock() {
            Ok(()) => Ok(Some(Self { _file: file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).at(path),
        }
    }

    /// Tries for a moment, because anyone who only looks holds the lock while they do.
    pub async fn take(path: &Path) -> Result<Option<Self>> {
        for _ in 0..50 {
            if let Some(lock) = Self::try_take(path)? {
                return Ok(Some(lock));
            }
            tokio::time::sleep(PAUSE).await;
        }
        Ok(None)
    }

    /// Waits for as long as it takes, unless interrupted.
    pub async fn wait(path: &Path, cancel: &CancellationToken) -> Result<Self> {
        loop {
            if let Some(lock) = Self::try_take(path)? {
                return Ok(lock);
            }
            cancel
                .run_until_cancelled(tokio::time::sleep(PAUSE))
                .await
                .ok_or_else(Error::interrupted)?;
        }
    }

    /// Looks with a shared lock, so that two who look do not take each other for a run.
    pub fn is_held(path: &Path) -> bool {
        File::open(path)
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// Many may hold it this way at once, and keep out one who would hold it alone.
    pub async fn wait_shared(path: &Path, cancel: &CancellationToken) -> Result<Self> {
        let file = File::open(path).at(path)?;
        while let Err(TryLockError::WouldBlock) = file.try_lock_shared() {
            cancel
                .run_until_cancelled(tokio::time::sleep(PAUSE))
                .await
                .ok_or_else(Error::interrupted)?;
        }
        Ok(Self { _file: file })
    }
}
