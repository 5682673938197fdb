//! `diablo demo`: a small real project taken through the real conductor.
//! Only the agent's turns are scripted.

pub mod agent;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use diablo_conductor::{Error, IssueId, Project, Result};
use serde_json::json;

use crate::args::{Format, RunFlags};
use crate::commands::context::Context;
use crate::exit::Exit;
use crate::terminal::{BOLD, DIM, Line, YELLOW, blank, say};

const ISSUE: &str = "tidy-slugs";
const FILES: [(&str, &str); 5] = [
    ("README.md", include_str!("project/README.md")),
    ("slug.sh", include_str!("project/slug.sh")),
    ("run-tests.sh", include_str!("project/run-tests.sh")),
    (
        "tests/test_spaces.sh",
        include_str!("project/test_spaces.sh"),
    ),
    (".scratch/tidy-slugs.md", include_str!("project/issue.md")),
];

/// Refuses a folder that holds anything, and leaves the project there to be looked at.
pub async fn run(folder: Option<PathBuf>, live: bool, no_sandbox: bool) -> Result<Exit> {
    if let Some(folder) = folder.as_ref().filter(|folder| {
        folder.exists() && fs::read_dir(folder).map_or(true, |mut entries| entries.next().is_some())
    }) {
        return Err(Error::refused(
            format!("{} is in use", folder.display()),
            "Name a new folder, or none for a temporary one.",
        ));
    }

    let folder = create(folder, live).map_err(|error| {
        Error::failed(format!("cannot make the demo project: {error}"))
            .hint("The demo needs git, and a folder to write to.")
    })?;

    match live {
        true => Line::new()
            .styled(YELLOW, "This demo uses your Pi and its default model.")
            .print(),
        false => Line::new()
            .styled(
                YELLOW,
                "The agent in this demo is scripted: no model is called. \
                 Diablo, git and the tests are real. Watch for a hollow test, and then for the judge's counter-example.",
            )
            .print(),
    };
    blank();
    crate::terminal::quote(FILES[4].1);
    blank();

    let exit = Context::new(Project::discover(&folder)?, Format::default(), no_sandbox)
        .run(&IssueId::new(ISSUE)?, &RunFlags::default())
        .await;

    blank();
    Line::new()
        .plain("The project is in ")
        .styled(BOLD, folder.display().to_string())
        .plain(". From there, try:")
        .print();
    for (command, what) in [
        ("diff", "what was built"),
        ("report", "where the time went"),
        ("merge", "take it into main"),
    ] {
        Line::new()
            .plain(format!("  {:<26}", format!("diablo {command} {ISSUE}")))
            .styled(DIM, what)
            .print();
    }
    say("In a project of your own, start with `diablo prove`.");
    exit
}

/// A repository with one commit. Unless `live`, its config names the scripted agent.
fn create(folder: Option<PathBuf>, live: bool) -> std::io::Result<PathBuf> {
    let folder = folder.map_or_else(
        || {
            tempfile::Builder::new()
                .prefix("diablo-demo-")
                .tempdir()
                .map(tempfile::TempDir::keep)
        },
        Ok,
    )?;

    let mut config = json!({"verify": {"commands": ["sh run-tests.sh"]}});
    if !live {
        config["agents"] = json!({
            "scripted-demo": {
                "protocol": "pi",
                "command": [std::env::current_exe()?, "demo-agent"],
            },
        });
        config["defaults"] = json!({"agent": "scripted-demo"});
    }

    for (name, text) in FILES
        .into_iter()
        .chain([("diablo.config.json", format!("{config:#}\n").as_str())])
    {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(&folder))?;
        fs::write(path, text)?;
    }

    git(&folder, &["init", "--quiet", "--initial-branch=main"])?;
    // The sample must not depend on the user's identity, keys or hooks.
    let settings = [
        ("user.name", "Diablo demo"),
        ("user.email", "demo@example.invalid"),
        ("commit.gpgsign", "false"),
        ("core.hooksPath", "/dev/null"),
        ("core.autocrlf", "false"),
    ];
    settings
        .iter()
        .try_for_each(|(key, value)| git(&folder, &["config", key, value]))?;

    git(&folder, &["add", "--all", "--force"])?;
    git(
        &folder,
        &[
            "commit",
            "--quiet",
            "--no-verify",
            "--message",
            "Start the sample project",
        ],
    )?;
    folder.canonicalize()
}

/// Ignores the variables that would point git at another repository.
fn git(folder: &Path, arguments: &[&str]) -> std::io::Result<()> {
    let output = Command::new("git")
        .args(arguments)
        .current_dir(folder)
        .env_remove("GIT_DIR")
        .env_remove("GIT_WORK_TREE")
        .env_remove("GIT_INDEX_FILE")
        .output()?;
    if output.status.success() {
        Ok(())
    } else {
        Err(std::io::Error::other(
            String::from_utf8_lossy(&output.stderr).into_owned(),
        ))
    }
}
