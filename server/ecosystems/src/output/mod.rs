//! Reads what commands print and report.

mod count;
mod failures;
mod programs;
mod results;
mod traces;

pub use failures::Failures;
pub use programs::{first_program_on_path, missing_program};
pub use results::Results;
pub use traces::{broke_loading, ending_of, gist, is_named_by, own_name};
