//! What an actor would fetch first, handed over within a budget. All of it is read from commits, so
//! no link in the worktree leads anywhere.

use diablo_base::id::CommitId;
use diablo_core::prompts::Document;
use diablo_core::prompts::excerpts::{self, is_readable};
use diablo_ecosystems::definitions::{Kind, own_definitions};
use diablo_ecosystems::languages::{is_code, is_test};
use diablo_host::git::read::Reader;
use serde_json::{Value, json};

use super::relevance;
use super::turn::Turn;
use crate::Role;
use crate::judge::diff::HUGE_BYTES;

const MAP_BYTES: usize = 700;
const FILES_BYTES: usize = 7000;
const WHOLE_TEST_BYTES: u64 = 1200;
const MOST_NAMES: usize = 30;
const MOST_FILES: usize = 8;
const FEW_FILES: usize = 3;
const MOST_COMPARED: usize = 200;

/// For one who starts from the issue: a map, and the files and symbols that the issue names.
pub(super) fn from_issue(turn: &Turn) -> Value {
    let (reader, head) = (&turn.worktree.reader, &turn.state().work.head);
    let words = issue_text(turn);
    let names = excerpts::names_in(&words);
    let mut symbols = symbols_among(&names);

    let all = reader.paths(head);
    let all: Vec<_> = all
        .iter()
        .map(String::as_str)
        .filter(|path| !path.starts_with(".scratch/"))
        .collect();
    let is_named = |path: &str| {
        names.iter().any(|name| {
            let is_its_module = name
                .split(['.', ':'])
                .rev()
                .skip(1)
                .any(|part| part == stem(path));
            (is_its_module && relevance::is_product(path))
                || path
                    .strip_suffix(name)
                    .is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
        })
    };
    let mut paths: Vec<_> = all
        .iter()
        .filter(|path| is_named(path))
        .map(|path| path.to_string())
        .collect();

    let lines = reader.lines_with(&symbols);
    let defines = |path: &str, kinds: &[Kind]| {
        let text = reader
            .text(head, path)
            .filter(|text| text.len() as u64 <= HUGE_BYTES);
        own_definitions(path, &text.unwrap_or_default())
            .iter()
            .any(|one| symbols.contains(&one.name) && kinds.contains(&one.kind))
    };
    let mut holding: Vec<_> = lines
        .iter()
        .map(|(path, _)| path)
        .filter(|path| relevance::is_product(path))
        .collect();
    holding.dedup();
    // A variable may only happen to share a function's name, so it counts last.
    let defining = |kinds: &[Kind]| -> Vec<_> {
        let files = holding.iter().take(MOST_COMPARED);
        let files = files.filter(|path| defines(path, kinds)).take(MOST_FILES);
        files.map(|path| path.to_string()).collect()
    };
    let mut homes = defining(&[Kind::Function, Kind::Suite]);
    if homes.is_empty() {
        homes = defining(&[Kind::Other]);
    }
    paths.extend(homes);
    // A name that nothing defines may be a parameter or a field.
    let is_placed = !paths.is_empty();
    if !is_placed && holding.len() <= FEW_FILES {
        paths.extend(holding.into_iter().cloned());
    }

    let mut alike = relevance::functions_like(reader, head, &words);
    alike.retain(|(path, _)| !is_placed || paths.contains(path));
    // Where the likeliest is one that the issue names, a guess at another is only noise.
    if alike
        .first()
        .is_some_and(|(_, name)| symbols.contains(&name.as_str()))
    {
        alike.clear();
    }
    for (path, name) in &alike {
        paths.push(path.clone());
        symbols.push(name);
    }
    if paths.is_empty() {
        paths.extend(busiest(&lines, &symbols, |path| {
            !is_test(path) && !excerpts::is_prose(path)
        }));
    }
    let is_workers = turn.step.role == Some(Role::Worker);
    if is_workers {
        paths.extend(tests_for(&paths, &all, &lines, &symbols));
    }

    // A Worker who is shown the place need not look around.
    let map = (!is_placed || !is_workers).then(|| excerpts::map(&all, MAP_BYTES));
    json!({"map": map, "files": parts_of(reader, head, &paths, &symbols)})
}

