//! A small native stand-in for Pi, for the tests that are not about an agent. It speaks Pi's RPC
//! mode, asks the scripted model, and has one tool, bash. It starts in a millisecond.

mod model;

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc::{Receiver, channel};

use model::Model;
use serde_json::{Value, json};

fn flag(name: &str) -> Option<String> {
    std::env::args().skip_while(|word| word != name).nth(1)
}

fn send(line: Value) {
    let _ = writeln!(std::io::stdout(), "{line}");
}

struct Agent {
    model: Model,
    commands: Receiver<Value>,
    /// In the model's own format.
    messages: Vec<Value>,
    session: Option<PathBuf>,
}

fn main() {
    if std::env::args().any(|word| word == "--version") {
        return println!("1.10.0");
    }

    let (forward, commands) = channel();
    std::thread::spawn(move || {
        for line in std::io::stdin().lines().map_while(Result::ok) {
            forward.send(serde_json::from_str(&line).unwrap()).unwrap();
        }
        std::process::exit(0);
    });

    let session = flag("--session-dir").zip(flag("--session-id"));
    let session = session.map(|(folder, id)| PathBuf::from(folder).join(format!("{id}.json")));
    let kept = session.as_ref().and_then(|file| std::fs::read(file).ok());
    let messages = kept
        .and_then(|bytes| serde_json::from_slice(&bytes).ok())
        .unwrap_or_default();

    let mut agent = Agent {
        model: Model::configured(flag("--model")),
        commands,
        messages,
        session,
    };
    while let Ok(command) = agent.commands.recv() {
        // Between turns, a steering message reaches no model.
        if command["type"] != "steer" {
            agent.obey(&command);
        }
    }
}

impl Agent {
    fn obey(&mut self, command: &Value) {
        let data = json!({
            "model": self.model.chosen,
            "models": self.model.available,
            "sessionId": flag("--session-id"),
            "messageCount": self.messages.len(),
        });
        send(
            json!({"type": "response", "command": command["type"], "success": true, "data": data}),
        );

        if command["message"].is_string() {
            let message = json!({"role": "user", "content": command["message"]});
            send(json!({"type": "message_end", "message": message}));
            self.remember(message);
        }
        if command["type"] == "prompt" {
            while self.ask_model() {}
            send(json!({"type": "agent_settled", "aborted": false}));
        }
    }

    /// Returns whether the turn goes on.
    fn ask_model(&mut self) -> bool {
        let reply = self.model.ask(&self.messages);
        send(json!({"type": "message_end", "message": reply}));
        self.remember(json!({"role": "assistant", "content": reply["content"]}));

        let call = &reply["content"][0];
        if let Some(script) = call["arguments"]["command"].as_str() {
            send(
                json!({"type": "tool_execution_start", "toolName": "bash", "args": call["arguments"]}),
            );
            let content = json!([{"type": "text", "text": bash(script)}]);
            let result =
                json!({"role": "toolResult", "toolCallId": call["id"], "content": content});
            send(json!({"type": "message_end", "message": result}));
            self.remember(result);
        }

        // A steering message is taken up between two requests.
        let waiting: Vec<_> = self.commands.try_iter().collect();
        waiting.iter().for_each(|command| self.obey(command));
        reply["stopReason"] == "toolUse" || waiting.iter().any(|command| command["type"] == "steer")
    }

    fn remember(&mut self, message: Value) {
        self.messages.push(message);
        if let Some(file) = &self.session {
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, json!(self.messages).to_string()).unwrap();
        }
    }
}

/// Its output goes to a file, so that a job left in the background holds nothing up.
fn bash(script: &str) -> String {
    let output = tempfile::NamedTempFile::new().unwrap();
    let file = || output.as_file().try_clone().unwrap();
    let mut shell = Command::new("bash");
    shell
        .args(["-c", script])
        .stdin(Stdio::null())
        .stdout(file())
        .stderr(file())
        .status()
        .unwrap();
    String::from_utf8_lossy(&std::fs::read(output.path()).unwrap()).into_owned()
}
