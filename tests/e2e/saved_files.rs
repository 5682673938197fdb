//! Files as people save them.

use diablo_rig::Step::*;
use diablo_rig::*;

fn as_saved(save: fn(&str) -> String) {
    let s = Sandbox::new();
    let saved = save(ISSUE);
    s.write(ISSUE_PATH, &saved);
    s.write(
        "diablo.config.json",
        save("{\n  \"workflow\": {\"tier\": \"quick\"}\n}\n"),
    );
    s.model
        .plays(Plan, [writes_plan(&save(&plan(&["One", "Two"])))]);
    s.exits(0, "run greet");
    assert_eq!(s.model.steps(), [Plan, Work, Verify, Work, Verify, Final]);
    assert_eq!(
        s.read(ISSUE_PATH),
        saved.replace("[ ]", "[x]"),
        "ticking changes only the boxes"
    );
}

cases! { as_saved:
    on_windows(|text| format!("\u{feff}{}", text.replace('\n', "\r\n")));
    with_carriage_returns_alone(|text| text.replace('\n', "\r"));
    with_trailing_spaces_and_no_last_newline(|text| text.replace('\n', "  \n").trim_end().to_owned());
}

fn is_refused(path: &str, content: &[u8], words: &str) {
    let s = Sandbox::new();
    s.write(path, content);
    s.exits(2, "run greet").has(path).has(words);
    s.exits(2, "check").has(words);
    assert!(s.model.calls().is_empty() && !s.exists(".diablo"));
    assert_eq!(std::fs::read(s.root.join(path)).unwrap(), content);
}

cases! { is_refused:
    utf_16(ISSUE_PATH, &format!("\u{feff}{ISSUE}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(), "Save the file as UTF-8");
    a_windows_code_page(ISSUE_PATH, b"# Greet\ncaf\xe9\n", ":2: this is not UTF-8");
    over_the_size_limit(ISSUE_PATH, &vec![b'x'; 2_000_000], "over the limit");
    a_duplicate_id_in_another_file(".scratch/greet/more.md", ISSUE.as_bytes(), "already used at");
    a_misspelt_key("diablo.config.json", br#"{"verfy": {}}"#, "Did you mean `verify`?");
}

#[test]
fn an_edit_saved_during_the_run_survives_and_a_link_stays_a_link() {
    let s = Sandbox::new();
    s.sh(&format!(
        "mv {ISSUE_PATH} ../real.md; ln -s $RIG/real.md {ISSUE_PATH}; chmod 600 ../real.md"
    ));
    s.model.plays(
        Work,
        [bash(
            "touch built; printf '\\n## Notes\\n\\nMine.\\n' >> $RIG/real.md",
        )],
    );
    s.exits(0, "run greet --tier quick");
    assert_eq!(
        s.read("../real.md"),
        ISSUE.replace("[ ]", "[x]") + "\n## Notes\n\nMine.\n"
    );
    s.sh(&format!("test -L {ISSUE_PATH}; ls -l ../real.md"))
        .has("-rw-------");
}
