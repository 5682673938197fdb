//! The lines of a long output that tell what failed, which are often far from its end.

const LINES_AFTER: usize = 8;
const MOST_BYTES: usize = 4000;

/// Fed one line at a time.
#[derive(Debug, Default)]
pub struct Failures {
    /// Each with the offset in the output at which it starts.
    lines: Vec<(usize, String)>,
    bytes: usize,
    still_wanted: usize,
}

impl Failures {
    /// Whether the next line is worth decoding.
    pub fn wants(&self, line: &[u8]) -> bool {
        let may_tell = |byte: &u8| *byte == b' ' || byte.is_ascii_uppercase();
        self.bytes < MOST_BYTES && (self.still_wanted > 0 || line.iter().any(may_tell))
    }

    pub fn read(&mut self, offset: usize, line: &str) {
        let tells = pattern!(
            r"(?x) (?-u:\b)FAIL(?:ED|URE)?(?-u:\b) | ^\s*not\ ok | ^E\ {2,} | ^_{3,}\ .*\ _{3,}
            | panicked\ at | ^panic: | ^Traceback | ^\s*[A-Za-z]*Error[:\[\ ] | ^\s*[●✖✗×✕]\ 
            | (?:^|:\ )error(?:\[E[0-9]+\]|\ TS[0-9]+)?: | ^\s+[0-9]+\)\ "
        );
        if tells.is_match(line) {
            self.still_wanted = LINES_AFTER + 1;
        }

        if self.still_wanted > 0 && self.bytes < MOST_BYTES {
            self.still_wanted -= 1;
            self.bytes += line.len();
            self.lines.push((offset, line.trim_end().to_owned()));
        }
    }

    /// The tail, which starts at `offset`, led by the failures that came before it.
    pub fn before(&self, offset: usize, tail: &str) -> String {
        let earlier = self.lines.iter().filter(|(at, _)| *at < offset);
        let earlier: String = earlier.map(|(_, line)| format!("{line}\n")).collect();
        match earlier.is_empty() {
            true => tail.to_owned(),
            false => format!("[Failures further up:]\n{earlier}[…]\n{tail}"),
        }
    }
}
