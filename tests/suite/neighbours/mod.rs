//! One costly caller, or one sick part, hurts nobody else. `scripts/bench crowd` has the timings.

mod callers;
mod notes;
mod parts;
mod upstreams;
