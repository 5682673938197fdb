//! What the words of a failure show.

use diablo_base::evidence::Ending;

use crate::patterns::{compiled, joined};
use crate::{languages, runners};

pub fn ending_of(output: &str) -> Ending {
    let asserted = languages::each(|language| language.errors.asserted);
    if joined!(asserted.chain(runners::each(|runner| runner.asserted))).is_match(output) {
        Ending::Asserted
    } else if joined!(languages::each(|language| language.errors.ill_typed)).is_match(output) {
        Ending::IllTyped
    } else {
        Ending::Crashed
    }
}

/// A test's name without its file and its suites before it, or its parameters after it.
pub fn own_name(test: &str) -> &str {
    let last = pattern!(r"::| > |#").split(test).last().unwrap_or(test);
    let in_code = pattern!(r"^(?:[\w$]+\.)*([\w$]+)(?:\[.*\]|\(.*\)|/.*)?$").captures(last);
    let is_file = pattern!(r"^[^:]*\.(?:[a-z]{1,3}|java)$").is_match(test);
    in_code
        .and_then(|found| found.get(1))
        .filter(|_| !is_file)
        .map_or(last, |name| name.as_str())
}

/// Whether a trace shows the file missing, or failing at its top level, while something imported it.
pub fn broke_loading(output: &str, path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let stem = name.split('.').next().unwrap_or(name);
    let not_found = pattern!(
        r"(?m)^.*(?:Can't locate .* in @INC|cannot load such file|Failed opening required|module '.*' not found|fatal error: .*No such file).*$"
    );

    let traces = languages::each(|language| language.errors.while_loading).map(compiled);
    let mut frames = traces.flat_map(|trace| trace.captures_iter(output));
    not_found
        .find_iter(output)
        .any(|line| line.as_str().contains(stem))
        || frames.any(|frame| frame.get(1).is_none_or(|file| file.as_str() == name))
}

/// Whether a command, or a line of its output that does not report a pass, names a file or a test.
pub fn is_named_by(name: &str, command: &str, output: &str) -> bool {
    let file = name.rsplit('/').next().unwrap_or(name);
    let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
    let passes = pattern!(r"^\s*(?:PASS|ok|✓|✔|Running)\s|\bPASSED\b|\.\.\. ok$|^\S+ [.s]+ +\[");

    let mut lines = output
        .lines()
        .filter(|line| !passes.is_match(line))
        .chain([command]);
    lines.any(|line| diablo_base::text::holds_word(line, stem))
}

/// The few lines of a failed install that name its cause, without the compiler's own.
pub fn gist(output: &str) -> String {
    const MOST_LINES: usize = 6;
    let is_telling = pattern!(
        r"(?i)\berror\b|\bERR[!_]|not found|no such file|denied|could not|cannot|no matching"
    );
    let mut lines: Vec<_> = output
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .collect();
    if lines.len() > MOST_LINES && lines.iter().any(|line| is_telling.is_match(line)) {
        lines.retain(|line| is_telling.is_match(line));
    }
    lines.dedup();
    if lines.len() > MOST_LINES {
        lines.drain(MOST_LINES / 2..lines.len() - MOST_LINES / 2);
    }
    lines
        .iter()
        .map(|line| diablo_base::text::headline(line, 240))
        .collect::<Vec<_>>()
        .join("\n")
}
