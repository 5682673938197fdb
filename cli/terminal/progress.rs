//! Shows a run as it goes: a line per finished step, and under them the step in flight.

use std::io::IsTerminal;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use diablo_conductor::{Entry, Live, Milestone, Tone, Update, duration};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressState, ProgressStyle};

use super::{BOLD, DIM, GREEN, Line, RED, YELLOW};
use crate::args::Format;

/// Without a terminal, the step in flight gets a line at most this often.
const PLAIN_PACE: Duration = Duration::from_secs(10);

/// Clones share one screen, so the conductor's observer and the command can each hold one.
#[derive(Clone)]
pub struct Progress {
    format: Format,
    shown: Arc<Mutex<Shown>>,
}

/// What is on the screen of the step in flight: a spinner, or the latest plain line.
#[derive(Default)]
struct Shown {
    bar: Option<ProgressBar>,
    last_line: Option<(Instant, String)>,
}

/// Only on a terminal that can redraw, and when no flag asks for plain lines or JSON.
pub fn animates(format: Format) -> bool {
    !format.plain
        && !format.json
        && std::io::stdout().is_terminal()
        && std::env::var("TERM").is_ok_and(|term| term != "dumb")
}

pub fn live_line(live: &Live) -> Line {
    let cost = live.usage.to_string();
    let facts = [
        duration(live.elapsed_ms()),
        if cost.is_empty() {
            cost
        } else {
            format!("cost {cost}")
        },
        live.doing(),
    ];
    let facts: Vec<_> = facts.into_iter().filter(|fact| !fact.is_empty()).collect();
    Line::new()
        .styled(BOLD, &live.label)
        .styled(DIM, format!("  {}", facts.join(" · ")))
}

impl Progress {
    pub fn new(format: Format) -> Self {
        Self {
            format,
            shown: Arc::default(),
        }
    }

    fn shown(&self) -> std::sync::MutexGuard<'_, Shown> {
        self.shown.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn show(&self, update: Update) {
        match update {
            Update::Logged(entry) => self.logged(&entry),
            Update::Live(live) => self.live(live),
        }
    }

    fn logged(&self, entry: &Entry) {
        if matches!(
            entry.milestone,
            Some(Milestone::RunOpened | Milestone::StepStarted)
        ) {
            crate::detach::announce_start();
        }

        if self.format.json {
            super::json(&entry.event);
            return;
        }

        // The closing summary says these at length.
        let Some(text) = entry.text.as_ref().filter(|_| {
            !matches!(
                entry.milestone,
                Some(
                    Milestone::Halted
                        | Milestone::TurnFailed
                        | Milestone::MergeFailed
                        | Milestone::GateOpened
                )
            )
        }) else {
            return;
        };

        let (style, mark) = match entry.tone {
            Tone::Good => (GREEN, "✓"),
            Tone::Bad => (RED, "✗"),
            Tone::Attention => (YELLOW, "!"),
            _ => (DIM, "·"),
        };
        self.clear();
        Line::new()
            .styled(style, mark)
            .plain(" ")
            .plain(text)
            .print();
    }

    /// A spinner where the terminal animates, and otherwise a plain line now and then.
    fn live(&self, live: Live) {
        crate::detach::announce_start();
        let mut shown = self.shown();
        if animates(self.format) {
            // Drawn at each tick, so that the clock runs between updates.
            let line = move |_: &ProgressState, out: &mut dyn std::fmt::Write| {
                let _ = out.write_str(
                    &Line::new()
                        .plain("  ")
                        .then(&live_line(&live))
                        .fitted()
                        .render()[2..],
                );
            };
            let style = ProgressStyle::with_template("{spinner} {line}")
                .unwrap_or_else(|_| ProgressStyle::default_spinner());
            let bar = shown.bar.get_or_insert_with(|| {
                ProgressBar::with_draw_target(None, ProgressDrawTarget::stdout())
            });
            bar.set_style(style.with_key("line", line));
            bar.enable_steady_tick(Duration::from_millis(100));
        } else if !self.format.json
            && live.elapsed_ms() > 1000
            && shown
                .last_line
                .as_ref()
                .is_none_or(|(at, label)| *label != live.label || at.elapsed() > PLAIN_PACE)
        {
            Line::new().plain("  ").then(&live_line(&live)).print();
            shown.last_line = Some((Instant::now(), live.label));
        }
    }

    /// Takes the step in flight off the screen.
    pub fn clear(&self) {
        if let Some(bar) = self.shown().bar.take() {
            bar.finish_and_clear();
        }
    }
}
