//! The scripted model, found through Pi's own settings and asked as Pi would ask it.

use serde_json::{Value, json};

pub struct Model {
    pub available: Vec<Value>,
    pub chosen: Value,
    url: String,
}

fn settings(name: &str) -> Value {
    let file = std::env::home_dir().unwrap().join(".pi/agent").join(name);
    serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap()
}

impl Model {
    pub fn configured(id: Option<String>) -> Self {
        let provider = &settings("models.json")["providers"]["rig"];
        let mut available = provider["models"].as_array().unwrap().clone();
        available
            .iter_mut()
            .for_each(|model| model["provider"] = json!("rig"));

        let id = id.map_or(
            settings("settings.json")["defaultModel"].take(),
            Value::String,
        );
        let chosen = available
            .iter()
            .find(|model| model["id"] == id)
            .unwrap()
            .clone();
        let url = format!("{}/chat/completions", provider["baseUrl"].as_str().unwrap());
        Self {
            available,
            chosen,
            url,
        }
    }

    /// The reply as one of Pi's assistant messages.
    pub fn ask(&self, messages: &[Value]) -> Value {
        let body = json!({"model": self.chosen["id"], "tools": ["bash"], "messages": messages});
        let response = minreq::post(&self.url)
            .with_body(body.to_string())
            .send()
            .unwrap();
        let text = response.as_str().unwrap();
        if response.status_code != 200 {
            let error = format!("{} {text}", response.status_code);
            return json!({"role": "assistant", "stopReason": "error", "errorMessage": error});
        }

        let data = text.lines().filter_map(|line| line.strip_prefix("data: "));
        let chunks: Vec<Value> = data
            .map(|chunk| serde_json::from_str(chunk).unwrap())
            .collect();
        let (delta, end) = (&chunks[0]["choices"][0]["delta"], &chunks[1]);
        let call = &delta["tool_calls"][0];
        let (part, stop) = match call["function"]["arguments"].as_str() {
            Some(arguments) => {
                let arguments: Value = serde_json::from_str(arguments).unwrap();
                let part = json!({"type": "toolCall", "id": call["id"], "name": "bash", "arguments": arguments});
                (part, json!("toolUse"))
            }
            None => (
                json!({"type": "text", "text": delta["content"]}),
                end["choices"][0]["finish_reason"].clone(),
            ),
        };
        json!({"role": "assistant", "content": [part], "stopReason": stop, "usage": self.usage(&end["usage"])})
    }

    fn usage(&self, counted: &Value) -> Value {
        let dollars = |tokens: &str, price: &str| {
            counted[tokens].as_f64().unwrap() * self.chosen["cost"][price].as_f64().unwrap_or(0.0)
                / 1e6
        };
        let total = dollars("prompt_tokens", "input") + dollars("completion_tokens", "output");
        json!({"totalTokens": counted["total_tokens"], "cost": {"total": total}})
    }
}
