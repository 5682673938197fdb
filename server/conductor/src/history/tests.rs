use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::event::{Record, StepKind};
use super::next::{Goal, Next, next};
use super::report::Tally;
use super::state::State;
use crate::IssueId;
use crate::config::Limits;
use crate::config::tier::Policy;
use crate::store::log::parse;

fn record(mut event: Value) -> Record {
    (event["v"], event["ts"], event["runId"]) = (json!(1), json!("2026-01-01T00:00:00Z"), json!("run"));
    Record::parse(&event.to_string()).unwrap()
}

/// Plays the driver's part with no process: each step ends as `misbehaviour` says, well unless it is set.
struct Simulation {
    state: State,
    records: Vec<Record>,
    commits: u32,
    /// Of the latest measurement, and of the latest final verification.
    green: bool,
    proven: bool,
}

impl Simulation {
    fn new() -> Self {
        let mut run = Self { state: State::default(), records: Vec::new(), commits: 0, green: false, proven: false };
        run.log(json!({"type": "run-open", "command": "run", "tier": "standard", "models": {}, "config": {}}));
        let stages = json!([{"title": "One", "key": "1"}, {"title": "Two", "key": "2"}]);
        run.log(json!({"type": "plan-frozen", "text": "", "approved": false, "criteria": [], "stages": stages}));
        run
    }

    fn log(&mut self, event: Value) {
        self.records.push(record(event));
        self.state.apply(self.records.last().unwrap());
    }

    fn outcome(&mut self, kind: StepKind, misbehaviour: u8) -> Value {
        let (commit, well) = (self.commits.to_string(), misbehaviour == 0);
        match (kind, misbehaviour) {
            (_, 1) => json!({"result": "stopped"}),
            (StepKind::Design, _) => json!({"result": "designed", "note": ""}),
            (StepKind::Work, _) => json!({"result": "worked", "reply": if well { "" } else { "BLOCKED: no" }}),
            (StepKind::Commit, 0) => {
                (self.commits, self.green, self.proven) = (self.commits + 1, false, false);
                json!({"result": "committed", "commit": self.commits.to_string(), "commits": 1})
            }
            (StepKind::Commit, _) => json!({"result": "rejected", "feedback": ""}),
            (StepKind::Measure, _) => {
                self.green = well;
                json!({"result": "measured", "commit": commit, "commands": [{"failure": (!well).then_some("exited 1")}]})
            }
            (StepKind::Check, _) => json!({"result": "checked", "commit": commit}),
            (_, 2) => json!({"result": "unreadable", "complaint": "", "reply": "VERDICT: PASS"}),
            (_, 3) => json!({"result": "void", "patch": ""}),
            (StepKind::Verify, _) => {
                json!({"result": "judged", "verdict": if well { "pass" } else { "fail-implementation" }, "reply": ""})
            }
            _ => {
                self.proven = well;
                let state = if well { "attested" } else { "missing" };
                let finding = json!({"id": "AC-001", "fingerprint": "", "state": state, "evidence": "", "citations": [], "checkFailed": false});
                json!({"result": "judged", "verdict": "pass", "reply": "", "proof": {"commit": commit, "criteria": [finding]}})
            }
        }
    }

    /// Returns the steps taken and what ended them.
    fn run(&mut self, policy: Policy, mut misbehave: impl FnMut(StepKind) -> u8) -> (Vec<StepKind>, Next) {
        let mut steps = Vec::new();
        loop {
            match next(&self.state, Goal::Build(policy), &Limits::default(), &IssueId::new("a").unwrap()) {
                Next::Step(kind) => {
                    steps.push(kind);
                    self.log(json!({"type": "step-start", "step": steps.len(), "kind": kind, "role": kind.role(), "title": ""}));
                    let outcome = self.outcome(kind, misbehave(kind));
                    self.log(json!({"type": "step-end", "step": steps.len(), "wallMs": 1, "waitedMs": 0, "usage": {}, "outcome": outcome}));
                }
                Next::Retry => self.log(json!({"type": "retry"})),
                Next::PassStage => self.log(json!({"type": "stage-passed"})),
                end => return (steps, end),
            }
        }
    }
}

const STANDARD: Policy = Policy { design: true, gate: false, retries: 2 };

#[test]
fn each_commit_is_measured_once() {
    use StepKind::*;
    let stage = [Design, Work, Commit, Measure, Verify];
    assert_eq!(Simulation::new().run(STANDARD, |_| 0), ([&stage[..], &stage, &[Check, Final]].concat(), Next::Finish));
}

#[test]
fn final_verification_has_retries_of_its_own() {
    let mut failures = 0;
    let (steps, end) = Simulation::new().run(STANDARD, |kind| {
        failures += u8::from(kind == StepKind::Verify);
        4 * u8::from(kind == StepKind::Final || (kind == StepKind::Verify && failures <= 2))
    });
    assert_eq!(steps.iter().filter(|kind| **kind == StepKind::Final).count(), 3);
    assert!(matches!(end, Next::Halt(halt) if halt.cause == "Final verification failed 3 times"));
}

#[test]
fn a_step_that_never_ends_well_meets_a_limit() {
    let (_, end) = Simulation::new().run(STANDARD, |_| 1);
    assert!(matches!(end, Next::Halt(halt) if halt.cause.contains("maxSteps")));
}

fn whole_run() -> Vec<Record> {
    let mut simulation = Simulation::new();
    simulation.run(STANDARD, |_| 0);
    simulation.records
}

proptest! {
    #![proptest_config(Config { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn only_a_green_and_proven_commit_is_finished(fates in prop::collection::vec(prop_oneof![4 => Just(0u8), 1 => 1..5u8], 0..60)) {
        let (mut simulation, mut fates) = (Simulation::new(), fates.into_iter());
        while simulation.run(STANDARD, |_| fates.next().unwrap_or(0)).1 != Next::Finish {
            simulation.log(json!({"type": "run-open", "command": "run", "tier": "standard", "models": {}, "config": {}}));
        }
        prop_assert!(simulation.green && simulation.proven && simulation.state.passed.len() == 2);
    }

    #[test]
    fn a_scrambled_log_folds_and_is_not_done(records in Just(whole_run()).prop_shuffle()) {
        let (mut state, mut tally) = (State::default(), Tally::default());
        records.iter().for_each(|record| state.apply(record));
        records.iter().for_each(|record| tally.add(record));
        prop_assert!(state.done.is_none() && tally.report.totals.commits <= 2);
    }

    #[test]
    fn a_line_cut_anywhere_is_damage(line in prop::sample::select(whole_run()), cut in any::<prop::sample::Index>()) {
        let bytes = serde_json::to_vec(&line).unwrap();
        prop_assert!(parse(&bytes, false, String::new).unwrap().is_some());
        prop_assert!(parse(&bytes[..1 + cut.index(bytes.len() - 1)], false, String::new).is_err());
    }
}
