//! The scripted model. It knows the step from the prompt, and answers with at most one shell command and then words.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use regex::Regex;
use serde_json::{Value, json};

use crate::wire::{self, Part};
use crate::{Request, Response, Server};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Step {
    Plan,
    Interview,
    Decompose,
    Design,
    Work,
    Verify,
    Final,
}

/// After one of these, the model is asked anew.
const INTERRUPTIONS: [&str; 2] = ["You were interrupted", "The person is watching"];

const OPENINGS: [(&str, Step); 7] = [
    ("# You are the Architect, leading", Step::Interview),
    ("# You are the Architect, writing", Step::Decompose),
    ("# You are the Architect", Step::Plan),
    ("# You are the Planner, doing final", Step::Final),
    ("# You are the Planner", Step::Design),
    ("# You are the Worker", Step::Work),
    ("# You are the Verifier", Step::Verify),
];

#[derive(Debug, Clone, Default)]
pub struct Reply {
    pub command: Option<String>,
    pub text: String,
    /// An HTTP error, whose message is `text`.
    pub status: Option<u16>,
    /// A finish reason other than `stop`. An empty one drops the stream.
    pub finish: Option<&'static str>,
    pub delay: Duration,
}

pub fn say(text: impl Into<String>) -> Reply {
    Reply {
        text: text.into(),
        ..Reply::default()
    }
}

pub fn bash(command: impl Into<String>) -> Reply {
    Reply {
        command: Some(command.into()),
        ..say("Done.")
    }
}

impl Reply {
    pub fn then(self, text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            ..self
        }
    }

    pub fn status(self, status: u16) -> Self {
        Self {
            status: Some(status),
            ..self
        }
    }

    pub fn finish(self, reason: &'static str) -> Self {
        Self {
            finish: Some(reason),
            ..self
        }
    }
}

pub fn write_command(path: &str, text: &str) -> String {
    let (path, text) = (
        shlex::try_quote(path).unwrap(),
        shlex::try_quote(text).unwrap(),
    );
    format!("mkdir -p \"$(dirname {path})\" && printf %s {text} > {path}")
}

/// A plan with these stage titles.
pub fn plan(titles: &[&str]) -> String {
    let stage = |(title, n)| {
        format!(
            "\n## Stage {n} - {title}\n\n[T-{n:03}] - {title}\n- Objective: It is built.\n- Target Files: notes.txt\n\
             - Dependency: None\n- Acceptance Criterias:\n  - AC-001, AC-002: They hold\n"
        )
    };
    titles
        .iter()
        .zip(1..)
        .map(stage)
        .fold("# Plan\n".to_owned(), |plan, stage| plan + &stage)
}

/// Writes the plan of whichever issue's worktree the agent is in.
pub fn writes_plan(text: &str) -> Reply {
    bash(format!(
        "printf %s {} > \".plans/$(basename \"$PWD\")-plan.md\"",
        shlex::try_quote(text).unwrap()
    ))
}

/// Ticks AC-001 and on, each citing one of these.
pub fn checklist(cited: &[&str]) -> Reply {
    let lines = cited
        .iter()
        .zip(1..)
        .map(|(cited, n)| format!("- [x] AC-{n:03}: it holds — evidence: `{cited}`\n"));
    say(format!(
        "CRITERIA:\n{}VERDICT: PASS",
        lines.collect::<String>()
    ))
}

/// One prompt that reached the model.
#[derive(Debug, Clone)]
pub struct Call {
    pub step: Step,
    /// Every string of the conversation, the agent's own instructions included.
    pub text: String,
    pub model: String,
    /// How many calls of this step came before it.
    pub number: usize,
    pub started: Instant,
    pub ended: Option<Instant>,
}

impl Call {
    /// The first group of the pattern's first match.
    pub fn find(&self, pattern: &str) -> Option<String> {
        Some(Regex::new(pattern).unwrap().captures(&self.text)?[1].to_owned())
    }
}

type Script = Arc<dyn Fn(&Call) -> Reply + Send + Sync>;

#[derive(Default)]
struct State {
    scripts: HashMap<Step, Script>,
    calls: Vec<Call>,
    /// Replies whose command is running, by the index of their call.
    open: HashMap<usize, Reply>,
    delay: Duration,
}

pub struct Model {
    pub server: Server,
    state: Arc<Mutex<State>>,
}

