//! The story that each real editor is taken through, and what the editors need to start.

use serde_json::json;

use crate::{Reply, Sandbox, Step, bash, plan, say, source, tools, write_command, writes_plan};

const ISSUE: &str = "# Convert currencies

Status: ready-for-agent

Prices are kept in cents, and shown in the shopper's currency.

## Acceptance criteria

- [ ] AC-001: Unknown currency codes are rejected
  - check: `python3 -m pytest -q -k unknown`
- [ ] AC-002: Amounts round half up
- [ ] The README shows a conversion
";
const CODE: &str = r#"RATES = {"EUR": 1, "USD": 1.25}


def convert(cents, code):
    if code not in RATES:
        raise ValueError(f"unknown currency {code}")
    return int(cents * RATES[code] + 0.5)


def fee(cents):
    return cents // 100
"#;
const TESTS: &str = r#"import pytest
from money import convert


def test_unknown_code():
    with pytest.raises(ValueError):
        convert(1, "XXX")


def test_rounds_half_up():
    assert convert(2, "USD") == 3
"#;
const CHECKLIST: &str = "(Scripted.)
CAVEAT: The rates are fixed in the code.
CRITERIA:
- [x] AC-001: Rejected — evidence: `test_money.py::test_unknown_code`
- [x] AC-002: Rounds — evidence: `test_money.py::test_rounds_half_up`
- [x] AC-003: README — evidence: `README.md:3` converts 200 cents
VERDICT: PASS";

impl Sandbox {
    /// The issue `convert`, whose last criterion lacks its id. The Architect revises its plan once, and the Worker
    /// waits for `$RIG/go`, so that an editor can be closed in the middle of the run.
    pub fn with_editor_story() -> Self {
        let sandbox = Self::with("shop", "");
        sandbox.sh("rm -r .scratch/greet");
        sandbox.write(".scratch/convert.md", ISSUE);
        sandbox.write(
            ".scratch/gift-cards.md",
            "# Gift cards\n\nShoppers keep asking for them.\n",
        );
        sandbox.write(".scratch/refunds.md", "# Refunds\n\nBlocked by: convert\n\n## Acceptance criteria\n\n- [ ] AC-001: A refund uses the day's rate\n");
        sandbox.write("money.py", "RATES = {\"EUR\": 1, \"USD\": 1.25}\n");
        let verify = json!({"commands": ["python3 -m pytest -q --junitxml=report.xml"], "junit": ["report.xml"]});
        sandbox.configure(json!({"verify": verify}));

        let draft = plan(&["Convert amounts"])
            .replace("AC-002:", "AC-002, AC-003:")
            .replace("notes.txt", "money.py, test_money.py, README.md");
        let draft = |objective| writes_plan(&draft.replace("It is built.", objective));
        let first = draft("convert() takes an amount and a code.")
            .then("(Scripted.) I assume that the rates are fixed.");
        let second = draft("convert() works in whole cents.")
            .then("(Scripted.) Agreed: it works in whole cents now.");
        let files = [
            ("money.py", CODE),
            ("test_money.py", TESTS),
            ("README.md", "# Shop\n\n`convert(200, \"USD\")` is 250.\n"),
        ];
        sandbox.write(
            "../build.sh",
            files
                .map(|(path, text)| write_command(path, text))
                .join("\n"),
        );
        // An editor needs a moment to start watching a file that it has just opened.
        let second = Reply {
            command: second
                .command
                .as_ref()
                .map(|write| format!("sleep 2; {write}")),
            ..second
        };
        sandbox.model.plays(Step::Plan, [first, second]);
        sandbox.model.plays(
            Step::Work,
            [bash(
                "until [ -e $RIG/go ]; do sleep 0.1; done; sh $RIG/build.sh",
            )],
        );
        sandbox.model.plays(Step::Final, [say(CHECKLIST)]);
        sandbox
    }

    /// Puts a `code` command on PATH that is code-server, and has `editor install` give it the packaged extension.
    pub fn install_vscode(&mut self) {
        let (node, entry) = (
            tools("code-server/bin/node"),
            tools("code-server/share/code-server/out/node/entry.js"),
        );
        self.write_script(
            "../bin/code",
            &format!(
                "exec '{}' $QUICK_V8_FLAGS '{}' \"$@\"",
                node.display(),
                entry.display()
            ),
        );
        self.set(
            "PATH",
            format!("{}/bin:{}", self.folder.display(), self.env["PATH"]),
        );
        // The editor takes its environment from a login shell.
        self.write(
            "../home/.profile",
            format!("export PATH='{}'", self.env["PATH"]),
        );
        self.set("QUICK_V8_FLAGS", std::env::var("QUICK_V8_FLAGS").unwrap());
        self.set("EXTENSIONS_GALLERY", "{}");
        self.set("NODE_PATH", tools("npm/node_modules").display());
        self.set("CHROMIUM", std::env::var("DIABLO_TEST_CHROMIUM").unwrap());
        self.exits(
            0,
            &format!(
                "editor install vscode --vsix '{}'",
                source("editors/vscode/diablo.vsix").display()
            ),
        );
    }
}
