//! One tenant's tools, and the pins of its upstreams.

mod pinning;
mod tenant;
mod work_limiter;

pub use self::{pinning::*, tenant::*, work_limiter::*};
