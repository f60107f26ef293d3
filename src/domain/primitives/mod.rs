//! The values that everything else is made of.

mod base64_url;
mod client_id;
mod digest;
mod escape_hidden_chars;
mod id;
mod json;
mod name;
mod normalize;
mod note_path;
mod principal;
mod time;
mod url_checks;
mod validation_error;

pub use self::{
    base64_url::*, client_id::*, digest::*, escape_hidden_chars::*, id::*, json::*, name::*,
    normalize::*, note_path::*, principal::*, time::*, url_checks::*, validation_error::*,
};
