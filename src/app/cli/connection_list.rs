//! Connections and their limits, in words.

use super::output;
use crate::adapters::http::admin::ConnectionBody;
use crate::app::admin::summarize;
use crate::app::compose::Backends;
use crate::app::identity::labels;
use crate::domain::access::{GrantEntry, Grants, Mark};
use crate::domain::identity::PersonLimits;
use crate::domain::primitives::{Folder, ProfileName, TenantName, UserName, escape_hidden};
use crate::ports::inbound::ConnectionSummary;
use crate::ports::store::ConnectionQuery;

pub async fn print(backends: &Backends, tenant: &TenantName, as_json: bool) -> anyhow::Result<()> {
    let Backends { stores, database, config, .. } = backends;
    let mut found = stores.identity.find_connections(tenant, &ConnectionQuery::default()).await?;
    found.reverse();
    let all = summarize(stores, database, &config.admission(), found).await?;
    let labels =
        labels(stores, tenant, all.iter().filter_map(|it| it.connection.person()).collect())
            .await?;
    if as_json {
        return output::json(&Vec::from_iter(
            all.into_iter().map(|it| ConnectionBody::new(it, &labels)),
        ));
    }
    let rows = all.iter().map(|summary @ ConnectionSummary { connection, .. }| {
        let or_none = |text: Option<&str>| escape_hidden(text.unwrap_or("none")).into_owned();
        let disabled = match summary.is_orphaned {
            true if summary.lacks_profile => " (no profile)",
            true => " (disabled)",
            false => "",
        };
        [
            connection.name.to_string(),
            connection.principal.to_string(),
            or_none(connection.identity().map(|it| &*it.subject)),
            connection.zone.to_string(),
            summary.trust.to_string(),
            connection.write_floor.to_string(),
            folder_names(&connection.folders.read),
            folder_names(connection.folders.writable()),
            or_none(connection.owner.as_ref().map(UserName::as_str)) + disabled,
            summary.status.to_string(),
            connection.expires_at.map_or_else(|| "never".to_owned(), |end| end.date()),
            mark_names(&summary.marks.all),
            grant_names(&connection.grants),
            or_none(
                summary
                    .profile
                    .as_ref()
                    .map(|it| it.name.as_ref().map_or("default", ProfileName::as_str)),
            ),
            or_none(labels.0.get(&connection.principal).map(String::as_str)),
        ]
    });
    let header = [
        "NAME",
        "PRINCIPAL",
        "SUBJECT",
        "ZONE",
        "TRUST",
        "WRITE FLOOR",
        "READS",
        "WRITES",
        "OWNER",
        "STANDING",
        "EXPIRES",
        "MARKS",
        "GRANTS",
        "PROFILE",
        "PERSON",
    ];
    output::table(header, rows)
}

pub fn limit_names(
    PersonLimits { trust, write_floor, folders, grants, .. }: &PersonLimits,
) -> String {
    let bounded = |verb: &str, folders: &[Folder]| {
        (!folders.is_empty()).then(|| format!("{verb} {}", folder_names(folders)))
    };
    let limits = [
        trust.map(|most| format!("trust {most}")),
        write_floor.map(|floor| format!("write floor {floor}")),
        bounded("reads", &folders.read),
        bounded("writes", &folders.write),
        grants.iter().next().map(|_| grant_names(grants)),
    ];
    limits
        .into_iter()
        .flatten()
        .reduce(|earlier, later| format!("{earlier}; {later}"))
        .unwrap_or("none".to_owned())
}

pub fn folder_names(folders: &[Folder]) -> String {
    let names = folders.iter().map(Folder::to_string);
    names.reduce(|earlier, later| format!("{earlier}, {later}")).unwrap_or("all".to_owned())
}

pub fn grant_names(grants: &Grants) -> String {
    let described = grants.iter().map(|GrantEntry { pattern, grant }| {
        let options = [
            grant.allowed.map(|allowed| if allowed { "allow" } else { "deny" }.to_owned()),
            grant.autonomy_floor_override.map(|floor| format!("floor {floor}")),
            grant.max_calls_per_hour.map(|calls| format!("{calls} an hour")),
        ];
        format!("{pattern} ({})", options.into_iter().flatten().collect::<Vec<_>>().join(", "))
    });
    described.reduce(|earlier, later| format!("{earlier}; {later}")).unwrap_or("none".to_owned())
}

fn mark_names(marks: &[Mark]) -> String {
    let names = marks.iter().map(|mark| mark.kind.to_string());
    names.reduce(|earlier, later| format!("{earlier}, {later}")).unwrap_or("none".to_owned())
}
