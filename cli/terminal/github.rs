//! What GitHub Actions reads in a job's output. A line there that starts with `::` is a command.

use std::borrow::Cow;
use std::io::Write;
use std::sync::LazyLock;

use diablo_conductor::{Mark, Secrets, printable};

/// GitHub shows this many errors of a step, and as many warnings.
const MOST_SHOWN: usize = 10;

pub fn is_there() -> bool {
    static IS_THERE: LazyLock<bool> =
        LazyLock::new(|| std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| !value.is_empty()));
    *IS_THERE
}

/// Text in which no command is left. A space of no width breaks each up.
pub fn defused(text: Cow<'_, str>) -> Cow<'_, str> {
    if !is_there() {
        return text;
    }
    let lines = text
        .split_inclusive('\n')
        .map(|line| match line.trim_start().starts_with("::") {
            true => line.replacen("::", ":\u{200b}:", 1),
            false => line.to_owned(),
        });
    lines
        .collect::<String>()
        .replace("##[", "##\u{200b}[")
        .into()
}

/// On standard error, so that the markdown or the JSON stays whole.
pub fn annotate(marks: &[Mark], secrets: &Secrets) {
    let message = |text: &str| {
        printable(&secrets.mask(text))
            .replace('%', "%25")
            .replace('\n', "%0A")
    };
    for (level, fails) in [("error", true), ("warning", false)] {
        for mark in marks
            .iter()
            .filter(|mark| mark.fails == fails)
            .take(MOST_SHOWN)
        {
            let file = message(&mark.path).replace(':', "%3A").replace(',', "%2C");
            let _ = writeln!(
                std::io::stderr(),
                "::{level} file={file},line={},title=Diablo::{}",
                mark.line,
                message(&mark.text)
            );
        }
    }
}
