//! Many issues, criteria, stages and events.

use diablo_rig::*;
use serde_json::{Value, json};

use crate::{compare, issue_with};

/// The median milliseconds and the peak megabytes of a command.
fn cost(s: &Sandbox, command: &str) -> (f64, f64) {
    s.sh(&format!(
        "'{}' -N --warmup 2 --runs 15 --export-json ../cost.json '{command}'",
        tools("peers/bin/hyperfine").display()
    ));
    let result = &serde_json::from_str::<Value>(&s.read("../cost.json")).unwrap()["results"][0];
    (
        result["median"].as_f64().unwrap() * 1000.0,
        result["memory_usage_byte"][0].as_f64().unwrap() / 1024.0 / 1024.0,
    )
}

/// Copies of one real three-stage run. Each is done and not merged, with a commit of its own, and the target has moved
/// since: the case in which the list needs git most.
fn done_issues(count: usize) -> Sandbox {
    let s = Sandbox::with_real_pi();
    s.model
        .plays(Step::Plan, [writes_plan(&plan(&["One", "Two", "Three"]))]);
    s.exits(0, "run greet");
    let (tip, files) = (
        s.sh("git rev-parse diablo/greet"),
        s.sh("find .diablo/greet .scratch/greet .worktrees/greet/.plans -maxdepth 1 -type f"),
    );
    for name in (1..count).map(|n| format!("i{n:04}")) {
        let commit = s.sh(&format!(
            "c=$(git commit-tree -p {tip}^ -m {name} {tip}^{{tree}}); git branch diablo/{name} $c; echo $c"
        ));
        files.lines().for_each(|path| {
            s.write(
                &path.replace("greet", &name),
                s.read(path).replace("greet", &name).replace(&tip, &commit),
            )
        });
    }
    s.configure(json!({}));
    s.sh("sleep 1; git status");
    assert_eq!(
        s.exits(0, "status")
            .matches("Done: 2 judged by a model")
            .count(),
        count
    );
    s
}

pub fn list() {
    let s = done_issues(1000);
    compare(
        "ms for `status` over 1,000 issues, against `git status`",
        cost(&s, "diablo status").0,
        cost(&s, "git status").0,
    );
}

fn with_criteria(count: usize) -> Sandbox {
    let s = Sandbox::with_real_pi();
    s.write(ISSUE_PATH, issue_with(count));
    s.model
        .plays(Step::Final, [checklist(&vec!["README.md"; count])]);
    s.exits(0, "run greet --tier quick");
    s
}

fn with_stages(count: usize) -> Sandbox {
    let s = Sandbox::with_real_pi();
    s.model
        .plays(Step::Plan, [writes_plan(&plan(&vec!["A part"; count]))]);
    s.answers(0, "plan greet", "approve\n");
    s
}

fn with_events(count: usize) -> Sandbox {
    let s = with_criteria(2);
    let log = s.read(".diablo/greet/events.jsonl");
    s.write(
        ".diablo/greet/events.jsonl",
        log.repeat(count / log.lines().count()),
    );
    s
}

fn tenfold(what: &str, make: fn(usize) -> Sandbox, small: usize, command: &str) {
    let [few, many] = [small, small * 10].map(|count| cost(&make(count), command));
    let (time, memory) = (many.0 / few.0, many.1 / few.1);
    println!(
        "| {small} → {} {what} | `{command}` | {:.1} → {:.1} | {time:.1} | {memory:.1} |",
        small * 10,
        few.0,
        many.0
    );
}

pub fn growth() {
    tenfold("issues", done_issues, 100, "diablo status");
    tenfold("criteria", with_criteria, 200, "diablo status greet");
    tenfold("stages", with_stages, 20, "diablo check greet");
    tenfold("events", with_events, 5000, "diablo report greet");
}

/// Diablo's own CPU seconds in a quick run, without its children's.
fn own_cpu(files: usize) -> f64 {
    let s = Sandbox::new();
    for n in 0..files {
        s.write(&format!("src/{}/{n}.txt", n / 100), n.to_string());
    }
    s.configure(json!({"verify": {"commands": ["true"]}}));

    // A process that has ended keeps its figures until it is waited for.
    let mut run = s.start("run greet --tier quick");
    let fields = wait_for("the end of the run", || {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", run.id())).ok()?;
        stat.contains(") Z ").then_some(())?;
        std::fs::read_to_string(format!("/proc/{}/schedstat", run.id())).ok()
    });
    assert!(run.wait().unwrap().success());
    fields.split(' ').next().unwrap().parse::<f64>().unwrap() / 1e9
}

pub fn files() {
    compare(
        "CPU ms in a run with 50,000 files, against 5,000",
        own_cpu(50_000) * 1000.0,
        own_cpu(5000) * 1000.0,
    );
}

/// The mean milliseconds that Diablo records for a command that does nothing.
fn command_ms(mode: &str) -> f64 {
    let s = Sandbox::new();
    let commands: Vec<_> = (0..100).map(|n| format!(": {n}")).collect();
    s.configure(json!({"sandbox": {"mode": mode}, "verify": {"commands": commands}}));
    s.exits(0, "run greet --direct");

    let measured = s
        .events("step-end")
        .into_iter()
        .find(|end| end["outcome"]["result"] == "measured");
    measured.unwrap()["wallMs"].as_f64().unwrap() / 100.0
}

pub fn sandbox() {
    compare(
        "ms to run a command confined, against unconfined",
        command_ms("on"),
        command_ms("off"),
    );
}
