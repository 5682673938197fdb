//! A bare LSP client, for what no real editor would send.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use serde_json::{Value, json};

use crate::Sandbox;

pub struct LspClient {
    pub process: Child,
    /// The result of `initialize`.
    pub offered: Value,
    /// The server's notifications and requests so far.
    pub heard: Vec<Value>,
    root: String,
    incoming: mpsc::Receiver<Value>,
    sent: u64,
}

impl LspClient {
    /// With no workspace folder, and these capabilities.
    pub fn start(sandbox: &Sandbox, capabilities: Value) -> Self {
        Self::connect(
            sandbox,
            sandbox.command(&sandbox.binary).arg("lsp"),
            json!({"capabilities": capabilities}),
        )
    }

    /// Starts any language server, with these parameters for `initialize`.
    pub fn connect(sandbox: &Sandbox, command: &mut Command, params: Value) -> Self {
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (mut output, (sender, incoming)) = (
            BufReader::new(process.stdout.take().unwrap()),
            mpsc::channel(),
        );
        std::thread::spawn(move || {
            let mut header = String::new();
            while output.read_line(&mut header).unwrap() > 0
                && output.read_line(&mut String::new()).unwrap() > 0
            {
                let length = std::mem::take(&mut header)["Content-Length: ".len()..]
                    .trim()
                    .parse()
                    .unwrap();
                let _ = sender.send(serde_json::from_reader((&mut output).take(length)).unwrap());
            }
        });
        let mut client = Self {
            process,
            offered: Value::Null,
            heard: Vec::new(),
            root: sandbox.root.display().to_string(),
            incoming,
            sent: 0,
        };
        client.offered = client.request("initialize", params)["result"].take();
        client.notify("initialized", json!({}));
        client
    }

    pub fn uri(&self, path: &str) -> String {
        format!("file://{}/{path}", self.root)
    }

    pub fn send_frame(&mut self, body: &[u8]) {
        let frame = [
            format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(),
            body,
        ]
        .concat();
        self.process
            .stdin
            .as_mut()
            .unwrap()
            .write_all(&frame)
            .unwrap();
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send_frame(
            json!({"jsonrpc": "2.0", "method": method, "params": params})
                .to_string()
                .as_bytes(),
        );
    }

    /// The whole response, with its `result` or `error`.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.sent += 1;
        let id = self.sent;
        self.send_frame(
            json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
                .to_string()
                .as_bytes(),
        );
        self.next(|message| message["id"] == id && message.get("method").is_none())
    }

    /// The next message of a kind. The server's requests stay unanswered, which it must bear.
    #[track_caller]
    pub fn next(&mut self, is_it: impl Fn(&Value) -> bool) -> Value {
        loop {
            let message = self.incoming.recv_timeout(Duration::from_secs(120));
            let message = message
                .unwrap_or_else(|_| panic!("the message never came; heard {:#?}", self.heard));
            if is_it(&message) {
                return message;
            }
            self.heard.push(message);
        }
    }

    /// Waits for a notification that holds the text, unless one has come already, and takes it.
    #[track_caller]
    pub fn hears(&mut self, method: &str, text: &str) -> String {
        let is_it =
            |message: &Value| message["method"] == method && message.to_string().contains(text);
        let earlier = self
            .heard
            .iter()
            .position(is_it)
            .map(|at| self.heard.remove(at));
        earlier.unwrap_or_else(|| self.next(is_it)).to_string()
    }

    /// Waits for a question that holds the words, and presses a button.
    #[track_caller]
    pub fn answers(&mut self, words: &str, button: &str) {
        let question = self.hears("window/showMessageRequest", words);
        assert!(question.contains(&format!("\"{button}\"")), "{question}");
        let id = serde_json::from_str::<Value>(&question).unwrap()["id"].take();
        self.send_frame(
            json!({"jsonrpc": "2.0", "id": id, "result": {"title": button}})
                .to_string()
                .as_bytes(),
        );
    }

    pub fn open(&mut self, path: &str, text: &str) {
        let document =
            json!({"uri": self.uri(path), "languageId": "markdown", "version": 1, "text": text});
        self.notify("textDocument/didOpen", json!({"textDocument": document}));
    }

    /// The result of a `textDocument/` request about one place.
    pub fn at(&mut self, method: &str, path: &str, line: u32, character: u32) -> Value {
        let position = json!({"line": line, "character": character});
        let params = json!({
            "textDocument": {"uri": self.uri(path)}, "position": position,
            "range": {"start": position, "end": position}, "context": {"diagnostics": [], "triggerKind": 1},
        });
        let mut response = self.request(&format!("textDocument/{method}"), params);
        assert!(response.get("error").is_none(), "{response}");
        response["result"].take()
    }

    /// Waits until a line offers the action.
    #[track_caller]
    pub fn action(&mut self, path: &str, line: u32, title: &str) -> Value {
        crate::wait_for(title, || {
            self.at("codeAction", path, line, 0)
                .as_array()?
                .iter()
                .find(|action| action["title"] == title)
                .cloned()
        })
    }

    #[track_caller]
    pub fn act(&mut self, path: &str, line: u32, title: &str) {
        let action = self.action(path, line, title);
        self.request("workspace/executeCommand", action);
    }
}
