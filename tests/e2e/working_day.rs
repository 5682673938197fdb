//! Starting where the person is, seeing the result, and knowing what needs them.

use diablo_rig::Step::*;
use diablo_rig::*;
use serde_json::json;

use diablo_rig::shop::*;

const WISH: &str = "do 'Fix the postage on large orders' --name postage";

#[test]
fn a_wish_starts_and_lands_on_the_current_branch() {
    let s = shop(json!({"integration": {"targetBranch": "main"}}));
    s.sh("git switch -qc mine; touch mine; git add mine; git commit -qm Mine; touch unsaved.py");

    s.exits(0, WISH).has("unsaved.py");
    s.exits(0, "merge post");

    assert!(s.exists("postage.py"));
    s.sh("git ls-tree --name-only main").lacks("postage.py");
    s.sh("git log --format=%s").has("fix").lacks("feat");
}

fn here(meanwhile: &str, code: i32, expected: &str) {
    let s = shop(json!({"sandbox": {"mode": "off"}}));
    s.sh("echo '# Staged' >> money.py; git add money.py; echo LIMIT = 50 > limits.py");
    let work = format!("from limits import LIMIT\n{}", FREE.replace("50", "LIMIT"));
    s.model.plays(
        Work,
        [bash(format!(
            "{}; cd $DIABLO_ROOT; {meanwhile}",
            builds(&work, REAL).command.unwrap()
        ))],
    );
    let committed_and_staged = || s.sh("git rev-parse HEAD; git diff --cached");
    let before = committed_and_staged();

    s.exits(code, &format!("{WISH} --here"))
        .lacks("Merged into");

    s.read("postage.py").has(expected);
    assert_eq!(committed_and_staged(), before);
    s.sh("git show diablo/postage:postage.py").has("LIMIT");
}

cases! { here:
    arrives_as_edits_beside_the_persons("echo more >> README.md", 0, "LIMIT");
    never_overwrites_the_persons("echo '# Mine' > postage.py", 1, "# Mine");
}

#[test]
fn a_browser_shows_a_criterion_before_and_after() {
    let s = Sandbox::new();
    let browser = format!(
        "'{}' --headless --no-sandbox --disable-gpu --no-proxy-server --disable-background-networking \
         --host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir=\"$(mktemp -d)\" --window-size=300,200",
        std::env::var("DIABLO_TEST_CHROMIUM").unwrap()
    );
    s.write("page.html", "<body style='background: white'>Shop</body>\n");
    s.write("look.sh", format!("{browser} --screenshot=\"$DIABLO_EVIDENCE/page.png\" --dump-dom page.html | tee \"$DIABLO_EVIDENCE/dom.txt\" | grep -q Hello\n"));
    s.write(ISSUE_PATH, format!("{ISSUE}  - check: `sh look.sh`\n"));
    s.configure(json!({"sandbox": {}, "verify": {"mutation": {"budgetMs": 0}}}));
    s.model.plays(
        Work,
        [bash(write_command(
            "page.html",
            "<body style='background: gold'>Hello</body>\n",
        ))],
    );

    s.exits(0, "run greet --direct")
        .has("before: ")
        .has("after: ");

    let mut artifacts = s.json("status greet")["criteria"][1]["artifacts"].take();
    let is_a_picture = |one: &serde_json::Value| one["path"].as_str().unwrap().ends_with(".png");
    artifacts.as_array_mut().unwrap().retain(is_a_picture);
    let picture =
        |at: usize| std::fs::read(s.root.join(artifacts[at]["path"].as_str().unwrap())).unwrap();
    assert_eq!([&artifacts[0]["at"], &artifacts[1]["at"]], ["base", "head"]);
    assert!(picture(0).starts_with(b"\x89PNG") && picture(0) != picture(1));
    s.model
        .last_prompt(Final)
        .has("page.png")
        .has("<artifact>\n<html><head></head><body style=\"background: gold\">");
    s.exits(0, "report greet").has("page.png");

    let mut client = LspClient::start(
        &s,
        json!({"textDocument": {"hover": {"contentFormat": ["markdown"]}}}),
    );
    client.open(ISSUE_PATH, &s.read(ISSUE_PATH));
    client
        .at("hover", ISSUE_PATH, 5, 0)
        .to_string()
        .has("| Before | After |")
        .has("base/page.png>) | [dom.txt]");
}

#[test]
fn the_work_can_be_tried_with_its_port() {
    let s = shop(json!({}));
    s.exits(2, "try greet -- true").has("no branch");
    s.exits(0, "run greet --direct");
    s.exits(
        7,
        "try greet -- sh -c 'test $DIABLO_PORT && cat postage.py; exit 7'",
    )
    .has("def postage");
}

#[test]
fn the_list_puts_what_needs_the_person_first_and_is_tidied_afterwards() {
    let s = Sandbox::new();
    for name in ["doubtful", "halted"] {
        s.write(
            &format!(".scratch/{name}.md"),
            ISSUE
                .replace("# ", &format!("# {name} "))
                .replace(&format!("## {name} "), "## "),
        );
    }
    s.model.decides(Work, |call| {
        match call.find("# (doubtful|halted)").as_deref() {
            Some("halted") => say("BLOCKED: which word?"),
            Some(_) => bash("touch one").then("CAVEAT: It ignores case now."),
            None => bash("touch two"),
        }
    });

    let ran = s.exits(1, "run --all --direct");
    for list in [&ran[ran.rfind("halted").unwrap()..], &s.exits(0, "status")] {
        let places = ["halted", "ignores case", "greet"].map(|words| list.find(words).expect(list));
        assert!(places.is_sorted(), "{list}");
    }

    s.exits(0, "merge greet");
    s.exits(0, "clean --merged").has("greet").lacks("doubtful");
    assert!(!s.exists(".worktrees/greet"));
    s.exits(0, "clean doubtful --force");
    s.read(".scratch/doubtful.md").lacks("[x]");
}

#[test]
fn a_backlog_stops_at_its_ceiling() {
    let s = Sandbox::new();
    s.write(".scratch/second.md", ISSUE);
    s.exits(1, "run --all --direct --jobs 1 --max-cost 0.0001");
    assert_eq!(s.model.steps(), [Work]);
}
