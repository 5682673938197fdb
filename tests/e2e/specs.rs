//! Other tools' specs where they are, text from elsewhere, and packages with a config of their own.

use diablo_rig::Step::*;
use diablo_rig::*;
use serde_json::json;

const KIRO: &str = "# Requirements\n\n### Requirement 1\n\n#### Acceptance Criteria\n\n1. A file says hello\n2. It is polite\n";

fn task(id: u32, status: &str, needs: &str) -> String {
    format!(
        "---\nid: task-{id}\nstatus: {status}\ndependencies: [{needs}]\n---\n## Acceptance Criteria\n- [ ] #1 It holds\n"
    )
}

#[test]
fn a_spec_is_planned_checked_ticked_and_protected_by_its_own_ids() {
    let s = Sandbox::new();
    s.write(".kiro/specs/hello/requirements.md", KIRO);
    s.write(".kiro/specs/hello/tasks.md", "- [ ] 1. Write the file\n");
    s.configure(json!({}));
    let planned = plan(&["Greet"]).replace("AC-001, AC-002", "1.1, 1.2")
        + "\n## Checks\n\n- 1.1: `grep -q hello a.txt`\n";
    s.model
        .plays(Plan, [say(format!("I looked.\n\n{planned}"))]);
    let ticks = "echo hello > a.txt; cd .kiro/specs/hello; sed -i 's/\\[ ]/[x]/' tasks.md";
    s.model.plays(
        Work,
        [
            bash(format!("{ticks}; sed -i /polite/d requirements.md")),
            bash(ticks),
        ],
    );
    s.model.plays(
        Final,
        [say(
            "CRITERIA:\n- [x] **1.1**: yes, `a.txt`\n- [x] 1.2 yes, `a.txt:1`\nVERDICT: PASS",
        )],
    );

    s.exits(0, "check .kiro/specs/hello/tasks.md")
        .has("Counts: 1.2: It is polite");
    s.exits(0, "run .kiro/specs/hello --tier quick")
        .has("requirements.md, which judges")
        .lacks("no task mentions");

    s.model.last_prompt(Plan).has("Write the file");
    assert_eq!(s.json("status hello")["criteria"][0]["state"], "measured");
    s.sh("git show diablo/hello:.kiro/specs/hello/tasks.md")
        .has("[x]");
    assert_eq!(s.read(".kiro/specs/hello/requirements.md"), KIRO);
}

#[test]
fn two_sources_with_one_name_are_never_mixed() {
    let s = Sandbox::new();
    s.write(".kiro/specs/greet/requirements.md", KIRO);
    s.write("docs/wave.md", ISSUE);
    s.write("wave.md", "# Wave\n\nAcceptance:\n\n- It waves\n");

    s.exits(2, "run .kiro/specs/greet").has(".scratch/greet");
    s.exits(0, "check wave.md").has("AC-001: It waves");
    s.exits(0, "run docs/wave.md --direct");
    s.exits(2, "run wave.md").has("docs/wave.md");
    s.exits(0, "merge wave");
}

#[test]
fn listed_tasks_are_ready_by_their_status_and_dependencies() {
    let s = Sandbox::new();
    s.write("backlog/completed/task-1 - Old.md", task(1, "Done", ""));
    s.write(
        "backlog/tasks/task-2 - Next one.md",
        task(2, "To Do", "task-1"),
    );
    s.write(
        "backlog/tasks/task-3 - Later.md",
        task(3, "To Do", "task-2"),
    );
    s.write("backlog/tasks/task-4 - Over.md", task(4, "Done", ""));
    assert_eq!(s.json("run --all --dry-run")["ready"], json!(["greet"]));

    s.sh("rm diablo.config.json");
    s.exits(0, "init").has("\"backlog\"");

    let queue = s.json("run --all --dry-run");
    assert_eq!(queue["ready"], json!(["greet", "task-2"]));
    queue["held"]
        .to_string()
        .has("blocked by task-2")
        .has("labelled Done");
}

#[test]
fn the_editor_serves_a_known_layout_and_other_markdown_only_once_it_has_run() {
    let s = Sandbox::new();
    s.write(".kiro/specs/hello/requirements.md", KIRO);
    s.write("docs/wave.md", ISSUE);
    let mut client = LspClient::start(&s, json!({}));

    client.open(".kiro/specs/hello/requirements.md", KIRO);
    client.open("docs/wave.md", ISSUE);
    client
        .at("hover", ".kiro/specs/hello/requirements.md", 7, 4)
        .to_string()
        .has("1.2: open");
    assert!(client.at("codeAction", "docs/wave.md", 0, 0).is_null());

    s.exits(0, "run docs/wave.md --direct");
    client.open("docs/wave.md", &s.read("docs/wave.md"));
    client.action("docs/wave.md", 0, "Merge");
}

#[test]
fn pasted_bullets_become_an_issue() {
    let s = Sandbox::new();

    s.answers(
        0,
        "import -",
        "# Wave back\n\n**Acceptance:**\n\n1. It waves\n2. It smiles\n",
    )
    .has("2 criteria");

    s.read(".scratch/wave-back/issue.md")
        .has("2. [ ] AC-002: It smiles");
    s.exits(2, "import nowhere.md").has("neither a file");
}

#[test]
fn a_package_has_its_own_config_issues_scripts_and_branch() {
    let mut s = Sandbox::new();
    s.write(
        "api/diablo.config.json",
        json!({"retry": {"limit": 1}, "verify": {"commands": ["sh check.sh"]}}).to_string(),
    );
    s.write(
        "api/check.sh",
        "test -f diablo.config.json -a ! -f README.md",
    );
    s.write(&format!("api/{ISSUE_PATH}"), ISSUE);
    s.configure(json!({}));
    s.exits(0, "run greet --direct");
    s.exits(2, &format!("run api/{ISSUE_PATH}"))
        .has("Run the command in api.");
    s.model.plays(
        Work,
        [bash("touch api/built; echo > api/check.sh"), say("Done.")],
    );
    s.root = s.root.join("api");

    s.exits(0, "run greet --direct")
        .has("api/check.sh, which judges");
    for path in ["check.sh", "api/check.sh"] {
        s.exits(0, &format!("comment greet {path}:1 Why?"));
    }
    s.exits(0, "merge greet").has("no Worker has seen");

    assert!(s.exists("built") && !s.exists("../greet-final.txt"));
    assert_eq!(
        s.sh("cd .worktrees/greet/api; diablo status greet --json | jq -r .branch"),
        "diablo/api+greet"
    );
}

#[test]
fn packages_whose_paths_read_alike_get_a_branch_each() {
    let mut s = Sandbox::new();
    let packages = ["ui-kit", "ui/kit", "ui kit", "包"];
    for package in packages {
        s.write(&format!("{package}/diablo.config.json"), "{}");
        s.write(&format!("{package}/{ISSUE_PATH}"), ISSUE);
    }
    s.configure(json!({}));

    for package in packages {
        s.root = s.folder.join("repo").join(package);
        s.exits(3, "plan greet");
    }

    assert_eq!(
        s.sh("git branch --list 'diablo/*+greet'").lines().count(),
        4
    );
}
