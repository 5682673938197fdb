//! The event log's meaning: its records, the state they fold into, and the step that comes next.
//! Nothing here knows a file, a clock or a process.

pub mod event;
pub mod halt;
pub mod line;
pub mod narrate;
pub mod next;
pub mod passages;
pub mod progress;
pub mod report;
pub mod state;
pub mod usage;

#[cfg(test)]
mod tests;
