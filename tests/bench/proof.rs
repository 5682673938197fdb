//! What a proof costs, against the tests themselves and against other mutation testers.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use diablo_rig::shop::*;
use serde_json::{Value, json};

use crate::{compare, milliseconds};

fn timed<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let started = Instant::now();
    let result = work();
    (milliseconds(started.elapsed()), result)
}

pub fn checks() {
    let s = shop(json!({"verify": {"mutation": {"budgetMs": 0}}}));
    // A suite's start is what shared runs save.
    s.write("conftest.py", "import time\ntime.sleep(3)\n");
    s.sh("git add -A; git commit -qm Slow");
    let tests = (0..6).map(|n| {
        format!("def test_{n}():\n    from postage import postage\n    assert postage({n}) == 4\n")
    });
    lay(&s, FREE, &tests.collect::<String>());

    let checks: String = (0..6)
        .map(|n| format!(" --check '{PYTEST} test_postage.py::test_{n}'"))
        .collect();
    let (proof, _) = timed(|| s.exits(0, &format!("prove{checks}")));
    let (plain, _) = timed(|| s.sh(&format!("{PYTEST} test_postage.py")));
    compare("ms for six checks, against one run of them", proof, plain);
}

/// Every file has a line that no test runs, so each is parsed, probed and reported.
fn with_changed_files(count: usize) -> f64 {
    let s = shop(json!({}));
    for n in 0..count {
        s.write(
            &format!("rates/r{}/rate{n}.py", n / 100),
            format!("def rate(total):\n    return total * {n}\n"),
        );
    }
    timed(|| s.exits(1, "prove")).0
}

pub fn changes() {
    compare(
        "ms to prove 6,000 changed files, against 600",
        with_changed_files(6000),
        with_changed_files(600),
    );
}

/// With the caller's environment, which the project's own tests may need.
fn sh(folder: &Path, script: &str) -> String {
    let output = Command::new("sh")
        .args(["-c", script])
        .current_dir(folder)
        .output()
        .unwrap();
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// `DIABLO_BENCH_COMMITS` names a file with a line for each commit, in four fields between tabs: the folder of
/// a clone to spare, the commit, its test command, and a peer's command that prints each survivor's `path:line`.
pub fn commits() {
    let Ok(list) = std::env::var("DIABLO_BENCH_COMMITS") else {
        return println!("DIABLO_BENCH_COMMITS names no list, so no real commit is measured.");
    };
    println!(
        "| Commit | Tests, s | Proof | Base known | Again, s | Tried | Left | Against the peer | Its survivors' lines found |"
    );
    for line in std::fs::read_to_string(list).unwrap().lines() {
        let [clone, commit, tests, peer] = line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{line} has other than four fields");
        };
        one_commit(Path::new(clone), commit, tests, peer);
    }
}

fn one_commit(folder: &Path, commit: &str, tests: &str, peer: &str) {
    let config = json!({"verify": {"commands": [tests], "mutation": {"budgetMs": 600_000}}});
    sh(folder, "git checkout -qf --detach; git clean -fdq");
    for side in [format!("{commit}^"), commit.to_owned()] {
        sh(folder, &format!("git read-tree -u --reset {side}"));
        std::fs::write(folder.join("diablo.config.json"), config.to_string()).unwrap();
        sh(
            folder,
            "git add -f diablo.config.json; git commit -q --no-verify -m Side",
        );
    }

    let diablo = std::env::var("CARGO_BIN_EXE_diablo").unwrap();
    let prove = |flags: &str| {
        timed(|| {
            sh(
                folder,
                &format!("'{diablo}' prove --json --base HEAD^ {flags}"),
            )
        })
    };
    sh(folder, tests);
    let (plain, _) = timed(|| sh(folder, tests));
    let (first, proof) = prove("--fresh");
    let (again, _) = prove("");
    sh(folder, "echo More > notes.md");
    let (with_base, _) = prove("");
    let (theirs, survivors) = timed(|| sh(folder, &format!("rm notes.md; {peer}")));

    let proof: Value = serde_json::from_str(&proof).unwrap();
    let place = |one: &Value| format!("{}:{}", one["path"].as_str().unwrap(), one["line"]);
    let ours: BTreeSet<_> = proof["survivors"]
        .as_array()
        .unwrap()
        .iter()
        .map(place)
        .collect();
    let survivors: BTreeSet<_> = survivors.lines().map(str::to_owned).collect();
    println!(
        "| {commit} | {:.1} | {:.1}× | {:.1}× | {:.2} | {} | {} | {:.2}× | {} of {} |",
        plain / 1000.0,
        first / plain,
        with_base / plain,
        again / 1000.0,
        proof["tried"],
        proof["warnings"].to_string().contains("ran out"),
        first / theirs,
        survivors.intersection(&ours).count(),
        survivors.len()
    );
}