/// For one who starts from the plan: the Target Files of the stage, or of every stage.
pub(super) fn from_plan(turn: &Turn) -> Value {
    let state = turn.state();
    let (plan, number) = (
        state.plan.parsed(),
        state.stage().map(|(number, _)| number.0),
    );
    let stages = plan.stages.iter().zip(1..);
    let stages = stages.filter(|(_, at)| number.is_none_or(|number| number == *at));
    let mut paths: Vec<_> = stages
        .flat_map(|(stage, _)| stage.target_files.clone())
        .collect();

    let planned = state.plan.frozen.as_ref().map_or("", |plan| &plan.text);
    let design = state.attempt.design.as_deref().unwrap_or_default();
    let words = format!("{design}\n{}\n{planned}", issue_text(turn));
    let symbols = symbols_among(&excerpts::names_in(&words));

    let (reader, head) = (&turn.worktree.reader, &state.work.head);
    if turn.step.role == Some(Role::Worker) && !paths.iter().any(|path| is_test(path)) {
        let all = reader.paths(head);
        let all: Vec<_> = all.iter().map(String::as_str).collect();
        paths.extend(tests_for(
            &paths,
            &all,
            &reader.lines_with(&symbols),
            &symbols,
        ));
    }
    json!({"files": parts_of(reader, head, &paths, &symbols)})
}

/// The file that holds most of the symbols, of those that `counts`.
fn busiest(
    lines: &[(String, String)],
    symbols: &[&str],
    counts: impl Fn(&str) -> bool,
) -> Option<String> {
    let files = lines
        .chunk_by(|one, next| one.0 == next.0)
        .filter(|lines| counts(&lines[0].0));
    let held = |lines: &[(String, String)]| {
        symbols
            .iter()
            .filter(|symbol| lines.iter().any(|(_, line)| line.contains(**symbol)))
            .count()
    };
    files
        .max_by_key(|lines| (held(lines), lines.len()))
        .map(|lines| lines[0].0.clone())
}

/// Where a new test would go: the test file named after a symbol or a source, or else the busiest.
fn tests_for(
    sources: &[String],
    all: &[&str],
    lines: &[(String, String)],
    symbols: &[&str],
) -> Option<String> {
    let mut names = symbols
        .iter()
        .copied()
        .chain(sources.iter().map(|path| stem(path)));
    let has_tests = |path: &str| is_test(path) && is_code(path, "");
    let named = names.find_map(|name| {
        all.iter()
            .find(|path| stem(path) == name && has_tests(path))
    });
    named
        .map(|path| path.to_string())
        .or_else(|| busiest(lines, symbols, has_tests))
}

/// A file's name, which its test file shares.
fn stem(path: &str) -> &str {
    let name = path.rsplit('/').next().unwrap_or(path);
    let name = name.split('.').next().unwrap_or(name);
    name.trim_start_matches("test_").trim_end_matches("_test")
}

/// Without Markdown's escapes in names.
fn issue_text(turn: &Turn) -> String {
    turn.material
        .brief
        .issue
        .iter()
        .map(|file| format!("{}\n", file.text.replace("\\_", "_")))
        .collect()
}

/// `Parser::read` and `parser.read` name both of their parts.
fn symbols_among<'a>(names: &[&'a str]) -> Vec<&'a str> {
    let symbols = names.iter().filter(|name| !name.contains(['/', '-']));
    let parts = symbols.flat_map(|name| name.split(['.', ':']));
    parts
        .filter(|part| part.len() > 2)
        .take(MOST_NAMES)
        .collect()
}

fn parts_of(
    reader: &Reader,
    commit: &CommitId,
    paths: &[String],
    symbols: &[&str],
) -> Vec<Document> {
    let (mut files, mut room) = (Vec::<Document>::new(), FILES_BYTES);
    for path in paths {
        if files.len() == MOST_FILES || files.iter().any(|file| file.name == *path) {
            continue;
        }
        let Some((size, text)) = reader.size(commit, path).zip(reader.text(commit, path)) else {
            continue;
        };

        let parts = match is_test(path) && size > WHOLE_TEST_BYTES {
            _ if size > HUGE_BYTES || !is_readable(path, &text) => {
                Some(format!("[{size} bytes, not shown]"))
            }
            true => Some(excerpts::sample(path, &text, symbols)),
            false => excerpts::relevant_parts(path, &text, symbols, room).or_else(|| {
                files
                    .is_empty()
                    .then(|| excerpts::sample(path, &text, symbols))
            }),
        };
        let Some(shown) = parts else { continue };
        room = room.saturating_sub(shown.len());
        files.push(Document {
            name: path.clone(),
            text: shown,
        });
    }
    files
}
