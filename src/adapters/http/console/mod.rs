//! `/console`: pages for humans, rendered here and complete without their script. A handler that
//! takes a `Viewer` has a session, and one that takes a `PostedForm` has a genuine form.

mod account;
mod approval_queue;
mod approvals;
mod argument_view;
mod assets;
mod chart;
mod connection_detail;
mod connection_list;
mod consent;
mod decision_form;
mod diff;
mod form_fields;
mod html_escaper;
mod human_format;
mod ledger;
mod ledger_change_text;
mod ledger_entry_text;
mod ledger_export;
mod not_allowed;
mod note_changes;
mod overview;
mod page_layout;
mod passkey_prompt;
mod path_id;
mod posted_form;
mod routes;
mod security_headers;
mod session_cookie;
mod sign_in;
mod sign_in_redirect;
mod sso;
mod state;
mod tools;
mod upstream_login;
mod users;
mod viewer;

pub use self::{routes::*, state::*};
