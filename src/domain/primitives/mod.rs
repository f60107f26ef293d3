//! The values that everything else is made of.

mod base64_url;
mod client_id;
mod digest;
mod escape;
mod id;
mod invalid;
mod json;
mod name;
mod normalize;
mod note_path;
mod time;
mod web_address;

pub use self::{
    base64_url::*, client_id::*, digest::*, escape::*, id::*, invalid::*, json::*, name::*,
    normalize::*, note_path::*, time::*, web_address::*,
};
