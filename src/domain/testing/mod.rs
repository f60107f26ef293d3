//! Test values, and the tests that span the whole domain.

pub mod fixtures;
pub mod fuzz;
mod stored_format;
