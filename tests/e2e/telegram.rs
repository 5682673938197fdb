//! Telegram, against a loopback Bot API.

use std::sync::atomic::{AtomicBool, Ordering};

use diablo_rig::Step::*;
use diablo_rig::*;
use serde_json::json;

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
            .filter(|request| request.body["text"].to_string().contains("Done: 2 of 2"))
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
