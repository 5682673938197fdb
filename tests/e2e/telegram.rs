//! Telegram, against a loopback Bot API.

use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::sync::{Arc, Mutex};

use diablo_rig::Step::*;
use diablo_rig::*;
use serde_json::{Value, json};

const TOKEN: &str = "123:SECRET-token";

fn bot_api(request: &Request) -> Response {
    let result = match request.url.strip_prefix(&format!("/bot{TOKEN}/")) {
        None => {
            return Response::json(
                401,
                json!({"ok": false, "error_code": 401, "description": "Unauthorized"}),
            );
        }
        Some("getMe") => json!({"username": "sample_bot"}),
        Some("getUpdates") => json!([{"message": {"chat": {"id": 42, "title": "Builds"}}}]),
        Some(_) => json!({"message_id": 7}),
    };
    Response::json(200, json!({"ok": true, "result": result}))
}

fn reporting_to(server: &Server) -> Sandbox {
    let mut s = Sandbox::new();
    s.set("DIABLO_TELEGRAM_API_URL", &server.url);
    s.set("DIABLO_TELEGRAM_BOT_TOKEN", TOKEN);
    s.set("DIABLO_TELEGRAM_CHAT_ID", 42);
    s
}

#[test]
fn after_setup_a_run_edits_one_message_and_alerts_with_another() {
    let server = Server::start(bot_api);
    let mut s = Sandbox::new();
    s.set("DIABLO_TELEGRAM_API_URL", &server.url);
    s.answers(2, "telegram setup", "123:WRONG\n")
        .has("Unauthorized")
        .lacks("WRONG");
    s.answers(0, "telegram setup", TOKEN)
        .has("Builds (42)")
        .lacks(TOKEN);
    s.sh("ls -l .diablo/telegram.json").has("-rw-------");

    let before = server.requests().len();
    s.model.plays(
        Verify,
        [say(format!(
            "<b>*{}\nVERDICT: FAIL [plan]",
            "😀".repeat(2500)
        ))],
    );
    s.exits(1, "run greet");
    let (sent, edits): (Vec<_>, Vec<_>) = server
        .requests()
        .split_off(before)
        .into_iter()
        .filter(|r| !r.url.ends_with("getUpdates"))
        .partition(|r| r.url.ends_with("sendMessage"));
    assert!(
        sent.len() == 2
            && !edits.is_empty()
            && edits.iter().all(|edit| edit.body["message_id"] == 7)
    );
    let alert = sent[1].body["text"]
        .as_str()
        .unwrap()
        .has("Halted")
        .has("<b>*")
        .has("diablo plan greet");
    assert!(alert.encode_utf16().count() <= 4096 && sent[1].body.get("parse_mode").is_none());
}

#[test]
fn retry_after_is_obeyed() {
    let limited = AtomicBool::new(false);
    let server = Server::start(move |request| {
        match request.body["disable_notification"] == false
            && !limited.swap(true, Ordering::Relaxed)
        {
            true => Response::json(
                429,
                json!({"ok": false, "error_code": 429, "parameters": {"retry_after": 1}}),
            ),
            false => bot_api(request),
        }
    });
    reporting_to(&server).exits(0, "run greet --tier quick");
    assert_eq!(
        server
            .requests()
            .iter()
            .filter(|request| request.body["text"]
                .to_string()
                .contains("Done: 2 judged by a model"))
            .count(),
        2
    );
}

#[test]
fn a_server_that_never_answers_fails_nothing_and_the_token_is_nowhere() {
    let server = Server::start(|_| {
        loop {
            std::thread::park()
        }
    });
    let s = reporting_to(&server);
    s.configure(json!({"verify": {"commands": ["env"]}}));
    s.model.plays(Work, [bash("env > environment.txt")]);
    s.exits(0, "run greet --tier quick").lacks("SECRET");
    assert!(!server.requests().is_empty());
    s.sh("grep -q RIG= .worktrees/greet/environment.txt; ! grep -r SECRET-token $RIG");
}

/// A Bot API that hands each update out until a later offset confirms it.
struct Chat {
    server: Server,
    updates: Arc<Mutex<Vec<Value>>>,
}

impl Chat {
    fn start() -> Self {
        let (updates, sent) = (Arc::<Mutex<Vec<Value>>>::default(), AtomicI64::new(1));
        let (shared, confirmed) = (updates.clone(), std::sync::atomic::AtomicUsize::new(0));
        let server = Server::start(move |request| {
            let result = match request.body["offset"].as_u64() {
                Some(offset) => {
                    let first = confirmed
                        .fetch_max(offset as usize, Ordering::Relaxed)
                        .max(offset as usize);
                    json!(shared.lock().unwrap()[first..])
                }
                None if request.url.ends_with("sendMessage") => {
                    json!({"message_id": sent.fetch_add(1, Ordering::Relaxed)})
                }
                None => json!(true),
            };
            Response::json(200, json!({"ok": true, "result": result}))
        });
        Self { server, updates }
    }

