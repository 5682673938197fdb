//! Long work that must not hold up a cancel.

use diablo_base::{Error, Result};
use tokio_util::sync::CancellationToken;

/// Does the work on a thread of its own, which nothing waits for after a cancel. The work is given
/// the token, to stop early.
pub async fn off_thread<T: Send + 'static>(
    cancel: &CancellationToken,
    work: impl FnOnce(&CancellationToken) -> Result<T> + Send + 'static,
) -> Result<T> {
    let ((send, receive), token) = (tokio::sync::oneshot::channel(), cancel.clone());
    std::thread::spawn(move || send.send(work(&token)).is_ok());

    let ended = cancel
        .run_until_cancelled(receive)
        .await
        .ok_or_else(Error::interrupted)?;
    ended.map_err(|_| Error::failed("a thread of Diablo's ended before its work was done"))?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_cancel_does_not_wait_for_the_work() {
        let (_kept_open, blocked) = std::sync::mpsc::channel::<()>();
        let work = move |cancel: &CancellationToken| {
            cancel.cancel();
            Ok(blocked.recv())
        };

        let error = off_thread(&CancellationToken::new(), work)
            .await
            .unwrap_err();

        assert_eq!(error.kind, diablo_base::ErrorKind::Interrupted);
    }
}
