//! Stands between the editor and tower-lsp, which ends at the first frame that it cannot read.

use serde_json::{Value, json};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt};

/// A bad frame is passed on as a request of this name,
/// so that its error reply takes the usual way out.
pub const MALFORMED: &str = "diablo/malformed";
const MAX_FRAME: u64 = 64 * 1024 * 1024;
const MAX_HEADER: u64 = 64 * 1024;

/// Copies sound frames until `exit` or the end of input. Returns whether `shutdown` came first.
pub async fn filter(
    mut input: impl AsyncBufRead + Unpin,
    mut output: impl AsyncWrite + Unpin,
    is_sound: fn(&Value) -> bool,
) -> bool {
    let mut shut_down = false;
    while let Some(body) = frame(&mut input).await {
        let message = mend(&body, is_sound);
        shut_down |= message["method"] == "shutdown";

        let text = message.to_string();
        if message["method"] == "exit"
            || output
                .write_all(format!("Content-Length: {}\r\n\r\n{text}", text.len()).as_bytes())
                .await
                .is_err()
        {
            break;
        }
    }
    shut_down
}

/// The next body. Anything before a length header is passed over,
/// which finds the next frame after a broken one.
async fn frame(input: &mut (impl AsyncBufRead + Unpin)) -> Option<Vec<u8>> {
    let mut length = None;
    loop {
        let mut line = Vec::new();
        (&mut *input)
            .take(MAX_HEADER)
            .read_until(b'\n', &mut line)
            .await
            .ok()
            .filter(|read| *read > 0)?;

        let line = String::from_utf8_lossy(&line).to_ascii_lowercase();
        if let Some((_, value)) = line.rsplit_once("content-length:") {
            length = value
                .trim()
                .parse()
                .ok()
                .filter(|length| *length <= MAX_FRAME);
        } else if let Some(length) = length.filter(|_| line.trim().is_empty()) {
            let mut body = Vec::new();
            return input
                .take(length)
                .read_to_end(&mut body)
                .await
                .ok()
                .map(|_| body);
        }
    }
}

/// A message that tower-lsp can read: the one that was sent, or a [`MALFORMED`] request.
fn mend(body: &[u8], is_sound: fn(&Value) -> bool) -> Value {
    let malformed = |id: &Value, is_json: bool| {
        let id = if id.is_i64() || id.is_string() {
            id
        } else {
            &Value::Null
        };
        json!({"jsonrpc": "2.0", "id": id, "method": MALFORMED, "params": {"isJson": is_json}})
    };

    let Ok(mut message) = serde_json::from_slice::<Value>(body) else {
        return malformed(&Value::Null, false);
    };

    // Some editors send `params: null` or `{}` with a request that takes none,
    // and tower-lsp refuses that.
    let takes_none = message["method"] == "shutdown" || message["params"].is_null();
    if let Some(fields) = message.as_object_mut().filter(|_| takes_none) {
        fields.remove("params");
    }
    if message["method"]
        .as_str()
        .is_some_and(|method| method.starts_with("diablo/"))
        && takes_none
    {
        message["params"] = json!({});
    }

    if is_sound(&message) {
        message
    } else {
        malformed(&message["id"], true)
    }
}
