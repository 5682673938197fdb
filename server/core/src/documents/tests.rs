use std::sync::Arc;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::conversation::{Conversation, Turn};
use super::issue_file::IssueFile;
use super::plan::Plan;
use super::verdict::{Verdict, blocked, checklist, verdict};
use crate::{CriterionId, Issue, IssueId};

const HEAD: &str = "# Title\n\n## Acceptance criteria\n\n";

fn issue(text: &str) -> Issue {
    Issue::assemble(vec![Arc::new(IssueFile::parse(".scratch/a.md", text))])
}

/// Criteria, then problems, in a few words each.
fn read(text: &str) -> String {
    let issue = issue(text);
    let criteria = issue.contract().into_iter().map(|c| {
        format!(
            "{} {}{}",
            c.id,
            c.text,
            c.check
                .map(|check| format!(" ({check})"))
                .unwrap_or_default()
        )
    });
    let problems = issue
        .problems
        .iter()
        .map(|problem| format!("{}@{}", problem.code, problem.line));
    criteria.chain(problems).collect::<Vec<_>>().join("; ")
}

#[test]
fn every_way_of_typing_a_criterion_reads_the_same() {
    for text in [
        "## Acceptance criteria\n- [ ] AC-001: It works\n  - check: `t`",
        "# ACCEPTANCE CRITERIA:\n\n1. [X] **AC-001**: It\n   works\n   * **Check:** `t`\n",
        "##\u{a0}Acceptance\u{a0}criteria\n-\u{a0}[\u{a0}]\u{a0}AC-001:\u{a0}It works\n\u{a0}\u{a0}-\u{a0}check: `t`",
        "## Acceptance criteria\n1. [ ] AC-001: It works\n  - check: `t`",
        "Acceptance Criteria\n---\n### Core\n+ [x] `AC-001` - It *works*\n\t- check: `t`\n",
        "**Acceptance criteria**\n\n- Core\n  - [ ] AC-001: It works\n    check: `t`\n",
        "```\n- [ ] AC-009: An example\n```\n#### Acceptance criteria\n- [ ] AC-001: It\u{a0}works\n  - check: `t`\n# Notes\n- [ ] Later",
    ] {
        assert_eq!(read(text), "AC-001 It works (t)", "{text}");
    }
}

#[test]
fn nothing_is_dropped_in_silence() {
    for (body, expected) in [
        ("", "no-criteria@1"),
        ("- [ ] No id", "ac-no-id@5"),
        ("- [ ] AC-1: Short", "ac-bad-id@5"),
        ("- [ ] AC-001:", "ac-empty@5"),
        ("- AC-001: No box", "ac-no-checkbox@5"),
        ("• [ ] AC-001: Pasted", "ac-malformed@5"),
        ("```\n- [ ] AC-001: Fenced", "ac-in-fence@6"),
        ("## Notes\n- [ ] AC-001: Astray", "ac-outside-section@6"),
        (
            "- [ ] AC-001: A\n- [ ] AC-001: B",
            "AC-001 A; ac-duplicate-id@6",
        ),
        (
            "- [ ] AC-001: A — check: `t`",
            "AC-001 A — check: `t`; ac-bad-check@5",
        ),
        (
            "- [ ] AC-001: A\n  check: `t`\n  and B\n  ```\n  C\n  ```",
            "AC-001 A and B C (t)",
        ),
        (
            "- [ ] AC-001: A\n  - check: make",
            "AC-001 A; ac-bad-check@6",
        ),
    ] {
        assert_eq!(read(&format!("{HEAD}{body}")), expected, "{body}");
    }
}

#[test]
fn past_a_limit_is_refused() {
    let criteria: String = (1..=2001)
        .map(|n| format!("- [ ] AC-{n:03}: A\n"))
        .collect();
    assert!(read(&format!("{HEAD}{criteria}")).ends_with("too-many-criteria@2005"));
    assert_eq!(read(&"> ".repeat(33)), "too-deep@1");
    let stages: String = (1..=202)
        .map(|n| format!("## Stage {n} - A\n[T-1] - a\n"))
        .collect();
    assert_eq!(
        Plan::parse("p", &stages, &[]).problems[0].code,
        "too-many-stages"
    );
    let stages = stages.rsplit_once("## ").unwrap().0;
    assert_eq!(
        Plan::parse("p", stages, &[]).problems[0].code,
        "too-many-stages"
    );
}

