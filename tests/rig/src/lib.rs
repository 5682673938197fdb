//! A throwaway repository with the real `diablo`, git and agents in it. Only the model is scripted, on loopback.

mod editors;
mod http;
mod lsp;
mod model;
mod sandbox;
pub mod shop;
mod terminal;
mod wire;

use std::time::{Duration, Instant};

pub use http::{Request, Response, Server};
pub use lsp::LspClient;
pub use model::{Call, Model, Reply, Step, bash, checklist, plan, say, write_command, writes_plan};
pub use sandbox::{ISSUE, ISSUE_PATH, Sandbox, source, tools};
pub use terminal::Terminal;

/// Polls until there is a value. The deadline only ends a test that has failed; it measures nothing.
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(
            started.elapsed() < Duration::from_secs(120),
            "gave up waiting for {what}"
        );
        // Some probes start a process, so a long wait must not keep a core busy.
        let pause = started.elapsed() / 5;
        std::thread::sleep(pause.clamp(Duration::from_millis(20), Duration::from_millis(250)));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut probe: impl FnMut() -> bool) {
    wait_for(what, || probe().then_some(()));
}

/// `.ci/run` tries every point of a sweep. By default one in `sample` is tried.
pub fn stride(sample: usize) -> usize {
    match std::env::var_os("DIABLO_TEST_EVERY_POINT") {
        Some(_) => 1,
        None => sample,
    }
}

/// Assertions that show the whole text when they fail.
pub trait Text {
    fn has(&self, part: &str) -> &Self;
    fn lacks(&self, part: &str) -> &Self;
}

impl Text for str {
    #[track_caller]
    fn has(&self, part: &str) -> &Self {
        assert!(self.contains(part), "{part:?} is not in:\n{self}");
        self
    }

    #[track_caller]
    fn lacks(&self, part: &str) -> &Self {
        assert!(!self.contains(part), "{part:?} is in:\n{self}");
        self
    }
}

/// One test for each row, which calls `$check` with the row's arguments.
#[macro_export]
macro_rules! cases {
    ($check:ident: $($(#[$mark:meta])* $name:ident($($argument:expr),* $(,)?);)*) => {
        $(#[test] $(#[$mark])* fn $name() { $check($($argument),*); })*
    };
}
