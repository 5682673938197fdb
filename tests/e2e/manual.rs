//! The help, the docs and the schema agree, and the binary carries the whole of each plugin.

use std::collections::BTreeSet;

use diablo_rig::*;
use regex::Regex;
use serde_json::{Value, json};

fn read(path: &str) -> String {
    std::fs::read_to_string(source(path)).unwrap()
}

fn all(pattern: &str, text: &str) -> BTreeSet<String> {
    Regex::new(pattern)
        .unwrap()
        .captures_iter(text)
        .map(|found| found[1].to_owned())
        .collect()
}

#[test]
fn each_command_is_documented_with_exactly_its_flags() {
    let (s, manual) = (Sandbox::new(), read("docs/commands.md"));
    let commands = all(r"(?m)^  ([a-z]+) ", &s.exits(0, "--help"));
    assert!(commands.len() > 20);
    for command in commands.iter().filter(|command| *command != "help") {
        let row = Regex::new(&format!(r"(?m)^\| `({command}(?: [a-z]+)?)[ `].*\|(.*)\|$")).unwrap();
        let row = row
            .captures(&manual)
            .unwrap_or_else(|| panic!("{command} is not documented"));
        let mut flags = all(
            r"(?m)^ {6}(--[a-z-]+)",
            &s.exits(0, &format!("{} -h", &row[1])),
        );
        flags.retain(|flag| !["--help", "--no-sandbox"].contains(&&**flag));
        assert_eq!(all("(--[a-z-]+)", &row[2]), flags, "{command}");
    }
}

#[test]
fn the_schema_is_current_and_each_key_is_documented() {
    let (s, manual) = (Sandbox::new(), read("docs/config.md"));
    assert_eq!(
        s.exits(0, "schema"),
        read("docs/config.schema.json"),
        "write `diablo schema` to that file"
    );
    let schema: Value = serde_json::from_str(&read("docs/config.schema.json")).unwrap();
    for (key, value) in schema["properties"].as_object().unwrap() {
        let name = all("#/definitions/([A-Za-z]+)", &value.to_string())
            .pop_first()
            .filter(|_| key != "agents");
        match schema["definitions"][name.unwrap_or_default()]["properties"].as_object() {
            Some(inner) => inner
                .keys()
                .for_each(|inner| _ = manual.has(&format!("`{key}.{inner}`"))),
            None => _ = manual.has(&format!("`{key}`")),
        }
    }
}

#[test]
fn the_examples_pass_check_and_the_links_lead_somewhere() {
    let s = Sandbox::new();
    let pages = s.sh(&format!(
        "cd '{}'; ls README.md docs/*.md docs/*/*.md",
        source("").display()
    ));
    for page in pages.lines() {
        let text = read(page);
        for (pattern, path) in [
            (r"(?s)```json\n(.*?)```", "diablo.config.json"),
            (r"(?s)```md\n(# .*?)```", ISSUE_PATH),
        ] {
            for example in all(pattern, &text) {
                s.write(path, example.replace("money-type", "none"));
                s.exits(0, "check");
            }
        }
        for link in all(r#"(?:\]\(|src="|srcset=")([^)":]+)[)"]"#, &text) {
            let (path, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let file = if path.is_empty() {
                source(page)
            } else {
                source(page).with_file_name(path)
            };
            assert!(file.exists(), "{page} links to {link}");
            assert!(
                anchor.is_empty() || anchors(&file).contains(anchor),
                "{page} links to {link}"
            );
        }
    }
}

fn anchors(page: &std::path::Path) -> BTreeSet<String> {
    let headings = all(r"(?m)^#+ (.+)", &std::fs::read_to_string(page).unwrap());
    let slug = |heading: &String| {
        heading
            .to_lowercase()
            .replace([',', '\'', '`'], "")
            .replace(' ', "-")
    };
    headings.iter().map(slug).collect()
}

#[test]
fn each_lsp_command_is_documented() {
    let s = Sandbox::new();
    let mut client = LspClient::start(&s, json!({}));
    let pattern = r"(diablo\.[a-z][A-Za-z]+)";
    assert_eq!(
        all(pattern, &client.offered.take().to_string()),
        all(pattern, &read("docs/protocol.md"))
    );
}

#[test]
fn the_binary_alone_builds_the_extension_and_installs_the_whole_plugin() {
    let mut s = Sandbox::new();
    s.exits(0, "editor install nvim");
    s.sh(&format!(
        "diff -r -x .luarc.json '{}' ~/.local/share/nvim/site/pack/diablo/start/diablo",
        source("editors/nvim").display()
    ));

    // The test has no network, so its `npm ci` lends the packages that tests/run installed.
    let (npm, extension) = (tools("programs/bin/npm"), source("editors/vscode"));
    s.write_script(
        "../bin/npm",
        &format!(
            "[ $1 = ci ] && exec ln -s '{}/node_modules' .; exec '{}' \"$@\"",
            extension.display(),
            npm.display()
        ),
    );
    s.write_script(
        "../bin/code",
        "python3 -m zipfile -l \"$2\" > $RIG/installed",
    );
    s.set(
        "PATH",
        format!("{}/bin:{}", s.folder.display(), s.env["PATH"]),
    );
    s.exits(0, "editor install vscode");
    let names = |listing: &str| all(r"(extension/\S+)", listing);
    assert_eq!(
        names(&s.read("../installed")),
        names(&s.sh(&format!(
            "python3 -m zipfile -l '{}/diablo.vsix'",
            extension.display()
        )))
    );
}