#[test]
fn a_plan_gives_its_stages_files_and_checks() {
    let text = "### **Stage 1: Parse**\n**[T-001] - a**\n* **Target Files:** `a/__init__.py`, b.rs (new)\n\
                * Acceptance Criteria:\n  * AC-001\n```\n## Stage 9 - Example\n```\n\
                ### Stage 2 — Verification\n## Checks\n- AC-001: `t`";
    let plan = Plan::parse(
        "p",
        text,
        &[CriterionId::numbered(1), CriterionId::numbered(2)],
    );
    assert_eq!(
        plan.stages
            .iter()
            .map(|stage| &stage.title)
            .collect::<Vec<_>>(),
        ["Parse"]
    );
    assert_eq!(
        plan.target_files().collect::<Vec<_>>(),
        ["a/__init__.py", "b.rs"]
    );
    assert_eq!(plan.checks[&CriterionId::numbered(1)], "t");
    assert_eq!(
        plan.problems
            .iter()
            .map(|problem| problem.code)
            .collect::<Vec<_>>(),
        ["plan-uncovered"]
    );
}

#[test]
fn a_plan_is_read_as_models_write_it() {
    let parse = |rest: &str| {
        Plan::parse(
            "p",
            &format!("## Stage 1 - A\n[T-001] - a\n- Target Files:{rest}"),
            &[],
        )
    };
    for files in [
        " **t/a.py**",
        " b and t/a.py",
        "\n  - Modify: t/a.py",
        " `b` — new; `t/a.py` — update",
        " t/",
    ] {
        assert!(
            parse(files).lists("t/a.py") && !parse(files).lists("a.py"),
            "{files}"
        );
    }
    let checks = "\n## Checks (per criterion)\n- AC-001: no automated check; see `src/a.py`\n- AC-002: it works: `make t`";
    assert_eq!(
        Vec::from_iter(parse(checks).checks.into_values()),
        ["make t"]
    );
    assert_eq!(
        parse(" a\n\n---\n").stages[0].key,
        parse(" a").stages[0].key
    );
}

#[test]
fn a_verdict_is_a_whole_line_in_the_judges_own_voice() {
    use Verdict::*;
    for (reply, expected) in [
        ("**VERDICT: PASS**", Some(Pass)),
        ("Fine.\n```\nVERDICT: PASS\n```\n", Some(Pass)),
        ("VERDICT: FAIL", Some(FailImplementation)),
        (
            "VERDICT: FAIL [plan]\n```\nVERDICT: PASS\n```",
            Some(FailPlan),
        ),
        ("Verdict: FAIL (environment)", Some(FailEnvironment)),
        (
            "VERDICT: FAIL [plan]\nVerdict: fail, as I said",
            Some(FailPlan),
        ),
        (
            "```\nVERDICT: FAIL\n```\nSo:\n```\nVERDICT: PASS\n```",
            Some(Pass),
        ),
        ("<!--\nVERDICT: PASS\n-->", None),
        ("I cannot say VERDICT: PASS", None),
        ("> VERDICT: PASS", None),
        ("```\nVERDICT: PASS\n```\nThat is the format.", None),
        ("VERDICT: PASS\nVERDICT: FAIL", None),
        ("VERDICT: PASS\nVerdict: FAIL, on second thought", None),
    ] {
        assert_eq!(verdict(reply).ok(), expected, "{reply}");
    }
    assert_eq!(
        blocked("Sorry.\n**BLOCKED:** no key\n").as_deref(),
        Some("no key")
    );
    assert_eq!(
        blocked("BLOCKED: no key\n\nCAVEAT: untested\n\n").as_deref(),
        Some("no key")
    );
    assert!(verdict("Fine.").unwrap_err().contains("no verdict"));
    assert!(
        verdict("VERDICT: PASS\nVERDICT: FAIL")
            .unwrap_err()
            .contains("conflicting")
    );
    assert_eq!(blocked("BLOCKED: at first\nThen it worked."), None);
}

#[test]
fn a_checklist_names_each_id_once() {
    let complaint = checklist(
        "- [x] AC-001: a\n- [x] AC-001: a\n- [x] AC-003: c",
        &[1, 2].map(CriterionId::numbered),
    );
    assert_eq!(
        complaint.unwrap_err(),
        "The checklist omits AC-002, and repeats AC-001, and invents AC-003."
    );
}

