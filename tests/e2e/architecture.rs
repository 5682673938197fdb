//! The shape that docs/architecture.md promises.

use std::collections::BTreeMap;
use std::path::Path;

use diablo_rig::*;
use regex::Regex;

/// A module may import only those that stand after it.
const CORE: &[&str] = &[
    "prompts",
    "history",
    "proof",
    "wrong_versions",
    "config",
    "documents",
    "secrets",
    "definitions",
    "globs",
    "shell",
    "id",
    "text",
    "error",
];
const CONDUCTOR: &[&str] = &[
    "commands",
    "driver",
    "measure",
    "workspace",
    "runner",
    "guards",
    "agents",
    "views",
    "remote",
    "context",
    "store",
    "git",
    "process",
];

/// The text of a module with all of its files.
fn text_of(path: &Path) -> String {
    match std::fs::read_dir(path) {
        Ok(entries) => entries
            .map(|entry| text_of(&entry.unwrap().path()))
            .collect(),
        Err(_) => std::fs::read_to_string(path).unwrap_or_default(),
    }
}

fn imports_go_one_way(folder: &str, order: &[&str]) {
    let (root, word) = (source(folder).join("src"), Regex::new(r"\w+").unwrap());
    let lib = text_of(&root.join("lib.rs"));
    let modules = Regex::new(r"(?m)^(?:pub )?mod (\w+);").unwrap();
    for found in modules.captures_iter(&lib) {
        assert!(
            order.contains(&&found[1]),
            "{} has no place in the order",
            &found[1]
        );
    }

    // `crate::Name` counts as an import of the module that the name is from.
    let mut homes: BTreeMap<_, _> = order.iter().map(|name| (*name, *name)).collect();
    for found in Regex::new(r"use (\w+)::(?:[a-z_]+::)*([^;]+);")
        .unwrap()
        .captures_iter(&lib)
    {
        let (home, names) = (
            found.get(1).unwrap().as_str(),
            found.get(2).unwrap().as_str(),
        );
        homes.extend(word.find_iter(names).map(|name| (name.as_str(), home)));
    }

    let import = Regex::new(r"\bcrate::(\{[^}]*\}|\w+)").unwrap();
    for (place, module) in order.iter().enumerate() {
        let text = text_of(&root.join(module)) + &text_of(&root.join(format!("{module}.rs")));
        assert!(!text.is_empty(), "there is no module {module}");

        let names = import
            .captures_iter(&text)
            .flat_map(|found| word.find_iter(found.get(1).unwrap().as_str()));
        for home in names.filter_map(|name| homes.get(name.as_str())) {
            assert!(!order[..place].contains(home), "{module} imports {home}");
        }
    }
}

cases! { imports_go_one_way:
    in_the_core("server/core", CORE);
    in_the_conductor("server/conductor", CONDUCTOR);
}

#[test]
fn the_core_has_no_means_of_effect() {
    text_of(&source("server/core/Cargo.toml"))
        .lacks("tokio")
        .lacks("git2")
        .lacks("reqwest");
    text_of(&source("server/core/src"))
        .lacks("std::fs")
        .lacks("std::process")
        .lacks("::now()");
}
