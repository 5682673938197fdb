use std::num::NonZeroU64;

use diablo_base::Action;
use serde_json::json;

use super::simulation::{Fate, STANDARD, Simulation};
use crate::config::Limits;
use crate::config::policy::Policy;
use crate::history::event::StepKind::{self, *};
use crate::history::halt::{Limit, Reason};
use crate::history::next::{Goal, Next, role_after};
use crate::{IssueId, Role};

const QUICK: Policy = Policy {
    design: false,
    retries: 1,
    ..STANDARD
};
const GATED: Policy = Policy {
    gate: true,
    ..STANDARD
};

fn well(_: StepKind) -> Fate {
    Fate::Well
}

/// Only this kind of step meets this fate.
fn only(unlucky: StepKind, fate: Fate) -> impl Fn(StepKind) -> Fate {
    move |kind| if kind == unlucky { fate } else { Fate::Well }
}

#[track_caller]
fn cause(end: Next) -> String {
    let Next::Halt(reason) = end else {
        panic!("{end:?} is no halt")
    };
    reason
        .into_halt(&IssueId::new("a").unwrap(), Action::Run)
        .cause
}

fn count(steps: &[StepKind], kind: StepKind) -> usize {
    steps.iter().filter(|step| **step == kind).count()
}

#[test]
fn each_commit_is_measured_once() {
    for (policy, stage) in [
        (STANDARD, &[Design, Work, Commit, Measure, Verify][..]),
        (QUICK, &[Work, Commit, Measure, Verify]),
    ] {
        let expected = [stage, stage, &[Check, Pin, Final]].concat();
        assert_eq!(
            Simulation::new().run(policy, well),
            (expected, Next::Finish)
        );
    }
}

#[test]
fn final_verification_has_retries_of_its_own() {
    let mut verdicts = 0;
    let (steps, end) = Simulation::new().run(STANDARD, |kind| {
        verdicts += u8::from(kind == Verify);
        if kind == Final || (kind == Verify && verdicts <= 2) {
            Fate::Fails
        } else {
            Fate::Well
        }
    });

    assert_eq!(count(&steps, Final), 3);
    assert_eq!(cause(end), "Final verification failed 3 times");
}

#[test]
fn an_unusable_reply_gets_one_more_chance() {
    for (fate, words) in [
        (Fate::Unreadable, "could not be read, twice"),
        (Fate::Void, "are void"),
    ] {
        let (steps, end) = Simulation::new().run(STANDARD, only(Verify, fate));
        assert_eq!(count(&steps, Verify), 2);
        assert!(cause(end).ends_with(words));
    }
}

#[test]
fn a_blocked_worker_gets_no_retry() {
    let (steps, end) = Simulation::new().run(QUICK, only(Work, Fate::Fails));
    assert_eq!(
        (steps, &*cause(end)),
        (vec![Work], "Stage 1 (One): the Worker is blocked")
    );
}

#[test]
fn a_step_that_never_ends_well_meets_a_limit() {
    assert!(cause(Simulation::new().run(STANDARD, |_| Fate::Stopped).1).contains("maxSteps"));
}

#[test]
fn paid_work_is_measured_past_every_limit_but_time() {
    let two = NonZeroU64::new(2).unwrap();
    for (limits, steps, limit) in [
        (
            Limits {
                max_steps: two,
                ..Limits::default()
            },
            4,
            Limit::MaxSteps(2),
        ),
        (
            Limits {
                max_cost_usd: Some(2.0),
                ..Limits::default()
            },
            4,
            Limit::MaxCostUsd(2.0),
        ),
        (
            Limits {
                run_budget_ms: two,
                ..Limits::default()
            },
            2,
            Limit::RunBudgetMs(2),
        ),
    ] {
        let mut simulation = Simulation::new();
        simulation.limits = limits;
        let (taken, end) = simulation.run(STANDARD, well);
        assert_eq!(
            (taken.len(), end),
            (steps, Next::Halt(Reason::Limit(limit)))
        );
    }
}

fn open_gate(simulation: &mut Simulation) {
    assert_eq!(simulation.run(GATED, well).1, Next::OpenGate);
    simulation
        .log(json!({"type": "gate-open", "id": "", "title": "", "diffstat": "", "verdict": ""}));
}

#[test]
fn a_gate_waits_unless_the_policy_has_dropped_it() {
    let mut simulation = Simulation::new();
    open_gate(&mut simulation);

    assert_eq!(simulation.next(Goal::Build(GATED)), Next::Wait);
    assert_eq!(simulation.next(Goal::Build(STANDARD)), Next::PassStage);
}

