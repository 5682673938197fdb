//! Reads one line of the log.

use jiff::Timestamp;
use serde::Deserialize;

use super::event::{Event, Record, VERSION};

/// Why a line is no record.
#[derive(Debug, PartialEq, Eq)]
pub enum Unreadable {
    /// A newer Diablo wrote it. The words say how that shows.
    Newer(String),
    Damaged(String),
}

/// What every line has, whatever its event.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Header<'a> {
    v: u32,
    ts: Timestamp,
    run_id: String,
    r#type: &'a str,
}

impl Record {
    pub fn parse(line: &[u8]) -> Result<Self, Unreadable> {
        let text = str::from_utf8(line).map_err(|error| Unreadable::Damaged(error.to_string()))?;
        match Self::from_json(text) {
            Ok(record) if record.v <= VERSION => Ok(record),
            Ok(record) => Err(Unreadable::Newer(format!("format {}", record.v))),
            Err(error) => Err(diagnose(text, &error.to_string())),
        }
    }

    fn from_json(text: &str) -> serde_json::Result<Self> {
        let Header {
            v,
            ts,
            run_id,
            r#type,
        } = serde_json::from_str(text)?;

        // Serde copies all of a tagged value before it reads any, which would be most of the cost
        // of listing many issues. Most lines start or end a step, so those go round the tag.
        let event = match r#type {
            _ if let Some(line) = crate::stored::upgraded(r#type, text) => {
                serde_json::from_value(line)?
            }
            "step-start" => Event::StepStart(serde_json::from_str(text)?),
            "step-end" => Event::StepEnd(serde_json::from_str(text)?),
            _ => serde_json::from_str(text)?,
        };
        Ok(Self {
            v,
            ts,
            run_id,
            event,
        })
    }
}

fn diagnose(text: &str, cause: &str) -> Unreadable {
    let loose: serde_json::Value = serde_json::from_str(text).unwrap_or_default();
    let unknown = cause
        .strip_prefix("unknown variant `")
        .and_then(|rest| rest.split('`').next());

    match (loose["v"].as_u64(), unknown) {
        (Some(version), _) if version > u64::from(VERSION) => {
            Unreadable::Newer(format!("format {version}"))
        }
        (Some(_), Some(name)) => Unreadable::Newer(format!(
            "this one does not know `{}`",
            diablo_base::text::headline(name, 60)
        )),
        _ => Unreadable::Damaged(
            cause
                .split(" at line ")
                .next()
                .unwrap_or_default()
                .to_owned(),
        ),
    }
}