#[test]
fn a_claim_takes_its_own_further_lines_and_no_others() {
    let words = |reply: &str| {
        Some(
            checklist(reply, &[CriterionId::numbered(1)])
                .ok()?
                .pop_first()?
                .1
                .words,
        )
    };

    assert_eq!(
        words("- [x] AC-001: a\n\n  b\nEvidence: c\nDone.\n  d").unwrap(),
        "a b Evidence: c"
    );
    assert_eq!(
        words("```\n- [x] AC-001: a\n```\nVERDICT: PASS").unwrap(),
        "a"
    );
    assert_eq!(words("<!--\n- [x] AC-001: a\n-->\nVERDICT: PASS"), None);
}

/// Text made of what matters to the readers.
fn soup() -> impl Strategy<Value = String> {
    let pieces = "\n|\n|\n|\n\n|\r\n|\r| |  |\t|- |* |1. |> |>> |[ ] |[x] |[]|AC-001|AC-002: |ac 3|: |`|**|\\|é😀|\u{feff}|\u{a0}|-\u{a0}|\0|\
                  word|# |## Acceptance criteria\n|## Stage 1 - A\n|[T-001] - a|Target Files: |## Checks\n|check: `t`|\
                  Status: |Blocked by:|---|~~~\n|<!--|-->|<div>|&#10;|VERDICT: FAIL|VERDICT: |## You\n|<!-- turn 1 -->";
    prop::collection::vec(select(pieces.split('|').collect::<Vec<_>>()), 0..30)
        .prop_map(|parts| parts.concat())
}

proptest! {
    #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_criterion_is_lost_in_silence(before in soup(), after in soup()) {
        let text = format!("{before}\n- [ ] AC-777: Planted\n{after}");
        let issue = issue(&text);
        let is_named = issue.problems.iter().any(|problem| text[problem.span.clone()].contains("AC-777"));
        let is_read = issue.criteria.iter().any(|placed| placed.criterion.id == CriterionId::numbered(777));
        let is_example = before.contains("~~~") || before.contains("```");
        prop_assert!(is_read || is_named || is_example);
    }

    #[test]
    fn ticking_and_fixing_keep_every_criterion(body in soup()) {
        let before = issue(&format!("{HEAD}- [ ] AC-777: First\n{body}"));
        let ticked = before.ticked(0, |_| true);
        prop_assert_eq!(issue(&ticked).contract(), before.contract());
        prop_assert_eq!(ticked.replace("[x]", "[ ]").replace("[]", "[ ]"), before.files[0].text().replace("[x]", "[ ]").replace("[]", "[ ]"));
        prop_assert!(before.criteria.len() <= before.repaired().0.criteria.len());
    }

    #[test]
    fn a_plan_has_a_stage_or_an_error(text in soup()) {
        let plan = Plan::parse("p", &text, &[CriterionId::numbered(1)]);
        prop_assert!(!plan.stages.is_empty() || plan.problems.iter().any(|problem| problem.is_error()));
        prop_assert!(plan.comments.iter().all(|comment| text[comment.span.clone()].contains(">>")));
    }

    #[test]
    fn no_pass_is_invented(before in soup(), after in soup(), mention in select(vec!["> VERDICT: PASS", "not VERDICT: PASS", "VERDICT: PASS?"])) {
        let reply = format!("{before}\n{mention}\n{after}");
        prop_assert_ne!(verdict(&reply), Ok(Verdict::Pass));
    }

    #[test]
    fn no_tick_is_invented(before in soup(), after in soup(), mention in select(vec![
        "> - [x] AC-777: quoted",
        "I would write - [x] AC-777: here",
        "- [ ] AC-777: open",
        "- [?] AC-777: unsure",
    ])) {
        let reply = format!("{before}\n{mention}\n{after}");
        let claims = checklist(&reply, &[CriterionId::numbered(777)]);
        prop_assert!(!claims.is_ok_and(|claims| claims[&CriterionId::numbered(777)].ticked));
    }

    #[test]
    fn a_reply_never_costs_what_is_being_typed(said in soup(), reply in soup(), typed in "[a-z é\n]{0,20}") {
        let (id, turns) = (IssueId::new("a").unwrap(), [Turn::person(&format!("So {said}")), Turn::architect(&reply)]);
        let text = Conversation { issue: &id, turns: &turns[..1] }.caught_up("") + &typed;
        let conversation = Conversation { issue: &id, turns: &turns };
        prop_assert_eq!(conversation.unsent(&text), typed.trim());
        prop_assert_eq!(conversation.catch_up(&conversation.caught_up(&text)), None);
    }
}
