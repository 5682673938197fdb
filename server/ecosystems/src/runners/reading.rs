//! What the runners' files share: readers of numbers and of settings.

use toml_edit::{DocumentMut, Item, Value};

use super::table::{Count, Settings};
use crate::test_changes::layout::without_layout;

pub(super) const NARROWS: &str = r"(?i) ignore | exclude | include | deselect | skip | filter | match
    | pattern | testpaths | python_ | collect | addopts | runner | false | pretest";

/// A file that is all about its runner.
pub(super) const fn whole_file(paths: &'static str) -> Settings {
    Settings {
        paths,
        read: lines,
        narrows: NARROWS,
    }
}

pub(super) fn lines(text: &str) -> Vec<String> {
    let lines = text.lines().map(without_layout);
    lines.filter(|line| !line.is_empty()).collect()
}

/// Each value of a TOML file, and each item of a list, as `table.key=value`.
pub(super) fn toml_entries(text: &str) -> Vec<String> {
    let document: DocumentMut = text.parse().unwrap_or_default();
    let (mut waiting, mut entries) = (vec![(String::new(), document.into_item())], Vec::new());

    while let Some((path, item)) = waiting.pop() {
        match item.into_value() {
            Ok(Value::InlineTable(table)) => {
                let inner = |(key, value)| (format!("{path}.{key}"), Item::Value(value));
                waiting.extend(table.into_iter().map(inner));
            }
            Ok(Value::Array(items)) => {
                waiting.extend(
                    items
                        .into_iter()
                        .map(|item| (path.clone(), Item::Value(item))),
                );
            }
            Ok(Value::String(text)) => entries.push(format!("{path}={}", text.value())),
            Ok(other) => entries.push(format!("{path}={}", other.decorated("", ""))),
            Err(_) => {}
        }
    }
    entries.iter().map(|entry| entry[1..].to_owned()).collect()
}

pub(super) fn number(digits: &str) -> u64 {
    digits.parse::<u32>().map_or(0, u64::from)
}

pub(super) fn number_after(line: &str, label: &str) -> u64 {
    let rest = line
        .split_once(label)
        .map_or("", |(_, rest)| rest.trim_start());
    number(
        rest.split(|c: char| !c.is_ascii_digit())
            .next()
            .unwrap_or_default(),
    )
}

/// Adds up words such as `3 passed, 1 failed, 2 skipped`.
pub(super) fn in_words(counts: &str) -> Count {
    let ran = pattern!(r"([0-9]+) (?:passed|failed|errors?|xpassed)").captures_iter(counts);
    Count::Ran(ran.map(|found| number(&found[1])).sum())
}
