//! Joins the parts. Each kind of step is a function that is handed only what it needs.

mod architect;
mod base_run;
mod branch;
pub(crate) mod brief;
mod commit;
pub(crate) mod delivery;
pub(crate) mod heartbeat;
mod judging;
mod landing;
mod main_loop;
pub(crate) mod merge;
mod oversight;
mod prompt;
pub(crate) mod proving;
mod reading;
mod relevance;
pub(crate) mod session;
mod settle;
mod stop;
mod turn;
pub(crate) mod update;
mod worker;

pub(crate) use main_loop::drive;
pub(crate) use settle::freeze;

/// How a command that was not refused ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    /// It did what was asked.
    Done,
    /// The view says why.
    Halted,
    /// A person speaks next.
    Waiting,
    Interrupted,
}
