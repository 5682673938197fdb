//! Reads the config, and says where and why when it cannot.

use std::collections::HashSet;

use diablo_base::CONFIG_FILE;
use diablo_base::text::suggestion;
use jsonc_parser::ast::{ObjectProp, Value};
use jsonc_parser::common::Ranged;
use jsonc_parser::errors::ParseError;
use jsonc_parser::{CollectOptions, ParseOptions};

use super::Config;
use crate::documents::problem::{Problem, Source};

/// JSON with comments and trailing commas, as VS Code takes it, and nothing looser.
const JSONC: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// What is wrong with the text of a `diablo.config.json`.
pub fn config_problems(text: &str) -> Vec<Problem> {
    Config::parse(text).err().unwrap_or_default()
}

/// The JSON Schema of `diablo.config.json`.
pub fn config_schema() -> String {
    let generator = schemars::generate::SchemaSettings::draft07().into_generator();
    format!(
        "{:#}\n",
        generator.into_root_schema_for::<Config>().as_value()
    )
}

impl Config {
    pub fn parse(text: &str) -> Result<Self, Vec<Problem>> {
        let source = Source::new(CONFIG_FILE, text);
        let json = &source.normal[source.start()..];
        let at = |offset: usize, message: String| {
            source.error(
                "config",
                source.rest_of_line(source.start() + offset),
                message,
            )
        };

        let root = jsonc_parser::parse_to_ast(json, &CollectOptions::default(), &JSONC)
            .map_err(|error| vec![at(error.range().start, explain_syntax(json, &error))])?
            .value
            .ok_or_else(|| vec![at(0, "the file is empty. Write `{}`, or delete it.".into())])?;
        if let Some(again) = repeated_key(&root) {
            let message = format!("duplicate field `{}`. Remove one.", again.name.as_str());
            return Err(vec![at(again.start(), message)]);
        }

        let mut value = serde_json::Value::from(root.clone());
        // Each takes one of a few names, which can mean only one thing in any case.
        for key in [
            "/workflow/tier",
            "/gate",
            "/sandbox/mode",
            "/integration/strategy",
        ] {
            if let Some(serde_json::Value::String(name)) = value.pointer_mut(key) {
                *name = name.trim().to_lowercase();
            }
        }
        let config: Self = serde_path_to_error::deserialize(value).map_err(|error| {
            let key = error.path().to_string();
            vec![at(
                place_of(&root, &key),
                explain_value(&key, &error.inner().to_string()),
            )]
        })?;

        let bad_values = config.bad_values().into_iter();
        let problems: Vec<_> = bad_values
            .map(|(key, cause)| at(place_of(&root, &key), format!("{key}: {cause}")))
            .collect();
        if problems.is_empty() {
            Ok(config)
        } else {
            Err(problems)
        }
    }
}

/// The later of two keys with one name would win in silence.
fn repeated_key<'a>(value: &'a Value<'a>) -> Option<&'a ObjectProp<'a>> {
    let mut seen = HashSet::new();
    value.as_object()?.properties.iter().find_map(|property| {
        let is_new = seen.insert(property.name.as_str());
        if is_new {
            repeated_key(&property.value)
        } else {
            Some(property)
        }
    })
}

/// Where a key such as `verify.commands[1]` starts, or else the nearest key above it.
fn place_of(root: &Value, key: &str) -> usize {
    let (mut value, mut offset) = (root, root.start());
    for name in key.split(['.', '[']) {
        let Some(property) = value.as_object().and_then(|object| object.get(name)) else {
            break;
        };
        (value, offset) = (&property.value, property.start());
    }
    offset
}

fn explain_syntax(json: &str, error: &ParseError) -> String {
    match json[error.range().start..].chars().next() {
        Some('#') => "a comment starts with `//` here.".into(),
        Some('“' | '”' | '‘' | '\'') => "JSON needs straight double quotes here.".into(),
        _ => format!("this is not valid JSON: {}.", error.kind()),
    }
}

