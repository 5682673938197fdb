//! Finds the functions that an issue is about when it speaks of behaviour and names none.

use std::collections::{BTreeMap, BTreeSet};

use diablo_base::id::CommitId;
use diablo_base::pattern;
use diablo_ecosystems::definitions::{self, Kind};
use diablo_ecosystems::languages::{is_code, is_document, is_generated, is_test};
use diablo_host::git::read::Reader;

const MOST_WORDS: usize = 60;
const MOST_FILES: usize = 6;
const MOST_FUNCTIONS: usize = 2;

pub(super) fn is_product(path: &str) -> bool {
    let is_sample =
        pattern!(r"(?:^|/)_?(?:examples?|samples?|benche?s?|benchmarks?)/").is_match(path);
    is_code(path, "")
        && !(is_test(path) || is_document(path) || is_generated(path, "") || is_sample)
}

/// Each with its path, the likeliest first.
pub(super) fn functions_like(
    reader: &Reader,
    head: &CommitId,
    issue: &str,
) -> Vec<(String, String)> {
    let words = pattern!(r"[A-Za-z]{4,}")
        .find_iter(issue)
        .map(|word| word.as_str());
    let words: Vec<_> = BTreeSet::from_iter(words.take(10 * MOST_WORDS))
        .into_iter()
        .take(MOST_WORDS)
        .collect();
    let wanted = stems(issue);

    let mut held: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for (path, line) in reader.lines_with(&words) {
        if is_product(&path) {
            held.entry(path)
                .or_default()
                .extend(&stems(&line) & &wanted);
        }
    }
    let mut paths: Vec<_> = held.keys().collect();
    paths.sort_by_key(|path| std::cmp::Reverse(held[*path].len()));

    let texts: Vec<_> = paths
        .into_iter()
        .take(MOST_FILES)
        .filter_map(|path| Some((path.as_str(), reader.text(head, path)?)))
        .collect();
    likeliest(&texts, &wanted)
}

/// A word counts for more the fewer functions hold it, and most in a function's name.
fn likeliest(files: &[(&str, String)], wanted: &BTreeSet<String>) -> Vec<(String, String)> {
    let functions = files.iter().flat_map(|(path, text)| {
        let all = definitions::in_file(path, text)
            .into_iter()
            .filter(|one| one.kind == Kind::Function);
        all.map(move |one| (*path, one.name, stems(&text[one.bytes])))
    });
    let functions: Vec<_> = functions.collect();
    let rarity = |stem: &String| {
        let holders = functions
            .iter()
            .filter(|(.., stems)| stems.contains(stem))
            .count();
        ((functions.len() + 1) as f64 / (holders as f64 + 0.5)).ln()
    };
    let rarities: BTreeMap<_, _> = wanted.iter().map(|stem| (stem, rarity(stem))).collect();
    let sum = |stems: &BTreeSet<String>| {
        stems
            .iter()
            .filter_map(|stem| rarities.get(stem))
            .sum::<f64>()
    };

    let scored = functions.iter().map(|(path, name, held)| {
        (
            sum(held) / (held.len() as f64 + 20.0).powf(0.3) + sum(&stems(name)),
            path,
            name,
        )
    });
    let mut scored: Vec<_> = scored.filter(|(score, ..)| *score > 0.0).collect();
    scored.sort_by(|one, other| other.0.total_cmp(&one.0));
    scored
        .iter()
        .take(MOST_FUNCTIONS)
        .map(|(_, path, name)| (path.to_string(), name.to_string()))
        .collect()
}

/// The parts of each word and name, cut short so that their forms meet.
fn stems(text: &str) -> BTreeSet<String> {
    let parts = pattern!(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}")
        .find_iter(text)
        .map(|part| part.as_str().to_lowercase());
    parts
        .map(|part| format!("{:.6}", pattern!("(?:ing|ed|es|e|s)$").replace(&part, "")))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_is_found_by_what_it_does() {
        let code = "def load(path):\n    return open(path)\n\ndef split_header(value):\n    return value.split(QUOTE)\n\n\
                    def save(path, value):\n    pass\n";
        let found = likeliest(
            &[("a.py", code.into())],
            &stems("Quoted values in headers are cut"),
        );
        assert_eq!(found[0].1, "split_header");
    }
}
