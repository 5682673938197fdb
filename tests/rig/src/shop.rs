//! A small Python project with one change to make, for the tests of proof.

use crate::*;
use serde_json::{Value, json};

pub const PYTEST: &str = "python3 -m pytest -q";
pub const FREE: &str = "def postage(total):\n    if total >= 50:\n        return 0\n    return 4\n";
pub const REAL: &str = "from postage import postage\n\ndef test_postage():\n    \
    assert [postage(49), postage(50), postage(80)] == [4, 0, 0]\n";
pub const HOLLOW: &str = "from postage import postage\n\ndef test_postage():\n    postage(80)\n";

pub const POSTAGE: &str = "# Postage\n\n## Acceptance criteria\n\n- [ ] AC-001: Postage is free from 50\n  \
    - check: `python3 -m pytest -q test_postage.py`\n";

/// With the sandbox on, unless `config` says otherwise.
pub fn furnish(s: &Sandbox, mut config: Value) {
    s.write(
        "money.py",
        "def cents(amount):\n    return round(amount * 100)\n",
    );
    s.write(
        "test_money.py",
        "from money import cents\n\ndef test_cents():\n    assert cents(1.5) == 150\n",
    );
    s.write(".gitignore", "__pycache__/\n.pytest_cache/\n");
    s.write(ISSUE_PATH, POSTAGE);
    s.model.plays(Step::Work, [builds(FREE, REAL)]);
    s.model.plays(Step::Final, [checklist(&["postage.py"])]);

    for (key, usual) in [
        ("verify", json!({"commands": [PYTEST]})),
        ("sandbox", json!({})),
    ] {
        config.as_object_mut().unwrap().entry(key).or_insert(usual);
    }
    s.configure(config);
}

pub fn shop(config: Value) -> Sandbox {
    let s = Sandbox::new();
    furnish(&s, config);
    s
}

pub fn builds(code: &str, test: &str) -> Reply {
    bash(format!(
        "{}; {}",
        write_command("postage.py", code),
        write_command("test_postage.py", test)
    ))
}

/// A judge that leaves this script as its counter-example.
pub fn finds(script: &str) -> Reply {
    let command = format!("cd $DIABLO_CASES && {}", write_command("case.py", script));
    bash(command).then(
        "COUNTEREXAMPLES:\n- AC-001: `PYTHONPATH=. python3 $DIABLO_CASES/case.py`\n\n\
         CRITERIA:\n- [ ] AC-001: missing: an empty cart\nVERDICT: FAIL [implementation]",
    )
}

/// The change, uncommitted.
pub fn lay(s: &Sandbox, code: &str, test: &str) {
    s.write("postage.py", code);
    s.write("test_postage.py", test);
}

/// For `tests/editors/vscode-review.cjs`.
pub fn with_review_story() -> Sandbox {
    let mut s = shop(json!({"sandbox": {"mode": "off"}, "retry": {"limit": 0}}));
    let hangs = Reply {
        delay: std::time::Duration::from_secs(600),
        ..say("Too late.")
    };
    let draft = plan(&["Postage"]).replace("AC-001, AC-002", "AC-001");
    s.model.plays(
        Step::Plan,
        [say("Bad key").status(401), hangs, writes_plan(&draft)],
    );

    let weak = REAL
        .replace("postage(50), ", "")
        .replace("[4, 0, 0]", "[4, 0]");
    s.model.plays(
        Step::Work,
        [
            bash("until test -f $RIG/go; do sleep 0.1; done"),
            builds(FREE, &weak),
            bash("echo '# In euros' >> postage.py")
                .then("COMMENT 1: (Scripted.) It says euros now."),
            builds(&format!("# Theirs\n{FREE}"), REAL),
            bash("echo Whole cents >> README.md"),
        ],
    );
    s.install_vscode();
    s
}