/// Puts serde's complaint about a key into a user's words.
fn explain_value(key: &str, cause: &str) -> String {
    let names: Vec<_> = cause.split('`').skip(1).step_by(2).collect();
    if let Some((typed, valid)) = names
        .split_first()
        .filter(|_| cause.starts_with("unknown "))
    {
        let what = if cause.starts_with("unknown field") {
            "key"
        } else {
            "value"
        };
        let hint = match nested_key(typed).filter(|full| what == "key" && full != key) {
            Some(full) => format!("Did you mean `{full}`? "),
            None => suggestion(typed, valid.iter().copied()),
        };
        return format!(
            "{key}: unknown {what} `{typed}`. {hint}Valid here: {}.",
            valid.join(", ")
        );
    }

    if cause.ends_with("expected string or map") {
        return format!(
            "{key}: it takes one of a few names, in double quotes. `diablo schema` lists them."
        );
    }

    let cause = cause
        .replace("a nonzero u64", "a whole number above 0")
        .replace("a sequence", "a list")
        .replace("f64", "a number");
    format!(
        "{key}: {}.",
        pattern!("u32|u64").replace(&cause, "a whole number")
    )
}

/// The full name of a key that belongs one level down, such as `workflow.tier`.
fn nested_key(typed: &str) -> Option<String> {
    let schema: serde_json::Value = serde_json::from_str(&config_schema()).ok()?;
    schema["properties"]
        .as_object()?
        .iter()
        .find_map(|(parent, property)| {
            let definition = property["allOf"][0]["$ref"]
                .as_str()
                .or(property["$ref"].as_str())?;
            let keys = &schema.pointer(&definition[1..])?["properties"];
            keys.get(typed).map(|_| format!("{parent}.{typed}"))
        })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::roles::{Role, Thinking};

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
        check(
            r#"{"models": {"worker": {"modle": "x"}}}"#,
            "Did you mean `model`?",
        );
        check(r#"{"workflow": {"tier": "quik"}}"#, "Did you mean `quick`?");
        check(
            r#"{"retry": {"limit": -1}}"#,
            "retry.limit: invalid value: integer `-1`, expected a whole number",
        );
        check(r#"{"verify": {"commands": "make"}}"#, "expected a list");
        check(
            r#"{"gate": "none", "gate": "approval"}"#,
            ":1:18: duplicate field",
        );
        check("{\n# why\n}", ":2:1: a comment starts with `//`");
        check("{“gate”: 1}", "straight double quotes");
        check("", "empty");
        check(&"[".repeat(100_000), "not valid JSON");
        check(r#"{"tier": "quick"}"#, "Did you mean `workflow.tier`?");
        check(r#"{"gate": true}"#, "one of a few names");
        check(
            r#"{"worktree": {"copy": ["../secret"]}}"#,
            "inside the repository",
        );
        check(
            r#"{"integration": {"branchPrefix": "--force"}}"#,
            "cannot be a git branch",
        );
        check(
            r#"{"defaults": {"agent": "cladue"}}"#,
            ":1:15: defaults.agent: there is no agent",
        );
        check(
            r#"{"defaults": {"agent": "cladue"}}"#,
            "Did you mean `claude`?",
        );
    }

    #[test]
    fn comments_and_trailing_commas_mean_nothing() {
        let text = "// \"verify\"\n{\"verify\": {/* ours */ \"commands\": [\"a // b\",],},}";
        assert_eq!(Config::parse(text).unwrap().verify.commands, ["a // b"]);
        check(
            &text.replace("commands", "comands"),
            ":2:24: verify.comands",
        );
    }

    #[test]
    fn roles_inherit_from_defaults_in_either_spelling() {
        let text = "\u{feff}{\"default_provider\": \"p\", \"default_model\": \"m\",\r\n\
                    \"models\": {\"worker\": \"w\", \"verifier\": {\"agent\": \"codex\"}}}";
        let config = Config::parse(text).unwrap();

        let worker = config.assignment(Role::Worker);
        assert_eq!(
            (worker.provider.unwrap(), worker.model.unwrap()),
            ("p".into(), "w".into())
        );
        let architect = config.assignment(Role::Architect);
        assert_eq!(
            (architect.model.unwrap(), architect.thinking),
            ("m".into(), Thinking::High)
        );
        assert_eq!(config.assignment(Role::Verifier).model, None);
    }
}
