//! The scales and settings by which access is granted.

mod authority_version;
mod classification;
mod folder_access;
mod grant;
mod name_pattern;
mod scope;
mod trust;
mod zone;

pub use self::{
    authority_version::*, classification::*, folder_access::*, grant::*, name_pattern::*, scope::*,
    trust::*, zone::*,
};
