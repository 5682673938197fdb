//! Puts the hook into an agent's settings for one project, and takes it out again.

use std::path::PathBuf;

use diablo_base::pattern;
use diablo_host::files;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use jsonc_parser::json;

use crate::{Error, Project, Result};

/// How long an agent lets the hook run.
pub const HOOK_SECONDS: u64 = 600;

pub struct HookedAgent {
    pub name: &'static str,
    file: &'static str,
    form: Form,
    /// What the person must still do.
    pub advice: &'static str,
}

enum Form {
    /// The events, and how many of its unit of time make a second.
    Grouped([&'static str; 3], u64),
    Flat([&'static str; 3]),
    Module,
}

const USUAL_EVENTS: [&str; 3] = ["SessionStart", "UserPromptSubmit", "Stop"];

pub const HOOKED_AGENTS: [HookedAgent; 5] = [
    HookedAgent {
        name: "claude",
        file: ".claude/settings.local.json",
        form: Form::Grouped(USUAL_EVENTS, 1),
        advice: "It holds from Claude Code's next conversation.",
    },
    HookedAgent {
        name: "codex",
        file: ".codex/hooks.json",
        form: Form::Grouped(USUAL_EVENTS, 1),
        advice: "Codex runs it once you have trusted it, under /hooks.",
    },
    HookedAgent {
        name: "gemini",
        file: ".gemini/settings.json",
        form: Form::Grouped(["SessionStart", "BeforeAgent", "AfterAgent"], 1000),
        advice: "Gemini CLI runs it in a folder that you have trusted.",
    },
    HookedAgent {
        name: "cursor",
        file: ".cursor/hooks.json",
        form: Form::Flat(["sessionStart", "beforeSubmitPrompt", "stop"]),
        advice: "This follows Cursor's documentation, and has not been tried with Cursor.",
    },
    HookedAgent {
        name: "pi",
        file: ".pi/extensions/diablo.ts",
        form: Form::Module,
        advice: "Pi loads it in a project that you have trusted.",
    },
];

const MODULE: &str = include_str!("../../../templates/pi-hook.ts");

impl HookedAgent {
    /// `flags` follow `diablo hook`. Returns the file.
    pub fn install(&self, project: &Project, flags: &[String]) -> Result<PathBuf> {
        // The bare name also serves whoever else gets this file.
        let own_path = || std::env::current_exe().ok()?.to_str().map(str::to_owned);
        let program = which::which("diablo")
            .err()
            .and_then(|_| own_path())
            .unwrap_or("diablo".into());
        let words = [&[program, "hook".into()], flags].concat();
        self.edit(project, Some(&words))
            .map(|_| project.root().join(self.file))
    }

    /// Returns the file, if the hook was in it.
    pub fn remove(&self, project: &Project) -> Result<Option<PathBuf>> {
        Ok(self
            .edit(project, None)?
            .then(|| project.root().join(self.file)))
    }

    /// Tells whether the file changed.
    fn edit(&self, project: &Project, words: Option<&[String]>) -> Result<bool> {
        let path = project.root().join(self.file);
        let before = files::read_text(&path)?;
        let refuse = |cause: String| {
            Error::refused(
                format!("{}: {cause}", self.file),
                "Fix that file, which is left as it was.",
            )
        };
        let after = match (&self.form, &before) {
            (_, None) if words.is_none() => None,
            (Form::Module, Some(text)) if text.lines().next() != MODULE.lines().next() => {
                return Err(refuse("this is not the file that Diablo wrote".into()));
            }
            (Form::Module, _) => words.map(|words| {
                MODULE.replace(
                    r#"["diablo", "hook"]"#,
                    &serde_json::json!(words).to_string(),
                )
            }),
            (form, _) => {
                let command = words.map(|words| {
                    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
                });
                with_hook(
                    before.as_deref().unwrap_or_default(),
                    form,
                    command.as_deref(),
                )
                .map_err(refuse)?
            }
        };

        match &after {
            _ if after == before => {}
            Some(text) => files::replace(&path, text)?,
            None => {
                files::remove(&path)?;
                // Only an empty folder gives way.
                let above = path.ancestors().skip(1);
                let mut above = above.take_while(|folder| *folder != project.root());
                let _ = above.try_for_each(std::fs::remove_dir);
            }
        }
        Ok(after != before)
    }
}

/// The settings with this command as Diablo's only hook. None if nothing is left of them.
fn with_hook(text: &str, form: &Form, command: Option<&str>) -> Result<Option<String>, String> {
    let (mark, json) = text.split_at(if text.starts_with('\u{feff}') { 3 } else { 0 });
    let root = CstRootNode::parse(json, &Default::default()).map_err(|error| error.to_string())?;
    let top = root
        .object_value_or_create()
        .ok_or("it is no JSON object")?;
    let had_it = top
        .object_value("hooks")
        .is_some_and(|hooks| take_out(&hooks));

    if let Some(command) = command {
        let (events, entry): (_, CstInputValue) = match form {
            Form::Grouped(events, unit) => (
                events,
                json!({"hooks": [{"type": "command", "command": command, "timeout": (HOOK_SECONDS * unit)}]}),
            ),
            Form::Flat(events) => (events, json!({"command": command, "timeout": HOOK_SECONDS})),
            Form::Module => return Ok(None),
        };
        if matches!(form, Form::Flat(_)) && top.get("version").is_none() {
            top.insert(0, "version", json!(1));
        }
        let hooks = top
            .object_value_or_create("hooks")
            .ok_or("`hooks` is no object")?;
        for event in events {
            hooks
                .array_value_or_create(event)
                .ok_or(format!("`hooks.{event}` is no list"))?
                .append(entry.clone());
        }
    } else if !had_it {
        return Ok(Some(text.to_owned()));
    } else if top
        .object_value("hooks")
        .is_some_and(|hooks| hooks.properties().is_empty())
    {
        top.get("hooks")
            .into_iter()
            .for_each(|hooks| hooks.remove());
    }

    let (after, value) = (root.to_string(), |text: &str| {
        jsonc_parser::parse_to_serde_value::<serde_json::Value>(text, &Default::default()).ok()
    });
    Ok(match after {
        after if value(&after) == value(json) => Some(text.to_owned()),
        after if pattern!(r#"\A\s*\{\s*(?:"version": 1\s*)?\}\s*\z"#).is_match(&after) => None,
        after => Some(format!("{mark}{after}")),
    })
}

/// Removes Diablo's entries, and the lists that held nothing else.
fn take_out(hooks: &CstObject) -> bool {
    let mut found = false;
    for event in hooks.properties() {
        let Some(entries) = event.array_value() else {
            continue;
        };
        let mut was_here = false;
        for entry in entries.elements() {
            let Some(object) = entry.as_object() else {
                continue;
            };
            let command = object
                .get("command")
                .and_then(|command| command.value())
                .map(|value| value.to_string());
            let is_ours =
                command.is_some_and(|command| pattern!(r"diablo[^\s/]* hook\b").is_match(&command));
            let held_ours = take_out(&object);
            if is_ours || (held_ours && object.get("hooks").is_none()) {
                entry.remove();
            }
            was_here |= is_ours || held_ours;
        }
        if was_here && entries.elements().is_empty() {
            event.remove();
        }
        found |= was_here;
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_person_has_stays_and_comes_back() {
        let form = Form::Grouped(USUAL_EVENTS, 1);
        for theirs in [
            "{\n  // mine\n  \"model\": \"opus\"\n}\n",
            "\u{feff}{\r\n\t\"model\": \"opus\"\r\n}\r\n",
            "{\n  \"hooks\": {\n    \"Stop\": [\n      {\"hooks\": [{\"command\": \"say done\"}]}\n    ]\n  }\n}\n",
        ] {
            let once = with_hook(theirs, &form, Some("diablo hook"))
                .unwrap()
                .unwrap();
            assert_eq!(once.matches("diablo hook").count(), 3);
            assert_eq!(
                with_hook(&once, &form, Some("diablo hook"))
                    .unwrap()
                    .unwrap(),
                once
            );
            assert_eq!(with_hook(&once, &form, None).unwrap().unwrap(), theirs);
        }
        let renamed = with_hook("", &form, Some("'/my tools/diablo-x64' hook"));
        assert_eq!(with_hook(&renamed.unwrap().unwrap(), &form, None), Ok(None));
        assert!(with_hook("{\"hooks\": 1}", &form, Some("diablo hook")).is_err());
    }
}
