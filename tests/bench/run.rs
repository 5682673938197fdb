//! What a run costs beyond its models: dead time, memory, prompt bytes and calls.

use std::time::{Duration, Instant};

use diablo_rig::*;
use serde_json::json;

use crate::{compare, milliseconds, peak_megabytes, quantile};

fn three_stages() -> Sandbox {
    let s = Sandbox::with_real_pi();
    s.model
        .plays(Step::Plan, [writes_plan(&plan(&["One", "Two", "Three"]))]);
    s
}

pub fn measure() {
    dead_time();
    for tier in ["quick", "standard", "strict"] {
        let s = three_stages();
        // A command's parent is its keeper, whose parent is the conductor.
        s.write(
            ISSUE_PATH,
            format!("{ISSUE}  - check: `sh $RIG/peak.sh $PPID`\n"),
        );
        s.write(
            "../peak.sh",
            "cp /proc/$(cut -d' ' -f4 /proc/$1/stat)/status $RIG/peak; cp /proc/$1/smaps_rollup $RIG/keeper",
        );
        s.configure(json!({"verify": {"commands": ["true"]}}));
        if tier == "strict" {
            s.answers(0, "plan greet", "approve\n");
        }
        s.answers(0, &format!("run greet --tier {tier}"), "y\ny\ny\ny\n");
        let (calls, peak) = (s.model.calls().len(), peak_megabytes(&s.read("../peak")));
        println!("{tier}: {calls} agent steps for three stages, peak {peak:.1} MB");
        if tier == "standard" {
            println!("A keeper: {}", s.sh("grep Private_Dirty ../keeper"));
            prompt_bytes(&s);
        }
    }
}

fn dead_time() {
    let s = three_stages();
    let cold_start = |_| {
        let started = Instant::now();
        s.sh("pi --mode json --no-session '# You are the Verifier'");
        milliseconds(s.model.calls().pop().unwrap().started - started)
    };
    let cold = quantile((0..5).map(cold_start).collect(), 0.5);
    s.model.thinks_for(Duration::from_secs(2));
    s.exits(0, "run greet");
    let gaps: Vec<_> = s.model.calls()[5..]
        .windows(2)
        .map(|pair| milliseconds(pair[1].started - pair[0].ended.unwrap()))
        .collect();
    compare(
        "Mean ms between steps, against a cold Pi start",
        gaps.iter().sum::<f64>() / gaps.len() as f64,
        cold,
    );
}

/// For each role's last prompt: its size, and how much of its start an earlier prompt had too.
fn prompt_bytes(s: &Sandbox) {
    let steps = s
        .events("step-start")
        .into_iter()
        .filter(|step| step["role"].is_string());
    let prompts: Vec<_> = steps
        .map(|step| {
            (
                step["kind"].clone(),
                s.read(&format!(
                    ".diablo/greet/steps/{:03}/prompt.md",
                    step["step"].as_u64().unwrap()
                )),
            )
        })
        .collect();
    for kind in ["plan", "design", "work", "verify", "final"] {
        let at = prompts
            .iter()
            .rposition(|(known, _)| known == kind)
            .unwrap();
        let common = |(_, earlier): &(_, String)| {
            earlier
                .bytes()
                .zip(prompts[at].1.bytes())
                .take_while(|(a, b)| a == b)
                .count()
        };
        println!(
            "| {kind} | {} | {} |",
            prompts[at].1.len(),
            prompts[..at].iter().map(common).max().unwrap_or(0)
        );
    }
}