#[test]
fn verify_calls_no_worker_and_asks_only_about_a_new_commit() {
    let mut simulation = Simulation::new();
    for _ in 0..3 {
        open_gate(&mut simulation);
        simulation.log(json!({"type": "gate-answer", "gate": "", "approved": true}));
    }
    simulation.log(json!({"type": "done", "commit": "2"}));
    assert_eq!(simulation.next(Goal::Build(GATED)), Next::Done);

    simulation.open("verify");
    assert_eq!(Goal::Build(GATED).action(&simulation.state), Action::Verify);
    assert_eq!(
        simulation.run(GATED, well),
        (vec![Measure, Check, Pin, Final], Next::Finish)
    );

    simulation.open("verify");
    assert_eq!(
        cause(simulation.run(GATED, only(Final, Fate::Fails)).1),
        "Final verification failed"
    );

    simulation.open("verify");
    simulation.step(
        Commit,
        json!({"result": "committed", "commit": "by hand", "commits": 1}),
    );
    simulation.step(Measure, json!({"result": "measured", "commit": "by hand"}));
    simulation.step(Check, json!({"result": "checked", "commit": "by hand"}));
    assert_eq!(simulation.run(GATED, well), (vec![Final], Next::OpenGate));
}

#[test]
fn verify_commits_what_an_interrupted_worker_left() {
    let mut simulation = Simulation::new();
    simulation.run(QUICK, well);
    simulation.step(Work, json!({"result": "stopped"}));
    simulation.open("verify");
    assert_eq!(
        simulation.run(QUICK, well).0,
        [Commit, Measure, Check, Pin, Final]
    );
}

#[test]
fn a_run_plans_first_and_waits_for_a_draft() {
    let (mut simulation, build) = (Simulation::blank(), Goal::Build(QUICK));
    assert_eq!(simulation.next(build), Next::Step(Plan));
    simulation.step(
        Plan,
        json!({"result": "drafted", "reply": "", "plan": "text"}),
    );
    assert_eq!(simulation.next(build), Next::Freeze);

    simulation.log(json!({"type": "plan-held", "reason": ""}));
    assert_eq!(
        [build, Goal::Negotiate].map(|goal| simulation.next(goal)),
        [Next::Wait, Next::Wait]
    );
    simulation.log(json!({"type": "said", "topic": "plan", "text": "Why?"}));
    assert_eq!(simulation.next(Goal::Negotiate), Next::Step(Negotiate));

    let goals = [build, Goal::Negotiate, Goal::Intake];
    assert_eq!(
        goals.map(|goal| goal.action(&simulation.state)),
        [Action::Run, Action::Plan, Action::Intake]
    );
    assert_eq!(goals.map(Goal::is_build), [true, false, false]);
}

#[test]
fn an_intake_goes_from_interview_to_files() {
    let mut simulation = Simulation::blank();
    assert_eq!(simulation.next(Goal::Intake), Next::Done);
    simulation.log(json!({"type": "intake-opened"}));
    assert_eq!(simulation.next(Goal::Intake), Next::Step(Interview));
    simulation.step(
        Interview,
        json!({"result": "interviewed", "reply": "", "prd": "text"}),
    );
    assert_eq!(simulation.next(Goal::Intake), Next::Wait);

    simulation.log(json!({"type": "prd-answer", "prd": "text"}));
    assert_eq!(simulation.next(Goal::Intake), Next::Step(Decompose));
    simulation.step(Decompose, json!({"result": "decomposed", "files": {}}));
    assert_eq!(simulation.next(Goal::Intake), Next::WriteIssues);
}

#[test]
fn the_agent_that_starts_early_is_the_one_that_acts_next() {
    use Role::{Planner, Verifier, Worker};
    let mut simulation = Simulation::new();
    let after = |simulation: &Simulation, kind, policy| role_after(&simulation.state, kind, policy);

    for (kind, policy, role) in [
        (Plan, STANDARD, Some(Planner)),
        (Plan, QUICK, Some(Worker)),
        (Design, STANDARD, Some(Worker)),
        (Work, STANDARD, Some(Verifier)),
        (Verify, QUICK, Some(Worker)),
        (Verify, GATED, None),
        (Final, QUICK, None),
    ] {
        assert_eq!(after(&simulation, kind, policy), role, "{kind:?}");
    }

    simulation.log(json!({"type": "stage-passed"}));
    simulation.step(Measure, json!({"result": "measured"}));
    assert_eq!(after(&simulation, Verify, QUICK), Some(Planner));
    simulation.step(
        Measure,
        json!({"result": "measured", "commands": [{"failure": "exited 1"}]}),
    );
    assert_eq!(after(&simulation, Verify, QUICK), Some(Worker));
    simulation.log(json!({"type": "stage-passed"}));
    assert_eq!(after(&simulation, Work, QUICK), Some(Planner));
}

/// At final verification, with one check measured.
fn checked(failure: Option<&str>) -> Simulation {
    let mut simulation = Simulation::new();
    simulation.run_until(QUICK, Check);
    let runs = json!([{"id": "AC-001", "fromIssue": false, "run": {"failure": failure}}]);
    simulation.step(
        Check,
        json!({"result": "checked", "commit": "2", "runs": runs}),
    );
    simulation
}

