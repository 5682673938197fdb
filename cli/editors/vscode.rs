//! Builds the VS Code extension with npm, unless one is given,
//! and hands it to the editor's own command.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use diablo_conductor::{Error, Result};

use super::files::{carried, unpack, xdg};
use crate::terminal::say;

const SOURCES: &[(&str, &str)] = carried!("vscode":
    "package.json", "package-lock.json", "README.md", "LICENSE", "src/activity.ts",
    "src/checkouts.ts",
    "src/checks.ts", "src/commands.ts", "src/comments.ts", "src/conversation.ts", "src/diff.ts", "src/extension.ts", "src/gutter.ts",
    "src/issues.ts", "src/protocol.ts", "src/server.ts", "media/accepted.svg", "media/attested.svg",
    "media/diablo.svg", "media/measured.svg", "media/missing.svg", "media/open.svg",
    "media/stale.svg", "media/proof.md", "media/run.md", "media/write.md",
    "media/config.schema.json",
);
const EDITORS: [&str; 5] = ["code", "codium", "code-insiders", "cursor", "code-server"];

/// Installs with the first of [`EDITORS`] that is on PATH.
pub fn install(vsix: Option<&Path>) -> Result<()> {
    let vsix = match vsix {
        Some(given) => given.canonicalize().map_err(|error| {
            Error::refused(
                format!("{}: {error}", given.display()),
                "Name a .vsix file, or leave --vsix out to build one.",
            )
        })?,
        None => build()?,
    };

    let Some(editor) = EDITORS.into_iter().find(|name| which::which(name).is_ok()) else {
        let hint = format!(
            "In VS Code, run \"Extensions: Install from VSIX\" and choose {}",
            vsix.display()
        );
        return Err(Error::failed("the `code` command is not on PATH").hint(hint));
    };

    run(Command::new(editor)
        .arg("--install-extension")
        .arg(&vsix)
        .arg("--force"))?;
    say(format!("Installed {} with `{editor}`", vsix.display()));
    Ok(())
}

/// Builds in a cache folder for this version, with no dependency's install script run.
fn build() -> Result<PathBuf> {
    if which::which("npm").is_err() {
        return Err(Error::refused(
            "building the extension needs npm",
            "Install Node, or give a built one with --vsix.",
        ));
    }

    let folder =
        xdg("XDG_CACHE_HOME", ".cache")?.join(concat!("diablo/vscode-", env!("CARGO_PKG_VERSION")));
    say(format!("Building the extension in {}", folder.display()));
    unpack(SOURCES, &folder)?;

    run(Command::new("npm")
        .args(["ci", "--include=dev", "--ignore-scripts", "--no-audit"])
        .current_dir(&folder))?;
    run(Command::new("npm")
        .args(["run", "package"])
        .current_dir(&folder))?;
    Ok(folder.join("diablo.vsix"))
}

/// The command's output is shown only if it fails.
fn run(command: &mut Command) -> Result<()> {
    let name = command.get_program().display().to_string();
    let output = command
        .stdin(Stdio::null())
        .output()
        .map_err(|error| Error::failed(format!("{name}: {error}")))?;

    let words = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let failure = || {
        Error::failed(format!("`{name}` failed\n{words}")).hint("Fix what it names, and try again.")
    };
    output.status.success().then_some(()).ok_or_else(failure)
}
