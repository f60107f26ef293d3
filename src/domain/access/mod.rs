//! The scales and settings by which access is granted.

mod authority_version;
mod classification;
mod flow_policy;
mod folder_access;
mod grant;
mod groups;
mod marks;
mod name_pattern;
mod profile;
mod scope;
mod trust;
mod zone;

pub use self::{
    authority_version::*, classification::*, flow_policy::*, folder_access::*, grant::*, groups::*,
    marks::*, name_pattern::*, profile::*, scope::*, trust::*, zone::*,
};
