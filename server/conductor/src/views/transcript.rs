//! What the agents and the commands did, read as it grows and in bounded memory.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::PathBuf;

use diablo_base::id::StepId;
use diablo_base::text::{fenced, markdown_with_code, printable};
use diablo_core::history::event::{Event, Record};
use diablo_core::history::passages::{self, Ends, PassageKind};
use diablo_core::history::state::State;
use serde::Serialize;
use serde_json::Value;

use crate::{Entry, Follower, Paths, Result, Role};

/// A longer line is passed over.
const LONGEST_RECORD: u64 = 4 * 1024 * 1024;

/// One thing that was said or done.
#[derive(Debug, Clone, Serialize)]
pub struct Passage {
    /// The step that it belongs to or follows. 0 before the first.
    pub step: u32,
    pub role: Option<Role>,
    pub kind: PassageKind,
    pub text: String,
}

impl Passage {
    /// For a document, in which none of the words act as markup.
    pub fn markdown(&self) -> String {
        match self.kind {
            PassageKind::Step => format!("\n## {}\n", markdown_with_code(&self.text)),
            PassageKind::Event => format!("\n- {}\n", markdown_with_code(&self.text)),
            PassageKind::Person => format!("\nYou:\n\n{}\n", fenced(&self.text)),
            PassageKind::Tool | PassageKind::Command => {
                format!("\n{}\n", fenced(&format!("$ {}", self.text)))
            }
            PassageKind::Diff => format!("{}\n", fenced(&self.text).replacen('\n', "diff\n", 1)),
            PassageKind::Result => format!("{}\n", fenced(&self.text)),
            _ => format!(
                "\n{}\n",
                self.text
                    .lines()
                    .map(|line| markdown_with_code(line) + "  \n")
                    .collect::<String>()
                    .trim_end()
            ),
        }
    }
}

/// Follows an issue's log together with its steps' files.
#[derive(Debug)]
pub struct Transcript {
    log: Follower,
    step: StepFiles,
}

#[derive(Debug)]
struct StepFiles {
    paths: Paths,
    id: StepId,
    role: Option<Role>,
    only: Option<u32>,
    records: Lines,
    output: Lines,
    printed: Ends,
    /// An ACP agent repeats a call's title as the call goes on.
    last_call: Option<(Value, String)>,
}

/// A file that is read up to its last whole line.
#[derive(Debug, Default)]
struct Lines {
    path: PathBuf,
    offset: u64,
}

impl Transcript {
    /// With `only`, it shows that step alone.
    pub fn new(paths: &Paths, only: Option<u32>) -> Self {
        let step = StepFiles {
            paths: paths.clone(),
            id: StepId::default(),
            role: None,
            only,
            records: Lines::default(),
            output: Lines::default(),
            printed: Ends::default(),
            last_call: None,
        };
        Self {
            log: Follower::new(&paths.log()),
            step,
        }
    }

    /// Shows what has been added since the last call.
    pub fn advance(&mut self, mut show: impl FnMut(Passage)) -> Result<()> {
        self.log
            .advance(|before, record| self.step.take(before, record, &mut show))?;
        self.step.read_on(&mut show);
        Ok(())
    }
}

impl StepFiles {
    fn take(&mut self, before: &State, record: &Record, show: &mut dyn FnMut(Passage)) {
        if matches!(
            record.event,
            Event::StepStart(_) | Event::StepEnd(_) | Event::RunClose { .. } | Event::Merged { .. }
        ) {
            self.read_on(show);
            self.end_output(show);
        }

        let sentence = Entry::of(before, record).text.unwrap_or_default();
        match &record.event {
            Event::StepStart(step) => {
                let folder = self.paths.step(step.step);
                (self.id, self.role) = (step.step, step.role);
                self.records = Lines {
                    path: folder.join("transcript.jsonl"),
                    offset: 0,
                };
                self.output = Lines {
                    path: folder.join("output.log"),
                    offset: 0,
                };
                self.show(
                    PassageKind::Step,
                    format!("Step {}: {}", step.step.0, step.label()),
                    show,
                );
            }
            Event::StepEnd(end) => {
                let so_far = before.steps.usage.tokens.unwrap_or(0);
                let tokens = end.usage.tokens.map(|tokens| {
                    format!(
                        ". {tokens} tokens, {} so far",
                        so_far.saturating_add(tokens)
                    )
                });
                self.show(
                    PassageKind::Event,
                    sentence + &tokens.unwrap_or_default(),
                    show,
                );
            }
            // The step's own transcript has it, in its place.
            Event::Steered { .. } if before.steps.in_flight.is_some() => {}
            Event::Steered { text, .. } | Event::Note { text } | Event::Said { text, .. } => {
                self.show(PassageKind::Person, printable(text), show);
            }
            _ => self.show(PassageKind::Event, sentence, show),
        }
    }

    fn is_wanted(&self) -> bool {
        self.only.is_none_or(|only| only == self.id.0)
    }

    fn show(&self, kind: PassageKind, text: String, show: &mut dyn FnMut(Passage)) {
        if self.is_wanted() && !text.is_empty() {
            show(Passage {
                step: self.id.0,
                role: self.role,
                kind,
                text,
            });
        }
    }

    fn end_output(&mut self, show: &mut dyn FnMut(Passage)) {
        let printed = self.printed.take();
        self.show(PassageKind::Result, printed, show);
    }

    fn read_on(&mut self, show: &mut dyn FnMut(Passage)) {
        if !self.is_wanted() {
            return;
        }

        let (mut records, mut output) = (
            std::mem::take(&mut self.records),
            std::mem::take(&mut self.output),
        );
        records.each(|line| {
            let record: Value = serde_json::from_str(line).unwrap_or_default();
            let call = &record["tool"]["toolCallId"];
            for (kind, text) in passages::of_record(&record) {
                let is_repeated = kind == PassageKind::Tool
                    && !call.is_null()
                    && self.last_call.replace((call.clone(), text.clone())) == self.last_call;
                if !is_repeated {
                    self.show(kind, text, show);
                }
            }
        });
        output.each(|line| match line.strip_prefix("$ ") {
            Some(command) => {
                self.end_output(show);
                self.show(PassageKind::Command, printable(command), show);
            }
            None => self.printed.push(line),
        });
        (self.records, self.output) = (records, output);
    }
}

impl Lines {
    fn each(&mut self, mut take: impl FnMut(&str)) -> Option<()> {
        let mut file = BufReader::new(File::open(&self.path).ok()?);
        file.seek(SeekFrom::Start(self.offset)).ok()?;

        let mut line = Vec::new();
        loop {
            line.clear();
            let read = (&mut file)
                .take(LONGEST_RECORD)
                .read_until(b'\n', &mut line)
                .ok()? as u64;
            if line.pop() == Some(b'\n') {
                take(&String::from_utf8_lossy(&line));
            } else if read < LONGEST_RECORD {
                return Some(());
            }
            self.offset += read;
        }
    }
}
