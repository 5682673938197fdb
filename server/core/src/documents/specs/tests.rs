use std::sync::Arc;

use crate::documents::issue::Issue;
use crate::documents::issue_file::IssueFile;

/// Each is read the same with Windows's line ends and a byte-order mark.
fn read(path: &str, text: &str) -> Issue {
    let issue = |text: &str| Issue::assemble(vec![Arc::new(IssueFile::parse(path, text))]);
    assert_eq!(
        issue(text).contract(),
        issue(&format!("\u{feff}{}", text.replace('\n', "\r\n"))).contract()
    );
    issue(text)
}

fn lines(issue: &Issue) -> Vec<String> {
    let line = |placed: &crate::documents::issue::Placed| {
        let check = placed
            .criterion
            .check
            .as_ref()
            .map(|check| format!(" [{check}]"));
        format!(
            "{} {} {}{}",
            placed.line,
            placed.criterion.id,
            placed.criterion.text,
            check.unwrap_or_default()
        )
    };
    issue.criteria.iter().map(line).collect()
}

#[test]
fn spec_kit_in_english_and_translated() {
    let issue = read(
        "specs/001-tea/spec.md",
        "# Feature Specification: Brew tea\n\n### User Story 1 - Boil (Priority: P1)\n\n**Acceptance Scenarios**:\n\n\
         1. **Given** water, **Then** it boils\n   - check: `make boil`\n\n### 用户故事 2 - 倒茶 (优先级: P2)\n\n1. 茶已倒好\n\n\
         ### User Story 3 - Serve (Priority: P3)\n\n### Edge Cases\n\n- No cups\n\n## Requirements\n\n\
         - **FR-001**: It is hot [NEEDS CLARIFICATION: how hot?]\n  - **FR-001a**: Not scalding\n- **SC-001**: Sales rise\n",
    );

    assert_eq!(
        lines(&issue),
        [
            "7 US1-1 Given water, Then it boils [make boil]",
            "12 US2-1 茶已倒好",
            "22 FR-001 It is hot [NEEDS CLARIFICATION: how hot?]",
            "23 FR-001a Not scalding"
        ]
    );
    assert_eq!(
        issue
            .problems
            .iter()
            .map(|problem| problem.line)
            .collect::<Vec<_>>(),
        [14, 22]
    );
    assert_eq!(
        (issue.title(), &issue.files[0].context[..]),
        (Some("Brew tea"), &["SC-001".to_owned()][..])
    );
}

#[test]
fn kiro_numbers_criteria_by_requirement() {
    let issue = read(
        ".kiro/specs/brew-tea/requirements.md",
        "# Requirements\n\n### Requirement 1\n\n#### Acceptance Criteria\n\n1. It boils\n   - at sea level\n2. It pours\n\n\
         ### 要件 2\n\n#### 受け入れ基準\n\n2.1 It is green\n2.2 It is warm\n",
    );

    assert_eq!(
        lines(&issue),
        [
            "7 1.1 It boils at sea level",
            "9 1.2 It pours",
            "15 2.1 It is green",
            "16 2.2 It is warm"
        ]
    );
    assert_eq!(issue.title(), Some("brew tea"));
}

#[test]
fn openspec_keeps_repeated_bare_and_removed_ones() {
    let long = "A name that runs on for much more than fits";
    let issue = read(
        "openspec/changes/archive/add-tea/specs/tea/spec.md",
        &format!(
            "## ADDED Requirements\n### Requirement: Boil\n#### Scenario: {long}\n- **THEN** hot\n- check: `true`\n#### Scenario: {long}\n\
             ### Requirement: Pour\nIt SHALL pour.\n## REMOVED Requirements\n### Requirement: Coffee\n"
        ),
    );

    assert_eq!(
        crate::CriterionId::list(issue.criteria.iter().map(|placed| placed.criterion.id)),
        "a-name-that-runs-on-for-much-mor, a-name-that-runs-on-for-much-m-2, pour, removed-coffee"
    );
    assert_eq!(
        (
            issue.criteria[0].criterion.check.as_deref(),
            issue.holding_label()
        ),
        (Some("true"), Some("archived"))
    );
}

#[test]
fn backlog_is_ticked_in_place_and_has_dependencies() {
    let text = "---\nid: TASK-3\ntitle: 'Brew: tea'\nstatus: Done\ndependencies:\n  - TASK-1\n  - task-2.1\n---\n\n## Acceptance Criteria\n\
                <!-- AC:BEGIN -->\n- [ ] #2 It boils\n<!-- AC:END -->\n\n## Definition of Done\n- [ ] #1 Documented\n\n## Plan\n- [ ] Buy tea\n";
    let issue = read("backlog/tasks/task-3 - Brew.md", text);

    assert_eq!(lines(&issue), ["12 AC-002 It boils", "16 DOD-1 Documented"]);
    assert_eq!(issue.ticked(0, |_| true), text.replace("[ ] #", "[x] #"));
    assert_eq!(
        issue
            .blockers()
            .iter()
            .map(|(name, ..)| name)
            .collect::<Vec<_>>(),
        ["task-1", "task-2.1"]
    );
    assert_eq!(
        (issue.title(), issue.holding_label()),
        (Some("Brew: tea"), Some("Done"))
    );
}

