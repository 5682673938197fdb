//! The commands that the manual shows print what it says, on the sample shop with a scripted model.

use diablo_rig::Step::*;
use diablo_rig::shop::*;
use diablo_rig::*;
use regex::{Captures, Regex};
use serde_json::json;

/// Without what differs from run to run: commits' ids, times, ports and the sample's place.
fn steady(s: &Sandbox, text: &str) -> String {
    let text = text.replace(&s.root.display().to_string(), "~/shop");
    let changing = Regex::new(r"\b[0-9a-f]{7,8}\b|\b[0-9.]+s\b|PORT=\d+").unwrap();
    changing.replace_all(&text, "*").trim_end().into()
}

fn fits(s: &Sandbox, shown: &str, real: &str) -> bool {
    let lines = steady(s, shown);
    let lines = lines.lines().map(|line| match line {
        "…" => r"(?:.*\n)*".into(),
        line => regex::escape(line.trim_end()) + r" *\n",
    });
    let pattern = Regex::new(&format!(r"\A{}\s*\z", lines.collect::<String>())).unwrap();
    pattern.is_match(&(steady(s, real) + "\n"))
}

/// The block with each command's real output, wherever the one shown does not fit.
fn as_it_runs(s: &Sandbox, block: &str) -> String {
    let block = format!("\n{}", block.trim_end());
    let runs = block.split("\n$ ").skip(1).map(|run| {
        let (command, shown) = run.split_once('\n').unwrap_or((run, ""));
        let real = s.sh(&format!("({command}) 2>&1 || true"));
        // A slow step prints a line of progress now and then.
        let progress = Regex::new(r"(?m)^  \S.*  [0-9.]+s( ·.*)?\n").unwrap();
        let real = progress
            .replace_all(&real, "")
            .replace(&s.root.display().to_string(), "~/shop");
        let output = if fits(s, shown, &real) { shown } else { &real };
        format!("$ {command}\n{output}").trim_end().to_owned() + "\n"
    });
    runs.collect()
}

fn prints_what_it_shows(page: &str, prepare: fn(&Sandbox)) {
    let s = Sandbox::with("shop", "");
    furnish(&s, json!({}));
    s.sh("git rm -rq .scratch diablo.config.json; git commit -qm Plain");
    prepare(&s);

    let text = std::fs::read_to_string(source(page)).unwrap();
    let blocks =
        Regex::new(r"(?s)<!-- file: (\S+) -->\n```\w+\n(.*?)```|```console\n(.*?\n)```\n").unwrap();
    let real = blocks.replace_all(&text, |block: &Captures| match block.get(3) {
        Some(commands) => format!("```console\n{}```\n", as_it_runs(&s, commands.as_str())),
        None => {
            s.write(&block[1], &block[2]);
            block[0].to_owned()
        }
    });

    assert!(text.contains("```console"));
    if std::env::var_os("DIABLO_TEST_REWRITE").is_some() {
        std::fs::write(source(page), &*real).unwrap();
    } else {
        assert!(real == text, "{page} should read:\n{real}");
    }
}

fn judges(s: &Sandbox) {
    let script =
        "from postage import postage\nassert postage(0) == 0, f'an empty cart pays {postage(0)}'\n";
    s.model.plays(Final, [finds(script)]);
}

fn builds_a_wish(s: &Sandbox) {
    let checks = format!("Done.\n\nCHECKS:\n- AC-001: `{PYTEST} test_postage.py`");
    s.model.plays(Work, [builds(FREE, REAL).then(checks)]);
}

fn builds_a_feature(s: &Sandbox) {
    s.exits(0, "init");
    let draft =
        plan(&["Free postage"]).replace("notes.txt", "postage.py, test_postage.py, README.md");
    let draft = draft
        .replace("It is built.", "postage() gives 0 from 50.")
        .replace("They hold", "A test, and a line in the README");
    s.model
        .plays(Plan, [writes_plan(&draft).then("One stage it is.")]);
    s.model.plays(
        Work,
        [bash(
            builds(FREE, REAL).command.unwrap() + "; echo Postage is free from 50. >> README.md",
        )],
    );
    s.model
        .plays(Final, [checklist(&["postage.py", "README.md:2"])]);
}

fn has_the_issue(s: &Sandbox) {
    s.exits(0, "init");
    s.write(".scratch/postage.md", POSTAGE);
    s.sh("git add -A; git commit -qm Issue");
}

fn has_a_backlog(s: &Sandbox) {
    for (name, wish) in [
        ("refunds", "Old orders can be refunded"),
        ("search", "Search finds accented names"),
    ] {
        s.write(
            &format!(".scratch/{name}.md"),
            format!("# {name}\n\n## Acceptance criteria\n\n- [ ] AC-001: {wish}\n"),
        );
    }
    has_the_issue(s);
    s.model.decides(Work, |call| {
        match call.find("# (refunds|search)").as_deref() {
            Some("refunds") => say("BLOCKED: How old may an order be?"),
            Some(_) => {
                bash("echo Search >> README.md").then("CAVEAT: Search now ignores case too.")
            }
            None => builds(FREE, REAL),
        }
    });
    s.model.plays(Final, [checklist(&["README.md"])]);
}

fn has_done_the_issue(s: &Sandbox) {
    has_the_issue(s);
    s.exits(0, "run postage --direct");
    s.model.plays(
        Work,
        [bash("perl -pi -e 's/4/4  # euros/' postage.py").then("COMMENT 1: It says euros.")],
    );
}

cases! { prints_what_it_shows:
    the_readme("README.md", |s| s.write("postage.py", FREE));
    how_proof_works("docs/how-proof-works.md", judges);
    prove_a_change("docs/guides/prove-a-change.md", judges);
    hook_your_agent("docs/guides/hook-your-agent.md", |_| {});
    a_small_fix("docs/guides/small-fix.md", builds_a_wish);
    a_planned_feature("docs/guides/planned-feature.md", builds_a_feature);
    a_backlog("docs/guides/backlog.md", has_a_backlog);
    review_and_merge("docs/guides/review-and-merge.md", has_done_the_issue);
    ci("docs/guides/ci.md", |s| lay(s, FREE, HOLLOW));
    specs("docs/guides/specs.md", |s| {
        s.model.plays(Final, [say("CRITERIA:\n- [x] US1-1: evidence: `postage.py`\nVERDICT: PASS")]);
    });
}
