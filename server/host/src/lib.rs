//! The machine: processes and their sandbox, git, files and locks. It knows no test and no issue.

pub mod files;
pub mod git;
pub mod lock;
pub mod ports;
pub mod process;
pub mod repository;
pub mod threads;
