//! In every state that the log can reach, the editor says what is true and offers a way on.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use diablo_rig::Step::*;
use diablo_rig::*;
use serde_json::{Value, json};

const CONVERSATION: &str = ".diablo/greet/conversation.md";

const YES: [&str; 3] = ["Merge anyway", "Update and verify", "Discard"];

fn editor(s: &Sandbox) -> LspClient {
    let mut client = LspClient::start(s, json!({"window": {"showMessage": {}}}));
    client.open(ISSUE_PATH, &s.read(ISSUE_PATH));
    client
}

/// Splitmix64, shared with the scripted model. At 0 everything goes well.
#[derive(Clone)]
struct Dice(Arc<AtomicU64>);

impl Dice {
    fn roll(&self, sides: usize) -> usize {
        let Ok(seed) = self
            .0
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |seed| {
                (seed != 0).then(|| seed.wrapping_add(0x9e37_79b9_7f4a_7c15))
            })
        else {
            return 0;
        };
        ((seed ^ (seed >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 33) as usize % sides
    }
}

/// Takes the action, and returns what the editor was told once all is quiet again.
fn take(s: &Sandbox, mut action: Value) -> String {
    let mut client = editor(s);
    let before = s.sh("cat .diablo/greet/events.jsonl 2>/dev/null | wc -l");
    if ["diablo.answer", "diablo.requestChanges", "diablo.send"]
        .contains(&action["command"].as_str().unwrap())
    {
        action["arguments"][0]["note"] = json!("Go on");
    }
    client.request("workspace/executeCommand", action.clone());

    let mut told = String::new();
    wait_until(&format!("an effect of {action}"), || {
        client.request("diablo/issues", json!({}));
        let messages = client
            .heard
            .iter()
            .filter(|heard| heard["method"].to_string().contains("showMessage"));
        told = messages.map(Value::to_string).collect();
        // A question comes before anything is done, and gets a yes.
        if let Some(button) = YES
            .into_iter()
            .find(|button| told.contains(&format!("\"{button}\"")))
        {
            assert_eq!(
                s.sh("cat .diablo/greet/events.jsonl 2>/dev/null | wc -l"),
                before,
                "{told}"
            );
            client.answers(button, button);
            return false;
        }
        let has_moved = s.sh("cat .diablo/greet/events.jsonl 2>/dev/null | wc -l") != before;
        (has_moved || !told.is_empty())
            && s.processes().iter().all(|(_, line)| line.ends_with("lsp"))
    });
    client.process.kill().unwrap();
    client.process.wait().unwrap();
    told
}

fn offered(s: &Sandbox) -> Vec<Value> {
    let (mut client, view) = (editor(s), s.json("status greet"));
    let actions = client
        .at("codeAction", ISSUE_PATH, 0, 0)
        .as_array()
        .unwrap()
        .clone();
    let has = |title: &str| actions.iter().any(|action| action["title"] == title);

    assert!(
        client
            .at("codeLens", ISSUE_PATH, 0, 0)
            .as_array()
            .unwrap()
            .iter()
            .filter(|lens| lens["range"]["start"]["line"] == 0)
            .count()
            <= 4
    );
    client.at("hover", ISSUE_PATH, 0, 0)["contents"]["value"]
        .as_str()
        .unwrap()
        .has(view["headline"].as_str().unwrap());
    let has_work = !view["tier"].is_null() && !view["branch"].is_null() && view["merged"] == false;
    assert_eq!(has("Discard work"), has_work, "{view}");
    assert_eq!(
        has("Open the config"),
        s.read("diablo.config.json").contains("gaet")
    );
    assert_eq!(has("Approve stage"), view["waiting"] == "stage", "{view}");
    assert!(
        !has("Approve plan") || s.exists(".worktrees/greet/.plans/greet-plan.md"),
        "{view}"
    );
    assert!(
        !has("Merge") || s.states().iter().all(|state| state == "attested"),
        "{view}"
    );
    if view["waiting"].is_null() && (view["status"] == "open" || view["status"] == "planned") {
        assert!(
            ["quick", "standard", "strict"]
                .iter()
                .all(|tier| has(&format!("Run with tier {tier}")))
        );
    }
    client.process.kill().unwrap();
    client.process.wait().unwrap();
    actions
}

/// The first action leads from an idea to its issue.
fn through_an_intake(s: &Sandbox) {
    s.write(ISSUE_PATH, "# Greet\n");
    s.model.plays(
        Interview,
        [bash(write_command(".plans/greet-prd.md", "# PRD"))],
    );
    s.model.plays(
        Decompose,
        [bash(write_command(".plans/issues/written.md", ISSUE))],
    );
    for title in ["Start intake", "Approve PRD"] {
        let mut client = editor(s);
        let first = client.at("codeAction", ISSUE_PATH, 0, 0)[0].take();
        client.process.kill().unwrap();
        client.process.wait().unwrap();
        assert_eq!(first["title"], title);
        take(s, first);
        wait_until("the Architect", || {
            s.json("status greet")["waiting"] == "prd"
                || s.exists(".scratch/greet/issues/written.md")
        });
    }
    s.sh(&format!("mv .scratch/greet/issues/written.md {ISSUE_PATH}"));
}

fn walks(seed: u64) {
    let (s, dice) = (Sandbox::new(), Dice(Arc::new(AtomicU64::new(seed))));
    s.configure(
        json!({"gate": "approval", "retry": {"limit": 0}, "verify": {"commands": ["true"]}}),
    );
    let refused = say("Bad key").status(401);
    for (step, replies) in [
        (Plan, vec![writes_plan(&plan(&["Greet"])), refused.clone()]),
        (
            Work,
            vec![
                bash("echo hello >> greet-1.txt"),
                bash("echo hello >> greet-1.txt"),
                say("BLOCKED: which word?"),
            ],
        ),
        (
            Verify,
            vec![
                say("VERDICT: PASS"),
                say("VERDICT: PASS"),
                say("VERDICT: FAIL [plan]"),
                say("VERDICT: FAIL"),
            ],
        ),
        (
            Final,
            vec![
                checklist(&["README.md", "README.md"]),
                checklist(&["README.md", "ghost.rs"]),
                refused,
            ],
        ),
    ] {
        let dice = dice.clone();
        s.model
            .decides(step, move |_| replies[dice.roll(replies.len())].clone());
    }

    if seed.is_multiple_of(3) {
        through_an_intake(&s);
    }

    for turn in 0..8 {
        match dice.roll(10) {
            1 => s.write(ISSUE_PATH, s.read(ISSUE_PATH).replace("says", "now says")),
            2 => drop(s.sh(&format!(
                "echo {turn} > greet-1.txt; git add greet-1.txt; git commit -qm Theirs"
            ))),
            3 => {
                let config = s.read("diablo.config.json");
                s.write("diablo.config.json", config.replace("gate", "gaet"));
                offered(&s);
                s.write("diablo.config.json", config);
            }
            4 => drop(s.diablo("comment greet README.md:1 Shorter", "")),
            _ => {}
        }
        let mut actions = offered(&s);
        actions.retain(|action| {
            ![
                "Clean up",
                "Run all ready issues",
                "Merge",
                "Prove my changes",
                "Prove and judge my changes",
                "Do a small change",
            ]
            .contains(&action["title"].as_str().unwrap())
        });
        let action = actions.swap_remove(dice.roll(actions.len().min(5)));
        take(&s, action).lacks("`diablo ");
    }

    // From wherever that led, the first action leads on to a merge.
    dice.0.store(0, Ordering::Relaxed);
    let mut path = Vec::new();
    while s.json("status greet")["merged"] != true {
        let first = offered(&s).swap_remove(0);
        if first["title"] == "Resolve conflicts" {
            s.model.plays(Work, [bash("echo both > greet-1.txt")]);
        }
        path.push(format!("{}: {}", first["title"], take(&s, first.clone())));
        assert!(path.len() < 14, "{path:#?}");
    }

    take(&s, offered(&s).swap_remove(0));
    assert!(!s.exists(".worktrees/greet") || s.states().contains(&"stale".into()));
}

cases! { walks:
    seed_1(1);
    seed_2(2);
    seed_3(3);
    #[ignore] seed_4(4);
    #[ignore] seed_5(5);
    #[ignore] seed_6(6);
}

#[test]
fn old_words_in_the_conversation_are_not_sent_from_elsewhere() {
    let s = Sandbox::new();
    s.model.plays(
        Work,
        [
            say("BLOCKED: which word?"),
            say("BLOCKED: still?"),
            bash("touch hello"),
        ],
    );
    s.exits(1, "run greet --direct");
    let mut client = editor(&s);
    client.act(ISSUE_PATH, 0, "Answer and resume");
    client.open(
        CONVERSATION,
        &format!("{}Hullo", s.read(CONVERSATION).has("which word?")),
    );

    client.act(ISSUE_PATH, 0, "Resume run");
    client.answers("Hullo", "Leave it and go on");
    client.hears("window/showMessage", "still?");
    s.model.last_prompt(Work).lacks("Hullo");
    client.act(CONVERSATION, 0, "Answer and resume");

    client.hears("window/showMessage", "Done");
    s.model.last_prompt(Work).has("Hullo");
}

#[test]
fn a_refusal_has_its_way_on_as_a_button() {
    let s = Sandbox::new();
    s.configure(json!({"verify": {"commands": ["true"]}}));
    let mut client = editor(&s);

    client.act(ISSUE_PATH, 0, "Run with tier strict");

    client
        .hears("window/showMessageRequest", "approved.")
        .has(r#""title":"Plan with the Architect""#)
        .has("tier strict”");
}

#[test]
fn a_gates_diff_is_answered_and_commented_on_in_place() {
    let s = Sandbox::new();
    s.configure(json!({"gate": "approval"}));
    s.exits(3, "run greet");
    let (mut client, diff) = (editor(&s), ".diablo/greet/changes.diff");
    client.act(ISSUE_PATH, 0, "Show diff");
    client.hears("window/showMessage", "changes.diff");
    client.open(diff, &s.read(diff));

    client.action(diff, 0, "Approve stage");
    client.act(diff, 6, "Comment on this line");
    client.open(CONVERSATION, &format!("{}Louder", s.read(CONVERSATION)));
    client.act(CONVERSATION, 0, "Send as comment on greet-1.txt:1");

    client.open(".worktrees/greet/greet-1.txt", "hello\n");
    client.hears("textDocument/publishDiagnostics", "Your comment: Louder");
}

#[test]
fn an_intake_with_no_file_is_listed_until_it_is_left() {
    let s = Sandbox::new();
    s.model.plays(Interview, [say("Wave at whom?")]);
    s.exits(3, "intake wave --say Waving");

    s.exits(0, "status").has("wave");
    s.exits(0, "intake wave --discard");
    s.exits(0, "status").lacks("wave");
}

#[test]
fn a_wish_that_cannot_run_keeps_its_issue_and_offers_the_way_on() {
    let mut s = Sandbox::new();
    s.set("DIABLO_PI_BIN", "/nowhere/pi");
    let (mut client, wish) = (editor(&s), ".diablo/.do.md");
    client.act(ISSUE_PATH, 0, "Do a small change");
    client.hears("window/showMessage", wish);

    client.open(wish, &s.read(wish));
    client.act(wish, 0, "Run directly");
    client.hears("window/showMessage", "empty");
    s.write(wish, s.read(wish) + "Wave back");
    client.act(ISSUE_PATH, 0, "Do a small change");
    client.open(wish, s.read(wish).has("Wave back"));
    client.act(wish, 0, "Run directly");

    client.hears("window/showMessageRequest", "Check the setup");
    s.read(".scratch/wave-back/issue.md")
        .has("AC-001: Wave back");
    s.read(wish).lacks("Wave back");
}

/// The title line and the first action, after `lead_there`.
fn says_and_offers(lead_there: fn(&Sandbox), title: &str, action: &str) {
    let s = Sandbox::new();
    lead_there(&s);

    editor(&s).hears("textDocument/publishDiagnostics", title);
    assert_eq!(
        editor(&s).at("codeAction", ISSUE_PATH, 0, 0)[0]["title"],
        action
    );
}

fn reword(s: &Sandbox) {
    s.write(ISSUE_PATH, s.read(ISSUE_PATH).replace("says", "now says"));
}

fn a_criterion_changes_during_a_direct_run(s: &Sandbox) {
    let path = s.root.join(ISSUE_PATH);
    s.model.plays(
        Work,
        [bash(format!(
            "touch a; sed -i.old 's/says/now says/' '{}'",
            path.display()
        ))],
    );
    s.exits(1, "run greet --direct");
}

fn the_architect_only_asks(s: &Sandbox) {
    s.model.plays(Plan, [say("Which word?")]);
    s.diablo("plan greet", "");
}

fn a_verify_gets_no_verdict(s: &Sandbox) {
    s.exits(0, "run greet");
    reword(s);
    s.model.plays(Final, [say("Bad key").status(401)]);
    s.exits(1, "verify greet");
}

fn the_judge_gives_only_a_list(s: &Sandbox) {
    s.configure(json!({"retry": {"limit": 0}}));
    let list =
        "CRITERIA:\n- [x] AC-001: `README.md`\n- [ ] AC-002: missing: it is gone\nVERDICT: FAIL";
    s.model.plays(Final, [say(list)]);
    s.exits(1, "run greet");
}

fn a_plan_is_approved_over_a_question(s: &Sandbox) {
    s.model.plays(Work, [say("BLOCKED: which word?")]);
    s.exits(1, "run greet --tier quick");
    reword(s);
    s.exits(0, "plan greet --approve");
}

fn the_target_is_mended(s: &Sandbox) {
    s.configure(json!({"retry": {"limit": 0}, "verify": {"commands": ["test -f mended"]}}));
    s.exits(1, "run greet");
    s.sh("touch mended; git add mended; git commit -qm Mend");
}

fn the_merge_is_reverted(s: &Sandbox) {
    s.sh("diablo run greet; diablo merge greet; git commit -qam Ticks; git rm -q greet-1.txt; git commit -qm Revert");
}

fn a_verify_fails_beside_a_conflict(s: &Sandbox) {
    s.exits(0, "run greet");
    s.sh("echo theirs > greet-1.txt; git add greet-1.txt; git commit -qm Theirs");
    s.model.plays(Final, [say("Bad key").status(401)]);
    s.exits(1, "verify greet");
}

cases! { says_and_offers:
    a_reverted_merge(the_merge_is_reverted, "then reverted", "Clean up");
    a_conflict_after_a_failed_verify(a_verify_fails_beside_a_conflict, "conflicts with", "Resolve conflicts");
    a_proof_that_was_outrun(a_criterion_changes_during_a_direct_run, "out of date", "Verify again");
    a_question_with_no_plan(the_architect_only_asks, "waits for your answer", "Send to Architect");
    a_failed_verify(a_verify_gets_no_verdict, "Bad key", "Verify again");
    a_bare_checklist(the_judge_gives_only_a_list, "failed: AC-002 is not proven", "Resume run");
    an_outlived_question(a_plan_is_approved_over_a_question, "which word?", "Answer and resume");
    a_mended_target(the_target_is_mended, "Halted", "Update from target");
    a_broken_config(|s| s.write("diablo.config.json", "{"), "Nothing can run", "Open the config");
    a_strict_config(|s| s.configure(json!({"workflow": {"tier": "strict"}})), "not verified", "Run with tier strict");
}

#[test]
fn a_merged_issue_that_gains_a_criterion_leads_to_a_new_one() {
    let s = Sandbox::new();
    s.sh("diablo run greet; diablo merge greet");
    s.write(
        ISSUE_PATH,
        s.read(ISSUE_PATH) + "- [ ] AC-003: It waves\n  - check: `test -f wave`\n",
    );
    let mut client = editor(&s);
    client.hears("textDocument/publishDiagnostics", "needs a new issue");

    client.act(ISSUE_PATH, 0, "Start a follow-up issue");

    let criteria = s.json("status greet-follow-up")["criteria"].take();
    assert_eq!(
        (criteria.as_array().unwrap().len(), &criteria[0]["check"]),
        (1, &json!("test -f wave"))
    );
}

#[test]
fn a_refusals_button_does_not_depend_on_the_words_that_it_quotes() {
    let s = Sandbox::new();
    s.configure(json!({"integration": {"targetBranch": "git is not installed"}}));
    let mut client = editor(&s);

    client.act(ISSUE_PATH, 0, "Run directly");

    client
        .hears("window/showMessageRequest", "cannot be a git branch")
        .has(r#""title":"Open the config""#);
}

#[test]
fn a_merge_that_fails_is_told_once_and_in_the_editors_words() {
    let s = Sandbox::new();
    s.exits(0, "run greet");
    s.write("greet-1.txt", "mine");

    let mut client = editor(&s);
    client.act(ISSUE_PATH, 0, "Merge");

    let is_message = |heard: &Value| heard["method"].to_string().contains("showMessage");
    let first = client.next(is_message).to_string();
    first.has("would be overwritten").lacks("diablo merge");
    client.request("diablo/issues", json!({}));
    assert!(!client.heard.iter().any(is_message), "{:#?}", client.heard);
}
