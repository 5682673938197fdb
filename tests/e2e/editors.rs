//! The three real editors, each set up by `editor install`.

use diablo_rig::Step::*;
use diablo_rig::*;
use serde_json::json;

/// `work` has one call for the prompt, and one for each message that the Worker was sent.
fn ends_done(s: &Sandbox, work: &[Step]) {
    assert_eq!(s.json("status convert")["status"], "done");
    assert_eq!(
        s.model.steps(),
        [&[Plan, Plan, Design], work, &[Verify, Final]].concat(),
        "closing the editor cost nothing"
    );
    s.model.last_prompt(Plan).has("Use whole cents.");

    let survivors = s.json("status convert")["survivors"].take();
    assert_eq!(survivors[0]["original"], "return cents // 100");
}

#[test]
fn neovim() {
    let s = Sandbox::with_editor_story();
    s.exits(0, "editor install nvim");
    for part in ["before", "after"] {
        let script = source("tests/editors/neovim.lua");
        s.sh(&format!(
            "nvim --headless --cmd 'let g:part=\"{part}\"' .scratch/convert.md -c 'luafile {}'",
            script.display()
        ))
        .has("passed");
    }
    ends_done(&s, &[Work, Work]);
}

#[test]
fn neovim_takes_the_plugin_from_a_subfolder_as_the_manual_says() {
    let s = Sandbox::new();
    s.sh(&format!(
        "git init -q ../source; cd ../source; mkdir editors; cp -R '{}' editors; git add .; git commit -qm .",
        source("editors/nvim").display()
    ));
    let manual = std::fs::read_to_string(source("docs/editors.md")).unwrap();
    let lines = manual
        .split("```")
        .find(|block| block.starts_with("lua\nvim.pack"))
        .unwrap();
    s.write(
        "../home/.config/nvim/init.lua",
        lines[3..].replace(
            "DIABLO_SOURCE",
            &format!("file://{}/source", s.folder.display()),
        ),
    );
    let attached =
        "lua print('clients:', vim.wait(60000, function() return #vim.lsp.get_clients() > 0 end))";
    s.sh(&format!(
        "nvim --headless --cmd 'lua vim.fn.confirm = function() return 1 end' {ISSUE_PATH} -c \"{attached}\" -c q"
    ))
    .has("clients: true");
}

#[test]
fn vs_code() {
    let mut s = Sandbox::with_editor_story();
    s.install_vscode();
    s.sh(&format!(
        "node '{}'",
        source("tests/editors/vscode.cjs").display()
    ));
    ends_done(&s, &[Work]);
}

#[test]
#[ignore]
fn vs_code_through_troubles_and_a_review() {
    let s = shop::with_review_story();
    s.sh(&format!(
        "node '{}'",
        source("tests/editors/vscode-review.cjs").display()
    ));

    s.model.calls_of(Work)[1].text.has("Free from 50");
    s.sh("git show main:postage.py")
        .has("# Theirs")
        .has(">= 50");
}

/// Opens the menu of code actions until it has this one, and takes it.
fn helix_action(terminal: &Terminal, title: &str) {
    let first = [
        "Run with tier standard",
        "Approve plan",
        "Approve stage",
        " Merge ",
        " Run directly  ",
    ];
    let rows_down = wait_for(title, || {
        // Asked twice, a late answer would replace the menu and lose the place in it.
        terminal.press(&["Escape", "Space", "a"]);
        wait_for("the menu", || {
            let screen = terminal.screen();
            let row = |text: &str| screen.lines().position(|line| line.contains(text));
            let top = first.into_iter().find_map(row)?;
            Some(row(title).and_then(|at| at.checked_sub(top)))
        })
    });
    terminal.press(&vec!["Down"; rows_down]).press(&["Enter"]);
}

#[test]
fn helix_does_a_small_change() {
    let s = Sandbox::new();
    s.model.plays(Final, [checklist(&["README.md"])]);
    s.exits(0, "editor install helix");
    let terminal = Terminal::open(&s, 140, 40, &format!("hx {ISSUE_PATH}"));

    helix_action(terminal.shows("AC-001"), "Do a small change");
    terminal
        .shows("what should hold")
        .press(&["g", "e", "o", "Count cents", "Escape"]);
    helix_action(&terminal, " Run directly  ");

    terminal
        .shows("AC-001: Count cents")
        .shows("Done: 1 judged by a model");
    assert_eq!(s.model.steps(), [Work, Final]);
}

#[test]
fn helix_shows_survivors_on_the_diff() {
    let s = Sandbox::new();
    let code = "def cents(x):\n    return x * 100\ndef fee():\n    return 15\n";
    let check = "python3 -Sc 'import shop; assert shop.cents(2) == 200'";
    s.write(ISSUE_PATH, format!("{ISSUE}  - check: `{check}`\n"));
    s.model.plays(Work, [bash(write_command("shop.py", code))]);
    s.exits(0, "run greet");
    s.exits(0, "editor install helix");
    let terminal = Terminal::open(&s, 140, 40, &format!("hx {ISSUE_PATH}"));

    helix_action(terminal.shows("wrong version of shop.py:4"), "Show diff");

    terminal
        .shows("+def fee")
        .enter("/return 15")
        .shows("No test runs this line");
}

#[test]
fn helix() {
    let s = Sandbox::new();
    s.configure(json!({"verify": {"commands": ["true"]}}));
    s.model.plays(
        Plan,
        [
            writes_plan(&plan(&["Greet"])).then("I assume English."),
            say("French it is."),
        ],
    );
    s.exits(0, "editor install helix");
    assert_eq!(
        s.read("../home/.config/helix/languages.toml"),
        std::fs::read_to_string(source("editors/helix/languages.toml")).unwrap()
    );
    let terminal = Terminal::open(&s, 140, 40, &format!("hx {ISSUE_PATH}"));
    let act = |title| helix_action(&terminal, title);
    terminal.shows("AC-001");
    act("Plan with the Architect");
    terminal
        .shows("I assume English.")
        .press(&["g", "e", "o", "Use French.", "Escape"]);
    act("Send to Architect");
    terminal.shows("French it is.");
    act("Approve plan");
    act("Run with tier strict");
    for gate in ["Stage 1 - Greet waits", "Final verification waits"] {
        terminal.shows(gate);
        act("Approve stage");
    }
    terminal
        .shows("Done: 2 judged by a model")
        .press(&["g", "a", "5", "G", "Space", "k"])
        .shows("AC-001: attested");
    s.model.last_prompt(Plan).has("Use French.");
}

#[test]
fn installing_into_helix_keeps_the_users_settings_and_can_be_repeated() {
    let (s, path) = (Sandbox::new(), "../home/.config/helix/languages.toml");
    let own = "# Mine\n[[language]]\nname = \"markdown\"\nlanguage-servers = [\"harper\"] # spelling\n\n[language-server.harper]\ncommand = \"harper-ls\"\n";
    s.write(path, own);
    s.exits(0, "editor install helix");
    let merged = s.read(path);
    merged
        .has("# Mine")
        .has("[\"harper\", \"diablo\"] # spelling")
        .has("harper-ls");
    s.sh("hx --health markdown; hx --health json")
        .has(s.binary.to_str().unwrap())
        .lacks("rror");
    s.exits(0, "editor install helix").has("already");
    assert_eq!(s.read(path), merged);
    s.write(path, "[[language");
    s.exits(2, "editor install helix").has("line 1");
}
