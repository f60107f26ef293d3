//! `/console`: pages for humans, rendered here and complete without their script. A handler that
//! takes a `Viewer` has a session, and one that takes a `PostedForm` has a genuine form.

mod account;
mod approvals;
mod arguments;
mod assets;
mod chart;
mod connection;
mod connections;
mod consent;
mod decision_form;
mod diff;
mod entries;
mod escaper;
mod fields;
mod form;
mod ledger;
mod overview;
mod page;
mod passkey_prompt;
mod path_id;
mod queue;
mod routes;
mod security_headers;
mod session_cookie;
mod sign_in;
mod sign_in_redirect;
mod state;
mod tools;
mod viewer;
mod wording;

pub use self::{routes::*, state::*};
