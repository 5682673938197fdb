//! One model reply, in the protocol that the agent asked in. Each request counts as 1,000 tokens in and 100 out.

use serde_json::{Value, json};

use crate::{Request, Response};

#[derive(Clone, Copy)]
pub enum Part<'a> {
    /// A shell command, and a number that tells the call from others.
    Command(usize, &'a str),
    /// Text and a finish reason.
    Words(&'a str, &'a str),
}

pub fn respond(request: &Request, part: Part) -> Response {
    let events = match request.url.as_str() {
        url if url.contains("count") => {
            return Response::json(200, json!({"input_tokens": 1000, "totalTokens": 1000}));
        }
        // Gemini CLI asks here when it is logged in with Google.
        url if url.contains("v1internal:stream") => vec![json!({"response": gemini(part)})],
        url if url.contains("v1internal:") => {
            let account = json!({"currentTier": {"id": "free-tier"}, "cloudaicompanionProject": "rig", "response": gemini(part)});
            return Response::json(200, account);
        }
        url if url.contains(":generateContent") => return Response::json(200, gemini(part)),
        url if url.contains(":streamGenerateContent") => vec![gemini(part)],
        url if url.contains("/messages") => anthropic(&request.body["model"], part),
        url if url.contains("/responses") => responses(part),
        _ => chat(part),
    };
    let frame = |event: &Value| {
        let name = event["type"]
            .as_str()
            .map(|name| format!("event: {name}\n"))
            .unwrap_or_default();
        format!("{name}data: {event}\n\n")
    };
    let headers = vec![("Content-Type", "text/event-stream".into())];
    Response {
        status: 200,
        headers,
        body: events.iter().map(frame).collect(),
    }
}

fn chat(part: Part) -> Vec<Value> {
    let (delta, finish) = match part {
        Part::Words(text, finish) => (json!({"content": text}), finish),
        Part::Command(id, command) => {
            let function =
                json!({"name": "bash", "arguments": json!({"command": command}).to_string()});
            let call = json!({"index": 0, "id": format!("call_{id}"), "type": "function", "function": function});
            (json!({"tool_calls": [call]}), "tool_calls")
        }
    };
    let usage = json!({"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100});
    let end =
        json!({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": usage});
    [json!({"choices": [{"index": 0, "delta": delta}]})]
        .into_iter()
        .chain((!finish.is_empty()).then_some(end))
        .collect()
}

fn anthropic(model: &Value, part: Part) -> Vec<Value> {
    let (block, delta, stop) = match part {
        Part::Words(text, _) => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": text}),
            "end_turn",
        ),
        Part::Command(id, command) => (
            json!({"type": "tool_use", "id": format!("toolu_{id}"), "name": "Bash", "input": {}}),
            json!({"type": "input_json_delta", "partial_json": json!({"command": command}).to_string()}),
            "tool_use",
        ),
    };
    let (id, usage) = (
        format!("msg_{:?}", std::time::Instant::now()),
        json!({"input_tokens": 1000, "output_tokens": 100}),
    );
    let message = json!({"id": id, "type": "message", "role": "assistant", "model": model, "content": [], "usage": usage});
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]
}

fn responses(part: Part) -> Vec<Value> {
    let mut events = vec![json!({"type": "response.created", "response": {"id": "response"}})];
    let item = match part {
        Part::Words(text, _) => {
            let message = |content| json!({"type": "message", "id": "message", "role": "assistant", "content": content});
            events.push(json!({"type": "response.output_item.added", "item": message(json!([]))}));
            events.push(json!({"type": "response.output_text.delta", "delta": text}));
            message(json!([{"type": "output_text", "text": text}]))
        }
        Part::Command(id, command) => {
            let arguments = json!({"cmd": command}).to_string();
            json!({"type": "function_call", "call_id": format!("call_{id}"), "name": "exec_command", "arguments": arguments})
        }
    };
    let usage = json!({"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100});
    events.push(json!({"type": "response.output_item.done", "item": item}));
    events.push(
        json!({"type": "response.completed", "response": {"id": "response", "usage": usage}}),
    );
    events
}

fn gemini(part: Part) -> Value {
    let part = match part {
        Part::Words(text, _) => json!({"text": text}),
        Part::Command(_, command) => {
            json!({"functionCall": {"name": "run_shell_command", "args": {"command": command}}})
        }
    };
    json!({
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 1000, "candidatesTokenCount": 100, "totalTokenCount": 1100},
    })
}
