//! Reads the config, and says where and why when it cannot.

use std::path::{Component, Path};

use super::roles::Role;
use super::{Config, FILE_NAME};
use crate::documents::problem::{Problem, Source};
use crate::text::suggestion;

/// What is wrong with the text of a `diablo.config.json`.
pub fn config_problems(text: &str) -> Vec<Problem> {
    Config::parse(text).err().unwrap_or_default()
}

/// The JSON Schema of `diablo.config.json`.
pub fn config_schema() -> String {
    let generator = schemars::generate::SchemaSettings::draft07().into_generator();
    format!("{:#}\n", generator.into_root_schema_for::<Config>().as_value())
}

impl Config {
    pub fn parse(text: &str) -> Result<Self, Vec<Problem>> {
        let source = Source::new(FILE_NAME, text);
        let json = &source.normal[source.start()..];
        serde_json::from_str::<serde::de::IgnoredAny>(json).map_err(|error| vec![explain(&source, "", &error)])?;
        let config: Self = serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json))
            .map_err(|error| vec![explain(&source, &error.path().to_string(), error.inner())])?;
        let problems: Vec<_> = config.bad_values().iter().map(|(key, cause)| locate(&source, key, cause)).collect();
        if problems.is_empty() { Ok(config) } else { Err(problems) }
    }

    /// Values of the right type that cannot work, by key.
    fn bad_values(&self) -> Vec<(String, String)> {
        let mut found = Vec::new();
        let mut add = |key: &str, cause: String| found.push((key.to_owned(), cause));
        for (key, commands) in [("verify.commands", &self.verify.commands), ("worktree.setup", &self.worktree.setup)] {
            if commands.iter().any(|command| command.trim().is_empty() || command.contains('\0')) {
                add(key, "a command is empty or holds a NUL. Remove it.".into());
            }
        }
        let (verify, copy) = (&self.verify, &self.worktree.copy);
        for (key, globs) in
            [("verify.junit", &verify.junit), ("verify.protect", &verify.protect), ("worktree.copy", copy)]
        {
            for pattern in globs {
                let inside =
                    Path::new(pattern).components().all(|c| matches!(c, Component::Normal(_) | Component::CurDir));
                match glob::Pattern::new(pattern) {
                    Err(error) => add(key, format!("`{pattern}` is not a glob: {}.", error.msg)),
                    Ok(_) if pattern.contains('{') => {
                        add(key, format!("`{pattern}` has braces. Write a glob for each choice."))
                    }
                    Ok(_) if !inside || pattern.trim_matches(['.', '/']).is_empty() => {
                        add(key, format!("`{pattern}` must be a path inside the repository, from its root."));
                    }
                    Ok(_) => {}
                }
            }
        }
        let is_branch =
            |name: &str| !name.starts_with('-') && git2::Reference::is_valid_name(&format!("refs/heads/{name}"));
        let names = [
            ("integration.branchPrefix", Some(format!("{}issue", self.integration.branch_prefix))),
            ("integration.targetBranch", self.integration.target_branch.clone()),
        ];
        for (key, name) in names {
            if let Some(name) = name.filter(|name| name.contains('\0') || !is_branch(name)) {
                add(key, format!("`{name}` cannot be a git branch. Choose another name."));
            }
        }
        if self.limits.max_cost_usd.is_some_and(|limit| limit <= 0.0) {
            add("limits.maxCostUsd", "it must be above 0. Remove the key for no limit.".into());
        }
        for (name, _) in self.agents.iter().filter(|(_, agent)| agent.command.first().is_none_or(String::is_empty)) {
            add(&format!("agents.{name}.command"), "it needs at least the program's name.".into());
        }
        let mut agents = Role::ALL.map(|role| self.casting(role).agent).to_vec();
        agents.dedup();
        for agent in agents.iter().filter(|agent| !self.agent_names().any(|name| name == *agent)) {
            let hint = suggestion(agent, self.agent_names());
            add("agent", format!("there is no agent `{agent}`. {hint}Define it under `agents`."));
        }
        found
    }
}

fn locate(source: &Source, key: &str, cause: &str) -> Problem {
    let find = |from: usize, part: &str| source.text[from..].find(&format!("\"{part}\"")).map_or(from, |at| from + at);
    let offset = key.split('.').fold(source.start(), find);
    source.error("config", source.rest_of_line(offset), format!("{key}: {cause}"))
}

/// The full name of a key that belongs one level down, such as `workflow.tier`.
fn nested_key(typed: &str) -> Option<String> {
    let schema: serde_json::Value = serde_json::from_str(&config_schema()).ok()?;
    schema["properties"].as_object()?.iter().find_map(|(parent, property)| {
        let definition = property["allOf"][0]["$ref"].as_str().or(property["$ref"].as_str())?;
        schema.pointer(&definition[1..])?["properties"].get(typed).map(|_| format!("{parent}.{typed}"))
    })
}

