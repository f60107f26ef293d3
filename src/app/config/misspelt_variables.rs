//! Telling a nested key that lost its `__` from a variable that is not meant for us. To ignore
//! `DOORWARD_BRAIN_CONFIDENTIAL_FOLDERS` would leave those folders open.

use super::search::SearchSection;
use globset::Glob;

use super::approvals::ApprovalsSection;
use super::brain::BrainSection;
use super::flow::{FlowSection, SecretsSection};
use super::limits::LimitsSection;
use super::oauth::OAuthSection;
use super::read_table::fields_of;
use super::upstream::UpstreamSection;

const SECRETS: [&str; 4] = ["database_url", "signing_key", "token", "human_token"];
const SECRET_SOURCES: &[&str] = &["env", "file"];

/// The dotted key that reads as `flat` with `_` for each dot. In it, `*` stands for a name.
pub fn meant_by(flat: &str) -> Option<String> {
    nested_keys().into_iter().find(|key| {
        Glob::new(&key.replace('.', "_")).is_ok_and(|glob| glob.compile_matcher().is_match(flat))
    })
}

fn nested_keys() -> Vec<String> {
    let of_a_tenant = [
        ("brain", fields_of::<BrainSection>()),
        ("approvals", fields_of::<ApprovalsSection>()),
        ("search", fields_of::<SearchSection>()),
        ("flow", fields_of::<FlowSection>()),
        ("secrets", fields_of::<SecretsSection>()),
        ("upstreams.*", fields_of::<UpstreamSection>()),
        ("upstreams.*", &["env.*", "headers.*"]),
    ];
    let of_the_install = [
        ("limits", fields_of::<LimitsSection>()),
        ("oauth", fields_of::<OAuthSection>()),
        ("zones", &["*"]),
    ];
    let secrets = SECRETS.map(|secret| (secret, SECRET_SOURCES));
    let keys = |(table, fields): (&'static str, &'static [&'static str])| {
        fields.iter().map(move |field| format!("{table}.{field}"))
    };
    let top = of_a_tenant.into_iter().chain(of_the_install).chain(secrets).flat_map(keys);
    top.chain(of_a_tenant.into_iter().flat_map(keys).map(|key| format!("tenants.*.{key}")))
        .collect()
}
