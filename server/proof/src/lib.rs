//! What is proven of a change, given two commits and some settings. It knows no issue, plan, agent
//! or log.
//!
//! [`next_step`] says what to find out, [`perform`] finds it, and [`verdict`] says what it adds up
//! to. Only `perform` has effects.

#[macro_use]
extern crate diablo_base;

pub mod change;
pub mod checkouts;
mod context;
mod evidence;
mod lab;
mod memory;
mod next;
mod runner;
mod steps;
mod subject;
pub mod verdict;

pub use context::{Context, Places, Settings, Watcher};
pub use evidence::{Evidence, Fault, FaultKind, Found, Survey};
pub use lab::{Lab, Site};
pub use memory::Memory;
pub use next::{Request, Step, next_step};
pub use steps::{baseline, counterexamples, hidden, perform, perform_all};
pub use subject::{Allowed, Criterion, Occasion, Subject, Work};
pub use verdict::{Verdict, verdict};
