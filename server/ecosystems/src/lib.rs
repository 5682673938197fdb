//! What Diablo knows of each language, test runner and toolchain. It knows no file, process or git.
//!
//! Each has one file, with one table, under [`languages`], [`runners`] or [`toolchains`]. The other
//! modules work from those tables.

#[macro_use]
extern crate diablo_base;

pub mod definitions;
pub mod installs;
pub mod junit;
pub mod languages;
pub mod output;
mod patterns;
pub mod runners;
pub mod scripts;
pub mod shell;
mod syntax;
pub mod test_changes;
pub mod toolchains;
pub mod wrong_versions;