fn explain(source: &Source, key: &str, error: &serde_json::Error) -> Problem {
    let whole = error.to_string();
    let cause = whole.rsplit_once(" at line ").map_or(whole.as_str(), |(cause, _)| cause);
    let (start, line) = source.lines().nth(error.line().saturating_sub(1)).unwrap_or((source.text.len(), ""));
    let mut column = line.floor_char_boundary(error.column().saturating_sub(1));
    let names: Vec<_> = cause.split('`').skip(1).step_by(2).collect();
    let message = match names.split_first() {
        Some((typed, valid)) if cause.starts_with("unknown ") => {
            column = line[..column].rfind(&format!("\"{typed}")).unwrap_or(column);
            let what = if cause.starts_with("unknown field") { "key" } else { "value" };
            let hint = nested_key(typed)
                .filter(|_| what == "key")
                .map_or_else(|| suggestion(typed, valid.iter().copied()), |key| format!("Did you mean `{key}`? "));
            format!("{key}: unknown {what} `{typed}`. {hint}Valid here: {}.", valid.join(", "))
        }
        _ if !key.is_empty() && cause == "expected value" => {
            format!("{key}: it takes one of a few names, in double quotes. `diablo schema` lists them.")
        }
        _ if !key.is_empty() => {
            let cause = cause.replace("a nonzero u64", "a whole number above 0").replace("a sequence", "a list");
            format!("{key}: {}.", pattern!("u32|u64").replace(&cause, "a whole number").replace("f64", "a number"))
        }
        _ if source.text[source.start()..].trim().is_empty() => "the file is empty. Write `{}`, or delete it.".into(),
        _ if line[column..].starts_with(['/', '#']) => "JSON has no comments. Remove this one.".into(),
        _ if line[column..].starts_with(['“', '”', '‘', '\'']) => {
            "JSON needs straight double quotes here.".into()
        }
        _ if line[column..].starts_with('\u{a0}') => "this is a no-break space. Replace it with a plain one.".into(),
        _ if line[column..].starts_with(['}', ']']) && source.text[..start + column].trim_end().ends_with(',') => {
            "JSON allows no trailing comma. Remove the one before this bracket.".into()
        }
        _ => format!("this is not valid JSON: {cause}."),
    };
    source.error("config", start + column..start + line.len(), message)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::roles::Thinking;

    #[track_caller]
    fn check(text: &str, expected: &str) {
        let found = config_problems(text)[0].to_string();
        assert!(found.contains(expected), "{found}");
    }

    #[test]
    fn a_mistake_is_named_with_its_place() {
        check(
            "{\n \"verify\": {\"comands\": []}}",
            ":2:13: verify.comands: unknown key `comands`. Did you mean `commands`?",
        );
        check(r#"{"models": {"worker": {"modle": "x"}}}"#, "Did you mean `model`?");
        check(r#"{"workflow": {"tier": "quik"}}"#, "Did you mean `quick`?");
        check(r#"{"retry": {"limit": -1}}"#, "retry.limit: invalid value: integer `-1`, expected a whole number");
        check(r#"{"verify": {"commands": "make"}}"#, "expected a list");
        check(r#"{"gate": "none", "gate": "approval"}"#, "duplicate field");
        check("{\n// why\n}", ":2:1: JSON has no comments");
        check("{\"gate\": \"none\",\n}", "trailing comma");
        check("{“gate”: 1}", "straight double quotes");
        check("", "empty");
        check(r#"{"tier": "quick"}"#, "Did you mean `workflow.tier`?");
        check(r#"{"gate": true}"#, "one of a few names");
        check(r#"{"worktree": {"copy": ["../secret"]}}"#, "inside the repository");
        check(r#"{"integration": {"branchPrefix": "--force"}}"#, "cannot be a git branch");
        check(r#"{"defaults": {"agent": "cladue"}}"#, "Did you mean `claude`?");
    }

    #[test]
    fn roles_inherit_from_defaults_in_either_spelling() {
        let text = "\u{feff}{\"default_provider\": \"p\", \"default_model\": \"m\",\r\n\
                    \"models\": {\"worker\": \"w\", \"verifier\": {\"agent\": \"codex\"}}}";
        let config = Config::parse(text).unwrap();
        let cast = |role| config.casting(role);
        assert_eq!((cast(Role::Worker).provider.unwrap(), cast(Role::Worker).model.unwrap()), ("p".into(), "w".into()));
        assert_eq!(
            (cast(Role::Architect).model.unwrap(), cast(Role::Architect).thinking),
            ("m".into(), Thinking::High)
        );
        assert_eq!(cast(Role::Verifier).model, None);
    }
}
