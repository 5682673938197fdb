//! However a run is stopped, it leaves no process and goes on from where it was.

use std::collections::BTreeMap;

use diablo_rig::Step::*;
use diablo_rig::*;
use rustix::process::Signal;
use serde_json::{Value, json};

/// The demo's project before its run. Its scripted stand-in for Pi starts fast enough to try every crash point.
fn demo_project() -> Sandbox {
    let mut s = Sandbox::new();
    s.exits(0, "demo ../demo");
    s.root = s.folder.join("demo");
    s.exits(0, "clean tidy-slugs --force");
    s.sh("rm -r .diablo .worktrees; git checkout -q .");
    let mut config: Value = serde_json::from_str(&s.read("diablo.config.json")).unwrap();
    config["integration"] = json!({"autoMerge": true});
    s.configure(config);
    s.sh("cp -a . ../pristine");
    s
}

/// What an undisturbed run must end with too.
fn result(s: &Sandbox) -> String {
    s.sh("git rev-parse main^{tree}; git log --format=%s --topo-order main; git status --short; git worktree list | wc -l; cat .scratch/*.md .scratch/*/*.md 2>/dev/null || true")
}

/// How often each kind of agent step started.
fn agent_steps(s: &Sandbox, issue: &str) -> BTreeMap<String, usize> {
    let log = s.read(&format!(".diablo/{issue}/events.jsonl"));
    let events = log
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    events
        .filter(|event| event["role"].is_string())
        .fold(BTreeMap::new(), |mut counts, event| {
            *counts.entry(event["kind"].to_string()).or_default() += 1;
            counts
        })
}

/// Kills a run at each of `points`, which number the moments before and after its effects. Returns how many hit.
fn crash_and_resume(mut s: Sandbox, issue: &str, points: impl Iterator<Item = usize>) -> usize {
    let run = format!("run {issue}");
    s.exits(0, &run);
    let (expected, steps) = (result(&s), agent_steps(&s, issue).values().sum::<usize>());
    let survived = points.take_while(|point| {
        s.sh("find . -mindepth 1 -delete; cp -a ../pristine/. .");
        s.set("DIABLO_CRASH_AT", point);
        let killed = s.diablo(&run, "").0.is_none();
        s.env.remove("DIABLO_CRASH_AT");
        s.leaves_no_process();
        let (code, output) = s.diablo(&run, "");
        assert_eq!(
            (code, result(&s)),
            (Some(0), expected.clone()),
            "after a crash at {point}:\n{output}"
        );
        let started = agent_steps(&s, issue);
        assert!(
            started.values().sum::<usize>() <= steps + 1,
            "after a crash at {point}: {started:?}"
        );
        s.read(&format!(".diablo/{issue}/state.json"))
            .has("\"done\"");
        killed
    });
    survived.count()
}

fn every_crash_point(first: usize) {
    let (first, stride) = (first * stride(41), 2 * stride(41));
    let points = crash_and_resume(demo_project(), "tidy-slugs", (first..).step_by(stride));
    assert!(points * stride > 80);
}

cases! { every_crash_point:
    a_crash_at_every_odd_point(1);
    a_crash_at_every_even_point(2);
}

#[test]
fn a_crash_at_seeded_points_with_the_real_pi() {
    let s = Sandbox::with_real_pi_as("worker");
    s.configure(
        json!({"verify": {"commands": ["true"]}, "workflow": {"tier": "quick"}, "integration": {"autoMerge": true}}),
    );
    s.sh("cp -a . ../pristine");
    let seeded = std::iter::successors(Some(7), |seed| Some(seed * 31 % 59));
    let points = 6 / stride(6);
    assert_eq!(crash_and_resume(s, "greet", seeded.take(points)), points);
}

