//! What the actors are told. The words are in `prompts/` and `skills/`; the part that all roles share comes first,
//! so that providers can cache it.

pub mod excerpts;

use std::collections::BTreeMap;

use minijinja::Environment;
use serde::Serialize;

use crate::{Error, Result};

macro_rules! embedded {
    ($folder:literal, $extension:literal: $($name:literal),*) => {
        &[$((concat!($name, $extension), include_str!(concat!("../../", $folder, "/", $name, ".md")))),*]
    };
}

const TEMPLATES: &[(&str, &str)] = embedded!("prompts", ".md":
    "context", "situation", "reading", "resume", "steer", "history", "architect", "design", "worker", "judging", "evidence", "verifier", "final", "interview", "decompose");

pub const SKILLS: &[(&str, &str)] = embedded!("skills", "":
    "master-plan", "improve-codebase-architecture", "tdd", "grill-with-docs", "domain-modeling", "to-prd", "to-issues");

/// Stands for Pi's own system prompt, which is mostly about Pi and is paid for in every request.
pub const SYSTEM: &str = include_str!("../../prompts/system.md");

/// Sent after an outage, in the conversation that it broke.
pub const CARRY_ON: &str = include_str!("../../prompts/carry-on.md");

#[derive(Debug, Clone, Serialize)]
pub struct Document {
    pub name: String,
    pub text: String,
}

impl Document {
    pub fn new(name: impl Into<String>, text: &str) -> Self {
        Self {
            name: name.into(),
            text: text
                .trim_start_matches('\u{feff}')
                .trim()
                .replace("\r\n", "\n"),
        }
    }
}

/// What every role gets.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Brief {
    pub constitution: Vec<Document>,
    pub issue: Vec<Document>,
    /// A spec's other files, for whoever plans from it.
    pub background: Vec<Document>,
    /// The project's folder, if it is a package.
    pub package: String,
    pub skills: BTreeMap<&'static str, String>,
    pub commands: Vec<String>,
    pub protect: Vec<String>,
}

/// Later parts add to, or replace, the fields of earlier ones.
pub fn render(
    template: &str,
    parts: impl IntoIterator<Item = serde_json::Value>,
) -> Result<String> {
    let objects = parts.into_iter().filter_map(|part| {
        if let serde_json::Value::Object(fields) = part {
            Some(fields)
        } else {
            None
        }
    });
    let fields: serde_json::Map<_, _> = objects.flatten().collect();
    let mut environment = Environment::new();
    let rendered = minijinja::syntax::SyntaxConfig::builder()
        .trim_blocks(true)
        .keep_trailing_newline(true)
        .build()
        .and_then(|syntax| {
            environment.set_syntax(syntax);
            environment.set_loader(|name| {
                Ok(TEMPLATES
                    .iter()
                    .find(|(known, _)| *known == name)
                    .map(|(_, text)| text.to_string()))
            });
            environment
                .get_template(&format!("{template}.md"))?
                .render(minijinja::value::Serde(&fields))
        });
    rendered
        .map(|text| text.trim().to_owned())
        .map_err(|error| Error::failed(format!("the {template} prompt is broken: {error}")))
}
