//! The event log's meaning: its records, the state they fold into, and the step that comes next.
//! Nothing here knows a file, a clock or a process.

pub(crate) mod event;
mod line;
pub(crate) mod narrate;
pub(crate) mod next;
pub(crate) mod report;
pub(crate) mod state;
pub(crate) mod usage;

#[cfg(test)]
mod tests;
