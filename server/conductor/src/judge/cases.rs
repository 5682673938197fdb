//! The folder in which a judge leaves its counter-examples.

use std::collections::BTreeMap;
use std::path::Path;

use diablo_base::evidence::{CaseState, Counterexample};
use diablo_base::text::{bounded, holds_word};
use diablo_core::documents::remarks;
use diablo_host::files;
use diablo_proof::{Lab, Subject, counterexamples};

use crate::{Error, Result};

const MOST_CASES: usize = 5;
const MOST_FILES: usize = 20;
const MOST_FILE_BYTES: usize = 32 * 1024;

/// The folder itself stays, since an agent that was started ahead of time may write only that one.
pub(crate) fn clear(folder: &Path) -> Result<()> {
    let mut entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries.try_for_each(|entry| files::remove(&entry.path()))
}

/// Those that the reply names and that are not among the `known`, each as it did when Diablo ran it.
pub(crate) async fn confirm(
    lab: &Lab,
    subject: &Subject,
    reply: &str,
    known: &[Counterexample],
) -> Result<Vec<Counterexample>> {
    let all = read(&lab.context.launcher.environment.cases);
    let mut number = known.iter().map(|case| case.number).max().unwrap_or(0);
    let mut cases = Vec::new();

    for (id, command) in remarks::counterexamples(reply).into_iter().take(MOST_CASES) {
        let files = needed_by(&command, &all);
        let is_known = |case: &Counterexample| {
            case.command == command && case.files == files && case.state != CaseState::Unconfirmed
        };
        if subject.criteria.iter().any(|criterion| criterion.id == id)
            && !known.iter().any(is_known)
        {
            number += 1;
            cases.push(Counterexample::new(number, id, command, files));
        }
    }
    counterexamples::confirm(lab, subject, &mut cases).await?;
    lab.context.secrets.mask_inside(cases)
}

/// What to ask the judge again with, if it gave some and none is confirmed.
pub(crate) fn complaint(cases: &[Counterexample]) -> Option<String> {
    let accounts: Vec<_> = cases.iter().map(Counterexample::describe).collect();
    (!cases.is_empty() && !cases.iter().any(Counterexample::fails)).then(|| {
        format!(
            "Its counter-example is unconfirmed.\n{}\nWrite one that fails on an assertion or inside \
             the project's code, or reconsider the fault.",
            bounded(&accounts.join("\n"), 6000)
        )
    })
}

/// Refuses a number that names none.
pub(crate) fn require_known(numbers: &[u32], cases: &[Counterexample]) -> Result<()> {
    let known: Vec<_> = cases.iter().map(|case| case.number.to_string()).collect();
    match numbers
        .iter()
        .find(|number| !known.contains(&number.to_string()))
    {
        None => Ok(()),
        Some(number) if known.is_empty() => Err(Error::refused(
            format!("there is no counter-example {number}, nor any other"),
            "Leave out --drop-case.",
        )),
        Some(number) => Err(Error::refused(
            format!("there is no counter-example {number}"),
            format!("Give --drop-case one of: {}.", known.join(", ")),
        )),
    }
}

/// Plain files only: a link could lead to what the judge may not read.
fn read(folder: &Path) -> BTreeMap<String, String> {
    let walk = walkdir::WalkDir::new(folder)
        .follow_root_links(false)
        .sort_by_file_name()
        .into_iter();
    let entries = walk
        .filter_entry(|entry| entry.file_name() != "__pycache__")
        .flatten();
    let texts = entries
        .filter(|entry| entry.file_type().is_file())
        .filter_map(|entry| {
            let (text, is_whole) = files::read_start(entry.path(), MOST_FILE_BYTES).ok()?;
            let name = entry.path().strip_prefix(folder).ok()?.to_str()?.to_owned();
            (is_whole && !text.contains('\0')).then_some((name, text))
        });
    texts.take(MOST_FILES).collect()
}

/// The files that a command names, and those that these name. With none named, it may need any.
fn needed_by(command: &str, all: &BTreeMap<String, String>) -> BTreeMap<String, String> {
    let named: Vec<_> = all
        .iter()
        .filter(|(name, _)| command.contains(*name))
        .collect();
    let is_needed = |name: &str| {
        let stem = name.split(['/', '.']).next().unwrap_or(name);
        named.is_empty()
            || stem == "conftest"
            || named
                .iter()
                .any(|(own, text)| *own == name || holds_word(text, stem))
    };
    all.iter()
        .filter(|(name, _)| is_needed(name))
        .map(|(name, text)| (name.clone(), text.clone()))
        .collect()
}