/// The first Worker leaves a file and two strays behind, and then hangs.
fn hanging_worker(s: Sandbox) -> Sandbox {
    let strays = "sleep 500 >/dev/null 2>&1 & python3 -c 'import os; os.fork() or (os.setsid(), os.execvp(\"sleep\", [\"sleep\", \"500\"]))' >/dev/null 2>&1";
    s.model.plays(
        Work,
        [
            bash(format!(
                "touch half; {strays}; touch $RIG/working; sleep 500"
            )),
            bash("test -f half && touch whole"),
        ],
    );
    s
}

fn resumes(s: &Sandbox) {
    s.exits(0, "run greet");
    s.built().has("half").has("whole");
    assert_eq!(s.model.steps(), [Plan, Work, Work, Verify, Final]);
    assert_eq!(s.events("run-open").len(), s.events("run-close").len());
}

fn real_pi() -> Sandbox {
    Sandbox::with_real_pi_as("worker")
}

fn survives(s: Sandbox, stop: fn(&Sandbox, u32), code: Option<i32>) {
    let s = hanging_worker(s);
    let mut run = s.start("run greet --tier quick");
    s.reached("working");
    s.exits(2, "run greet").has("already running");
    stop(&s, run.id());
    assert_eq!(run.wait().unwrap().code(), code);
    s.leaves_no_process();
    resumes(&s);
}

fn kill_all(s: &Sandbox, named: fn(&str) -> bool) {
    s.processes()
        .into_iter()
        .filter(|(_, line)| named(line))
        .for_each(|(process, _)| s.signal(process, Signal::KILL));
}

cases! { survives:
    kill_9(real_pi(), |s, run| s.signal(run, Signal::KILL), None);
    ctrl_c(Sandbox::new(), |s, run| s.signal(run, Signal::INT), Some(130));
    a_shutdown(Sandbox::new(), |s, run| s.signal(run, Signal::TERM), Some(130));
    cancel_from_another_terminal(real_pi(), |s, _| drop(s.exits(0, "cancel greet")), Some(130));
    a_killed_agent(real_pi(), |s, _| kill_all(s, |line| line.trim() == "pi" || line.starts_with("pi-") || line.starts_with("node")), Some(1));
}

#[test]
fn a_closed_terminal() {
    let s = hanging_worker(Sandbox::new());
    let terminal = Terminal::open(&s, 100, 30, "diablo run greet --tier quick");
    s.reached("working");
    terminal.tmux(&["kill-server"]);
    s.leaves_no_process();
    resumes(&s);
}

#[test]
fn a_torn_last_line_is_cut_and_other_damage_is_refused() {
    let s = Sandbox::new();
    s.exits(3, "plan greet");
    let (path, log) = (
        ".diablo/greet/events.jsonl",
        s.read(".diablo/greet/events.jsonl"),
    );
    for (text, cause) in [
        (
            log.replacen('{', "?", 1),
            "events.jsonl:1: the log is damaged",
        ),
        (log.replace("\"v\":1", "\"v\":2"), "newer Diablo"),
        (
            log.replace("plan-opened", "plan-dreamt"),
            "written by a newer Diablo (this one does not know `plan-dreamt`)",
        ),
    ] {
        s.write(path, &text);
        s.exits(2, "plan greet --approve").has(cause);
        assert_eq!(s.read(path), text);
    }
    s.write(path, format!("{log}{{\"v\":1,\"ts"));
    s.exits(0, "plan greet --approve");
    assert_eq!(s.events("plan-frozen").len(), 1);
}

/// A limit on file size fails writes part-way as a full disk does, and needs no mount.
#[test]
fn a_disk_that_fills_at_any_point() {
    let s = demo_project();
    s.exits(0, "run tidy-slugs");
    let expected = result(&s);
    for kilobytes in (1..=9).step_by(stride(8)) {
        s.sh("find . -mindepth 1 -delete; cp -a ../pristine/. .");
        s.sh(&format!(
            "trap '' XFSZ; ulimit -f {kilobytes}; ! diablo run tidy-slugs"
        ))
        .has("File too large")
        .lacks("panicked");
        s.leaves_no_process();
        s.exits(0, "run tidy-slugs");
        assert_eq!(result(&s), expected, "{kilobytes}");
    }
}
