//! Adds Diablo to Helix's `languages.toml`, and keeps everything else in it as it is.

use std::path::Path;

use diablo_conductor::{Error, Result};
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, TableLike};

use crate::terminal::say;

const SETTINGS: &str = include_str!("../../editors/helix/languages.toml");
const SERVERS: &str = "language-servers";

/// Writes nothing if Diablo is there already, or if the file cannot be understood.
pub fn install(path: &Path) -> Result<()> {
    let refuse = |cause: String| {
        Error::refused(
            format!("{}: {cause}", path.display()),
            format!("Fix it, or add this by hand:\n\n{SETTINGS}"),
        )
    };
    let before = match std::fs::read_to_string(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => String::new(),
        read => read.map_err(|error| refuse(error.to_string()))?,
    };

    let theirs = before
        .parse()
        .map_err(|error: toml_edit::TomlError| refuse(error.to_string()))?;
    let after = if before.trim().is_empty() {
        Some(SETTINGS.to_owned())
    } else {
        merged(theirs)
    };
    let after = after
        .ok_or_else(|| refuse("its languages are not written as [[language]] tables".into()))?;

    if after == before.trim_start_matches('\u{feff}').replace("\r\n", "\n") {
        say(format!("{} has Diablo already", path.display()));
        return Ok(());
    }
    super::files::write(path, &after).map(|()| say(format!("Added Diablo to {}", path.display())))
}

/// Adds only what is missing. None when the file has a shape that cannot be added to.
fn merged(mut theirs: DocumentMut) -> Option<String> {
    let ours: DocumentMut = SETTINGS.parse().ok()?;
    // A copy that has no position in a file, and so goes after its siblings.
    let copy =
        |table: &Table| Table::from_iter(table.iter().map(|(key, value)| (key, value.clone())));

    let mut no_servers = Table::new();
    no_servers.set_implicit(true);
    let servers: &mut dyn TableLike = theirs
        .entry("language-server")
        .or_insert(no_servers.into())
        .as_table_like_mut()?;
    if !servers.contains_key("diablo") {
        servers.insert(
            "diablo",
            copy(ours["language-server"]["diablo"].as_table()?).into(),
        );
    }

    let languages = theirs
        .entry("language")
        .or_insert(Item::ArrayOfTables(ArrayOfTables::new()));
    let languages = languages.as_array_of_tables_mut()?;
    for wanted in ours["language"].as_array_of_tables()? {
        let is_it = |language: &&mut Table| {
            language.get("name").and_then(Item::as_str) == wanted["name"].as_str()
        };
        let Some(language) = languages.iter_mut().find(is_it) else {
            languages.push(copy(wanted));
            continue;
        };

        let names = language
            .entry(SERVERS)
            .or_insert(wanted[SERVERS].clone())
            .as_array_mut()?;
        let name = |server: &toml_edit::Value| {
            server
                .as_inline_table()
                .map_or(Some(server), |server| server.get("name"))?
                .as_str()
                .map(str::to_owned)
        };
        if !names.iter().filter_map(name).any(|name| name == "diablo") {
            names.push("diablo");
        }
    }
    Some(theirs.to_string())
}
