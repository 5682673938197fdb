//! Plays the driver's part with no process.

use serde_json::{Value, json};

use crate::config::Limits;
use crate::config::policy::Policy;
use crate::history::event::{Record, StepKind};
use crate::history::next::{Goal, Next, next};
use crate::history::state::State;

pub const STANDARD: Policy = Policy {
    design: true,
    gate: false,
    retries: 2,
    wrong_versions: true,
};

/// How a step ends. One that cannot end in the way named fails.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Well,
    Stopped,
    Unreadable,
    Void,
    Fails,
}

pub struct Simulation {
    pub state: State,
    pub records: Vec<Record>,
    pub limits: Limits,
    commits: u32,
    /// Of the latest measurement.
    pub green: bool,
    /// Of the latest final verification.
    pub proven: bool,
}

impl Simulation {
    /// An empty log.
    pub fn blank() -> Self {
        let (state, limits) = Default::default();
        Self {
            state,
            limits,
            records: Vec::new(),
            commits: 0,
            green: false,
            proven: false,
        }
    }

    /// A run with a frozen plan of two stages.
    pub fn new() -> Self {
        let mut simulation = Self::blank();
        simulation.open("run");
        simulation.log(json!({
            "type": "plan-frozen", "text": "", "approved": false, "criteria": [],
            "stages": [{"title": "One", "key": "1"}, {"title": "Two", "key": "2"}],
        }));
        simulation
    }

    pub fn open(&mut self, command: &str) {
        self.log(json!({
            "type": "run-open", "command": command, "tier": "standard", "models": {}, "config": {},
        }));
    }

    pub fn log(&mut self, mut event: Value) {
        event["v"] = json!(1);
        event["ts"] = json!("2026-01-01T00:00:00Z");
        event["runId"] = json!("run");

        let record = Record::parse(event.to_string().as_bytes()).unwrap();
        self.state.apply(&record);
        self.records.push(record);
    }

    /// Each step takes a millisecond, and each model call costs a dollar.
    pub fn step(&mut self, kind: StepKind, outcome: Value) {
        let (step, role) = (self.state.steps.latest.next(), kind.role());
        self.log(
            json!({"type": "step-start", "step": step, "kind": kind, "role": role, "title": ""}),
        );
        self.log(json!({
            "type": "step-end", "step": step, "wallMs": 1, "waitedMs": 0, "outcome": outcome,
            "usage": {"costUsd": role.map(|_| 1.0)},
        }));
    }

    fn outcome(&mut self, kind: StepKind, fate: Fate) -> Value {
        let (commit, well) = (self.commits.to_string(), fate == Fate::Well);
        match (kind, fate) {
            (_, Fate::Stopped) => json!({"result": "stopped"}),
            (StepKind::Design, _) => json!({"result": "designed", "note": ""}),
            (StepKind::Work, Fate::Well) => json!({"result": "worked", "reply": ""}),
            (StepKind::Work, _) => json!({"result": "worked", "reply": "BLOCKED: no"}),
            (StepKind::Commit, Fate::Well) => {
                (self.commits, self.green, self.proven) = (self.commits + 1, false, false);
                json!({"result": "committed", "commit": self.commits.to_string(), "commits": 1})
            }
            (StepKind::Commit, _) => json!({"result": "rejected", "feedback": ""}),
            (StepKind::Measure, _) => {
                self.green = well;
                let commands = json!([{"failure": (!well).then_some("exited 1")}]);
                json!({"result": "measured", "commit": commit, "commands": commands})
            }
            (StepKind::Check, _) => json!({"result": "checked", "commit": commit}),
            (StepKind::Pin, _) => json!({"result": "pinned", "commit": commit, "pins": []}),
            (_, Fate::Unreadable) => {
                json!({"result": "unreadable", "complaint": "", "reply": "VERDICT: PASS"})
            }
            (_, Fate::Void) => json!({"result": "void", "patch": ""}),
            (StepKind::Verify, _) => {
                let verdict = if well { "pass" } else { "fail-implementation" };
                json!({"result": "judged", "verdict": verdict, "reply": ""})
            }
            _ => {
                self.proven = well;
                let finding = json!({
                    "id": "AC-001", "state": if well { "attested" } else { "missing" },
                    "fingerprint": "", "evidence": "", "citations": [], "checkFailed": false,
                });
                let proof = json!({"commit": commit, "criteria": [finding]});
                json!({"result": "judged", "verdict": "pass", "reply": "", "proof": proof})
            }
        }
    }

    pub fn next(&self, goal: Goal) -> Next {
        next(&self.state, goal, &self.limits)
    }

    /// Goes well up to the first step of this kind.
    pub fn run_until(&mut self, policy: Policy, last: StepKind) {
        loop {
            match self.next(Goal::Build(policy)) {
                Next::Step(kind) if kind == last => return,
                Next::Step(kind) => {
                    let outcome = self.outcome(kind, Fate::Well);
                    self.step(kind, outcome);
                }
                Next::PassStage => self.log(json!({"type": "stage-passed"})),
                end => panic!("{end:?} came before {last:?}"),
            }
            assert!(self.records.len() < 100, "{last:?} never came");
        }
    }

    /// Returns the steps taken and what ended them.
    pub fn run(
        &mut self,
        policy: Policy,
        mut fate: impl FnMut(StepKind) -> Fate,
    ) -> (Vec<StepKind>, Next) {
        let mut steps = Vec::new();
        for _ in 0..2000 {
            match self.next(Goal::Build(policy)) {
                Next::Step(kind) => {
                    steps.push(kind);
                    let outcome = self.outcome(kind, fate(kind));
                    self.step(kind, outcome);
                }
                Next::Retry => self.log(json!({"type": "retry"})),
                Next::PassStage => self.log(json!({"type": "stage-passed"})),
                end => return (steps, end),
            }
        }
        panic!("the run does not end: {:?}", &steps[..steps.len().min(20)]);
    }
}