#[test]
fn plain_markdown_elsewhere_needs_no_ids() {
    assert_eq!(
        lines(&read(
            "docs/tea.md",
            "# Tea\n\n**Acceptance:**\n\n1. It boils\n"
        )),
        ["5 AC-001 It boils"]
    );
}

fn warnings(issue: &Issue) -> Vec<&str> {
    issue
        .problems
        .iter()
        .map(|problem| problem.message.as_str())
        .collect()
}

#[test]
fn spec_kit_drops_no_requirement_and_lends_no_check() {
    let issue = read(
        "specs/001-a/spec.md",
        "# Feature Specification: A\n\n**Status**: Draft\n\n## Requirements\n\n- Status: completed orders go\n\
         - `FR-001`: It MUST save\n- check: `saves`\n- **[FR-002]** It MUST log\n- It MUST audit\n\n\
         ## Outcomes\n\n- SC-001: Faster\n  - check: `fast`\n",
    );

    assert_eq!(
        lines(&issue),
        ["8 FR-001 It MUST save [saves]", "10 FR-002 It MUST log"]
    );
    assert_eq!(issue.files[0].context, ["line 11, It MUST audit", "SC-001"]);
    assert_eq!(
        warnings(&issue),
        ["this check is under no criterion, so it is not run."]
    );
    assert!(issue.files[0].status.is_none());
}

#[test]
fn kiro_lists_what_it_passes_over_and_takes_no_notes() {
    let issue = read(
        ".kiro/specs/a/requirements.md",
        "# A\n\n### Requirement 1\n\n#### Acceptance Criteria\n\n1. It SHALL save\n\n#### Notes\n\n- Later\n\n\
         ### Speed\n\n- It SHALL be fast\n",
    );

    assert_eq!(lines(&issue), ["7 1.1 It SHALL save"]);
    assert_eq!(issue.files[0].context, ["line 15, It SHALL be fast"]);
}

#[test]
fn an_openspec_requirement_with_a_check_counts() {
    let issue = read(
        "openspec/changes/a/specs/a/spec.md",
        "## ADDED Requirements\n\n### Requirement: Save\n\n- check: `saves`\n\n#### Scenario: Empty\n\n- It works\n",
    );

    assert_eq!(
        lines(&issue),
        ["3 save Save: [saves]", "7 empty Save, Empty: It works"]
    );
}

#[test]
fn backlog_keeps_its_numbers_and_its_marks() {
    let issue = read(
        "backlog/tasks/shop-3 - A.md",
        "---\ndependencies: ['2']\n---\n\nKeep `<!-- AC:BEGIN -->` and `<!-- AC:END -->`.\n\n## Acceptance Criteria\n\
         <!-- AC:BEGIN -->\n- [ ] #1 One\n  - [ ] A step\n- [ ] #2 Two\n<!-- AC:END -->\n",
    );

    assert_eq!(lines(&issue), ["9 AC-001 One [ ] A step", "11 AC-002 Two"]);
    assert_eq!(issue.files[0].blocked_by[0].value, "shop-2");
}

#[test]
fn bullets_that_are_labelled_as_something_else_are_no_criteria() {
    let entries = |label| {
        let text = format!("# A\n\n**Acceptance criteria**\n- One\n\n{label}\n- Two\n");
        read(".scratch/a.md", &text).files[0].entries.len()
    };

    assert_eq!(
        ["**Out of scope**", "Notes:", "**Frontend**"].map(entries),
        [1, 1, 2]
    );
}

#[test]
fn criteria_go_on_after_an_aside() {
    for (rest, count) in [
        ("**Notes**\n- A remark\n\n**Backend**\n- Two", 2),
        ("Note:\n\nSome prose.\n\n- [ ] Two", 2),
        ("**Notes**\n- A remark\n\n**Links**\n- [A page](a.md)", 1),
        ("**Notes**\n- A remark\n\n## Tasks\n- [ ] A task", 1),
    ] {
        let text = format!("# A\n\n**Acceptance criteria**\n- [ ] One\n\n{rest}\n");
        assert_eq!(
            read(".scratch/a.md", &text).files[0].entries.len(),
            count,
            "{rest}"
        );
    }

    let kiro = "### Requirement 1\n#### Acceptance Criteria\n- One\n##### Notes\n- A remark\n##### Errors\n- Two\n";
    assert_eq!(
        read(".kiro/specs/a/requirements.md", kiro).files[0]
            .entries
            .len(),
        2
    );
}