    fn send(&self, mut update: Value) {
        let mut updates = self.updates.lock().unwrap();
        update["update_id"] = json!(updates.len());
        updates.push(update);
    }

    fn write(&self, chat: i64, text: &str, reply_to: Option<usize>) {
        self.send(json!({"message": {"chat": {"id": chat}, "text": text, "reply_to_message": {"message_id": reply_to}}}));
    }

    /// The id and the body of the last message that holds the text.
    fn hears(&self, text: &str) -> (usize, Value) {
        wait_for(text, || {
            let sent = self
                .server
                .requests()
                .into_iter()
                .filter(|request| request.url.ends_with("sendMessage"));
            (1..)
                .zip(sent.map(|request| request.body))
                .filter(|(_, body)| body["text"].to_string().contains(text))
                .last()
        })
    }
}

#[test]
fn two_runs_share_a_bot_and_each_gets_its_own_replies() {
    let chat = Chat::start();
    let s = reporting_to(&chat.server);
    s.write(".scratch/wave.md", ISSUE);
    s.model
        .decides(Work, |_| bash("touch $RIG/$(basename $PWD); sleep 500"));
    let mut runs = ["greet", "wave"].map(|issue| s.start(&format!("run {issue} --direct")));
    s.reached("greet");
    s.reached("wave");

    let greet = chat.hears("greet: ").0;
    chat.write(7, "From a stranger", Some(greet));
    chat.write(42, "For whom?", None);
    chat.write(42, "Use French", Some(greet));
    chat.write(42, "/cancel", Some(chat.hears("wave: ").0));
    chat.hears("Several issues");

    assert_eq!(runs[1].wait().unwrap().code(), Some(130));
    wait_until("the message", || !s.events("steered").is_empty());
    chat.write(42, "/cancel", None);
    assert_eq!(runs[0].wait().unwrap().code(), Some(130));
    assert_eq!(
        s.events("steered")
            .iter()
            .map(|event| &event["text"])
            .collect::<Vec<_>>(),
        ["Use French"]
    );
}

#[test]
fn a_watcher_takes_answers_to_halts_and_gates_and_refuses_a_late_one() {
    let chat = Chat::start();
    let s = reporting_to(&chat.server);
    s.configure(json!({"gate": "approval"}));
    s.model
        .plays(Work, [say("BLOCKED: which word?"), bash("touch hello")]);
    s.exits(1, "run greet");
    let mut watcher = s.start("watch --telegram");

    chat.write(42, "Say hullo", Some(chat.hears("which word?").0));
    let button = &chat.hears("Stage 1 - Greet waits").1["reply_markup"]["inline_keyboard"][0][0];
    let press = json!({"callback_query": {"id": "1", "data": button["callback_data"], "message": {"chat": {"id": 42}}}});
    chat.send(press.clone());
    chat.hears("Final verification waits");
    chat.send(press);
    chat.hears("answered already");

    s.model.last_prompt(Work).has("Say hullo");
    assert_eq!(s.events("gate-answer").len(), 1);
    watcher.kill().unwrap();
    watcher.wait().unwrap();
}

#[test]
fn a_refused_message_is_one_warning() {
    let server = Server::start(|_| {
        Response::json(
            400,
            json!({"ok": false, "error_code": 400, "description": "chat not found"}),
        )
    });

    let output = reporting_to(&server).exits(0, "run greet");

    assert_eq!(
        output.matches("refused a message: chat not found").count(),
        1,
        "{output}"
    );
}

#[test]
fn thanks_and_an_old_cancel_change_nothing() {
    let chat = Chat::start();
    let s = reporting_to(&chat.server);
    s.exits(0, "run greet --direct");
    let done = chat.hears("Done").0;
    let old = json!({"chat": {"id": 42}, "text": "/cancel", "date": 1, "reply_to_message": {"message_id": done}});
    chat.send(json!({"message": old}));
    let mut watcher = s.start("watch --telegram");

    chat.write(42, "Thanks!", Some(done));

    chat.hears("waits for no answer");
    assert!(
        chat.server
            .requests()
            .iter()
            .all(|sent| !sent.body.to_string().contains("not running"))
    );
    assert_eq!(s.model.steps(), [Work, Final]);
    watcher.kill().unwrap();
    watcher.wait().unwrap();
}
