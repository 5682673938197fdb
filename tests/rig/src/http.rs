//! A loopback HTTP server that remembers what it was asked.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde_json::Value;

#[derive(Debug, Clone)]
pub struct Request {
    pub method: String,
    pub url: String,
    /// By lower-case name.
    pub headers: HashMap<String, String>,
    pub text: String,
    /// The same, if it is JSON.
    pub body: Value,
}

pub struct Response {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

impl Response {
    pub fn json(status: u16, body: Value) -> Self {
        Self {
            status,
            headers: vec![("Content-Type", "application/json".into())],
            body: body.to_string(),
        }
    }

    pub fn header(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }
}

pub struct Server {
    pub url: String,
    inner: Arc<tiny_http::Server>,
    seen: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    pub fn start(answer: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        let inner = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
        let server = Self {
            url: format!("http://{}", inner.server_addr()),
            inner,
            seen: Arc::default(),
        };
        let (inner, seen, answer) = (server.inner.clone(), server.seen.clone(), Arc::new(answer));
        std::thread::spawn(move || {
            for mut incoming in inner.incoming_requests() {
                let (seen, answer) = (seen.clone(), answer.clone());
                std::thread::spawn(move || {
                    let text = std::io::read_to_string(incoming.as_reader()).unwrap_or_default();
                    let headers = incoming.headers().iter();
                    let request = Request {
                        method: incoming.method().to_string(),
                        url: incoming.url().to_owned(),
                        headers: headers
                            .map(|h| (h.field.to_string().to_lowercase(), h.value.to_string()))
                            .collect(),
                        body: serde_json::from_str(&text).unwrap_or_default(),
                        text,
                    };
                    seen.lock().unwrap().push(request.clone());
                    let Response {
                        status,
                        headers,
                        body,
                    } = answer(&request);
                    let mut response =
                        tiny_http::Response::from_data(body).with_status_code(status);
                    for (name, value) in headers {
                        response.add_header(tiny_http::Header::from_bytes(name, value).unwrap());
                    }
                    // The client may have been killed on purpose.
                    let _ = incoming.respond(response);
                });
            }
        });
        server
    }

    pub fn requests(&self) -> Vec<Request> {
        self.seen.lock().unwrap().clone()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.inner.unblock();
    }
}