impl Model {
    /// Scripted for a one-stage run that passes.
    pub(crate) fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        let model = Self {
            server: Server::start(move |request| answer(&shared, request)),
            state,
        };
        model.plays(Step::Plan, [writes_plan(&plan(&["Greet"]))]);
        model.plays(Step::Design, [say("Add one file.")]);
        model.decides(Step::Work, |call| {
            let stage = call
                .find(r"Build \*\*Stage ([0-9]+)")
                .unwrap_or("final".into());
            bash(format!("echo hello > \"$(basename \"$PWD\")-{stage}.txt\""))
        });
        model.plays(Step::Verify, [say("VERDICT: PASS")]);
        model.plays(Step::Final, [checklist(&["README.md", "README.md:1"])]);
        model
    }

    pub fn decides(&self, step: Step, script: impl Fn(&Call) -> Reply + Send + Sync + 'static) {
        self.state
            .lock()
            .unwrap()
            .scripts
            .insert(step, Arc::new(script));
    }

    /// From now on the step gets these replies in order, and then the last one again.
    pub fn plays<const N: usize>(&self, step: Step, replies: [Reply; N]) {
        let before = self.calls_of(step).len();
        self.decides(step, move |call| {
            replies[(call.number - before).min(N - 1)].clone()
        });
    }

    /// How long the model takes over each step's last words.
    pub fn thinks_for(&self, delay: Duration) {
        self.state.lock().unwrap().delay = delay;
    }

    pub fn calls(&self) -> Vec<Call> {
        self.state.lock().unwrap().calls.clone()
    }

    pub fn calls_of(&self, step: Step) -> Vec<Call> {
        self.calls()
            .into_iter()
            .filter(|call| call.step == step)
            .collect()
    }

    pub fn steps(&self) -> Vec<Step> {
        self.calls().iter().map(|call| call.step).collect()
    }

    #[track_caller]
    pub fn last_prompt(&self, step: Step) -> String {
        self.calls_of(step)
            .pop()
            .expect("the step was never called")
            .text
    }
}

fn strings(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(items) => items.iter().map(strings).collect(),
        Value::Object(fields) => fields.values().map(strings).collect(),
        _ => String::new(),
    }
}

fn answer(state: &Mutex<State>, request: &Request) -> Response {
    if request.method != "POST" || !request.url.starts_with('/') {
        return Response::json(404, json!({}));
    }
    let (started, text) = (Instant::now(), strings(&request.body));
    let asked = request.body.get("request").unwrap_or(&request.body);
    let has_tools = asked["tools"]
        .as_array()
        .is_some_and(|tools| !tools.is_empty());
    let Some((_, step)) = OPENINGS
        .into_iter()
        .find(|(opening, _)| has_tools && text.contains(opening))
    else {
        // Agents also ask for titles, summaries and the like.
        return wire::respond(request, Part::Words("A summary.", "stop"));
    };
    // The mark comes back with the command's result, in every protocol.
    let mark = |index: usize| format!(": rig-call-{index}; ");
    let mut locked = state.lock().unwrap();
    let continued = locked.open.keys().copied().find(|index| {
        text.rsplit_once(&mark(*index))
            .is_some_and(|(_, since)| !INTERRUPTIONS.iter().any(|words| since.contains(words)))
    });
    let (index, reply) = match continued.and_then(|index| locked.open.remove_entry(&index)) {
        Some(open) => open,
        None => {
            let number = locked.calls.iter().filter(|call| call.step == step).count();
            let model = request.body["model"]
                .as_str()
                .unwrap_or_default()
                .to_owned();
            let call = Call {
                step,
                text,
                model,
                number,
                started,
                ended: None,
            };
            let (index, reply) = (locked.calls.len(), locked.scripts[&step](&call));
            locked.calls.push(call);
            if let Some(command) = reply.command.clone() {
                locked.open.insert(index, reply);
                return wire::respond(request, Part::Command(index, &(mark(index) + &command)));
            }
            (index, reply)
        }
    };
    let delay = locked.delay + reply.delay;
    drop(locked);
    std::thread::sleep(delay);
    state.lock().unwrap().calls[index].ended = Some(Instant::now());
    match reply.status {
        Some(status) => Response::json(status, json!({"error": {"message": reply.text}})),
        None => wire::respond(
            request,
            Part::Words(&reply.text, reply.finish.unwrap_or("stop")),
        ),
    }
}
