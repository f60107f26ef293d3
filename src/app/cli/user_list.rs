//! Users, people and passkeys, as tables and as JSON.

use serde_json::json;

use super::connection_list::limit_names;
use super::output;
use crate::adapters::http::admin::{PersonBody, UserBody};
use crate::app::admin::summarize_users;
use crate::app::compose::Backends;
use crate::domain::identity::Passkey;
use crate::domain::primitives::{TenantName, escape_hidden};
use crate::ports::inbound::UserSummary;
use crate::ports::store::NameQuery;

pub async fn users(backends: &Backends, tenant: &TenantName, as_json: bool) -> anyhow::Result<()> {
    let users = backends.stores.identity.users(tenant).await?;
    let all =
        summarize_users(&backends.stores, &backends.config.admission(), tenant, users).await?;
    if as_json {
        return output::json(&Vec::from_iter(all.into_iter().map(UserBody::from)));
    }
    let yes_or_no = |is_set| if is_set { "yes" } else { "no" }.to_owned();
    let rows = all.into_iter().map(|UserSummary { user, person, profile }| {
        [
            user.name.to_string(),
            user.roles.to_string(),
            user.status().to_string(),
            yes_or_no(user.password_hash.is_some()),
            yes_or_no(user.token.is_some()),
            user.created_at.date(),
            profile.map_or("none".to_owned(), |it| it.to_string()),
            person.map_or("no".to_owned(), |it| escape_hidden(&it.label()).into_owned()),
        ]
    });
    output::table(
        ["NAME", "ROLE", "STANDING", "PASSWORD", "TOKEN", "CREATED", "PROFILE", "SINGLE SIGN-ON"],
        rows,
    )
}

pub async fn people(backends: &Backends, tenant: &TenantName, as_json: bool) -> anyhow::Result<()> {
    let all = backends.stores.people.find_people(tenant, &NameQuery::default()).await?;
    if as_json {
        return output::json(&Vec::from_iter(all.into_iter().map(PersonBody::from)));
    }
    let rows = all.iter().map(|(person, limits)| {
        [
            person.principal().to_string(),
            escape_hidden(&person.label()).into_owned(),
            limits.revoked_at.map_or("enabled", |_| "disabled").to_owned(),
            limit_names(limits),
        ]
    });
    output::table(["PRINCIPAL", "NAME", "STANDING", "LIMITS"], rows)
}

pub fn passkeys(passkeys: &[Passkey], as_json: bool) -> anyhow::Result<()> {
    if as_json {
        let described = |it: &Passkey| {
            let (Passkey { id, label, created_at, .. }, fingerprint) = (it, it.key.fingerprint());
            json!({"id": id, "label": label, "fingerprint": fingerprint, "created_at": created_at})
        };
        return output::json(&Vec::from_iter(passkeys.iter().map(described)));
    }
    let rows = passkeys.iter().map(|it| {
        [
            it.id.to_string(),
            escape_hidden(&it.label).into_owned(),
            it.key.fingerprint(),
            it.created_at.date(),
        ]
    });
    output::table(["ID", "LABEL", "FINGERPRINT", "CREATED"], rows)
}