fn unpinned(probe: serde_json::Value) -> serde_json::Value {
    let pin =
        json!({"probe": probe, "ids": [], "pinned": false, "binds": true, "missed": [], "runs": 1});
    json!({"result": "pinned", "commit": "2", "pins": [pin]})
}

#[test]
fn only_checks_that_pass_meet_wrong_versions() {
    let off = Policy {
        wrong_versions: false,
        ..QUICK
    };
    assert_eq!(checked(None).next(Goal::Build(QUICK)), Next::Step(Pin));
    assert_eq!(checked(None).next(Goal::Build(off)), Next::Step(Final));
    assert_eq!(
        checked(Some("exited 1")).next(Goal::Build(QUICK)),
        Next::Retry
    );
}

#[test]
fn an_unpinned_check_gets_one_retry_before_the_judge() {
    let mut simulation = checked(None);
    simulation.step(Pin, unpinned(json!({"command": "t"})));
    assert_eq!(
        simulation.next(Goal::Build(Policy {
            retries: 0,
            ..QUICK
        })),
        Next::Step(Final)
    );
    assert_eq!(simulation.next(Goal::Build(STANDARD)), Next::Retry);

    simulation.log(json!({"type": "retry"}));
    assert!(
        simulation
            .state
            .attempt
            .feedback
            .as_ref()
            .unwrap()
            .contains("`t` still passes")
    );
    simulation.step(Work, json!({"result": "worked", "reply": ""}));
    simulation.step(
        Commit,
        json!({"result": "committed", "commit": "2", "commits": 0}),
    );
    assert_eq!(simulation.run(STANDARD, well), (vec![Final], Next::Finish));
}

#[test]
fn a_pass_waits_for_the_tests_that_it_cites() {
    let mut simulation = Simulation::new();
    simulation.run_until(QUICK, Final);
    let test = json!({"place": "", "name": "t"});
    let finding = json!({
        "id": "AC-001", "state": "measured", "untriedTest": test,
        "fingerprint": "", "evidence": "", "citations": [], "checkFailed": false,
    });
    let proof = json!({"commit": "2", "criteria": [finding]});
    simulation.step(
        Final,
        json!({"result": "judged", "verdict": "pass", "reply": "", "proof": proof}),
    );
    assert_eq!(simulation.next(Goal::Build(QUICK)), Next::Step(Pin));

    simulation.step(Pin, unpinned(json!({"test": test})));
    assert_eq!(simulation.next(Goal::Build(QUICK)), Next::Retry);
    assert_eq!(
        simulation.next(Goal::Build(Policy {
            retries: 0,
            ..QUICK
        })),
        Next::Finish
    );
}

#[test]
fn a_commands_change_is_committed_once_for_each_worker() {
    let mut simulation = Simulation::new();
    simulation.run_until(QUICK, Measure);
    let rewrites =
        json!({"result": "measured", "commit": "1", "rewrite": {"paths": [], "tree": ""}});

    simulation.step(Measure, rewrites.clone());
    assert_eq!(simulation.next(Goal::Build(QUICK)), Next::Step(Commit));
    simulation.step(
        Commit,
        json!({"result": "committed", "commit": "1", "commits": 0}),
    );
    assert_eq!(simulation.next(Goal::Build(QUICK)), Next::Step(Measure));
    simulation.step(Measure, rewrites);
    assert_eq!(simulation.next(Goal::Build(QUICK)), Next::Retry);
}

#[test]
fn words_that_no_agent_heard_get_a_worker_only_at_the_end_of_a_build() {
    let mut simulation = Simulation::new();
    simulation.run_until(QUICK, Verify);
    simulation.step(
        Verify,
        json!({"result": "judged", "verdict": "pass", "reply": ""}),
    );
    simulation.state.dialogue.unheard = true;
    assert_eq!(simulation.next(Goal::Build(QUICK)), Next::PassStage);

    simulation.state.dialogue.unheard = false;
    simulation.run(QUICK, well);
    simulation.state.dialogue.unheard = true;
    assert_eq!(simulation.next(Goal::Build(QUICK)), Next::Step(Work));

    simulation.open("verify");
    simulation.state.dialogue.unheard = true;
    assert_eq!(
        simulation.run(QUICK, well),
        (vec![Measure, Check, Pin, Final], Next::Finish)
    );
}

#[test]
fn a_direct_run_that_halts_is_not_called_final_verification() {
    let mut simulation = Simulation::blank();
    simulation.log(json!({
        "type": "run-open", "command": "run", "tier": "quick", "direct": true, "models": {}, "config": {},
    }));

    let (steps, end) = simulation.run(QUICK, only(Work, Fate::Fails));

    assert_eq!(
        (steps, &*cause(end)),
        (vec![Work], "The direct run: the Worker is blocked")
    );
}
