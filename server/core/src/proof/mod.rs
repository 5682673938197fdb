//! What counts as proven.

pub mod citation;
pub mod judge;
pub mod reaction;
pub mod unfit;
