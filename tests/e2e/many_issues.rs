//! `run --all`.

use diablo_rig::Step::*;
use diablo_rig::*;
use serde_json::json;

fn add(s: &Sandbox, name: &str, label: &str) {
    s.write(
        &format!(".scratch/{name}.md"),
        ISSUE.replace("\n\n##", &format!("\n\n{label}\n\n##")),
    );
}

#[test]
fn twenty_issues_at_eight_jobs_are_all_merged() {
    let s = Sandbox::new();
    (2..=20).for_each(|n| add(&s, &format!("issue-{n}"), ""));
    s.configure(json!({"verify": {"commands": ["true"]}, "integration": {"autoMerge": true}}));
    s.exits(0, "run --all --jobs 8 --tier quick")
        .has("20 of 20 done")
        .lacks(".lock");
    assert_eq!(
        s.sh("git rev-list --count --merges main; git fsck --no-dangling"),
        "20"
    );
    assert_eq!(s.model.calls().len(), 80);
}

#[test]
fn labels_and_blockers_hold_issues_and_a_halt_stops_no_other() {
    let s = Sandbox::new();
    add(&s, "after", "Blocked by: greet");
    add(&s, "stuck", "Status: ready-for-agent");
    add(&s, "never", "Blocked by: stuck");
    add(&s, "vague", "Status: needs-info");
    s.configure(json!({"integration": {"autoMerge": true}}));
    s.model.decides(Verify, |call| {
        say(if call.text.contains("stuck.md") {
            "VERDICT: FAIL [plan]"
        } else {
            "VERDICT: PASS"
        })
    });
    s.exits(1, "run --all --tier quick")
        .has("2 of 3 done")
        .has("blocked by stuck")
        .has("labelled needs-info");
    s.sh("git cat-file -e diablo/after:greet-1.txt");

    add(&s, "stuck", "Blocked by: never");
    s.exits(2, "run --all").has("cycle");
    add(&s, "stuck", "Blocked by: gret");
    s.exits(2, "run --all").has("Did you mean `greet`?");
}
