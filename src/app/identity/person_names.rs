//! Between principals and what people are called.

use std::slice;

use crate::app::stores::AuthorityStores;
use crate::domain::identity::Person;
use crate::domain::identity::{ConnectionSnapshot, PersonLabels};
use crate::domain::ledger::PrincipalFilter;
use crate::domain::primitives::{Principal, TenantName, normalize};
use crate::ports::Result;
use crate::ports::store::{ConnectionQuery, NameQuery};

const MAX_NAMED_CONNECTIONS: u32 = 100;

/// Stores what a provider has just called someone.
pub async fn remember_person(
    stores: &AuthorityStores,
    tenant: &TenantName,
    said: Person,
) -> Result<()> {
    let earlier = stores.people.people(tenant, slice::from_ref(&said.principal())).await?.pop();
    let person = earlier.clone().into_iter().fold(said, Person::over);
    if earlier.as_ref() != Some(&person) {
        stores.people.save_person(tenant, &person).await?;
    }
    Ok(())
}

pub async fn labels(
    stores: &AuthorityStores,
    tenant: &TenantName,
    mut principals: Vec<Principal>,
) -> Result<PersonLabels> {
    principals.retain(Principal::is_subject);
    if principals.is_empty() {
        return Ok(PersonLabels::default());
    }
    let people = stores.people.people(tenant, &principals).await?;
    Ok(PersonLabels(people.iter().map(|person| (person.principal(), person.label())).collect()))
}

/// The people whom a name, an e-mail address or a principal stands for, or has stood for.
pub async fn people_called(
    stores: &AuthorityStores,
    tenant: &TenantName,
    text: &str,
    is_partial: bool,
) -> Result<Vec<Principal>> {
    let (wanted, query) = (normalize(text.trim()), NameQuery::containing(text));
    let people =
        stores.people.find_people(tenant, &query).await?.into_iter().map(|(person, _)| person);
    let people = people.filter(|person| is_partial || person.search_names().contains(&wanted));
    let users = stores.identity.find_users(tenant, &query).await?.into_iter();
    let users = users.filter(|user| is_partial || user.name.key() == wanted);
    let mut found =
        Vec::from_iter(people.map(|it| it.principal()).chain(users.map(|it| it.principal())));
    if let Ok(principal) = text.parse::<Principal>() {
        let query = ConnectionQuery { limit: Some(1), ..ConnectionQuery::of(&principal) };
        let user = stores.identity.user_of(tenant, &principal).await?.map(|it| it.user.principal());
        let has_connection = !stores.identity.find_connections(tenant, &query).await?.is_empty();
        found.extend(user.or(has_connection.then_some(principal)));
    }
    found.sort();
    found.dedup();
    Ok(found)
}

/// Whom an auditor means by `text`: people, a connection, or a principal as the ledger spells it.
pub async fn principal_filter(
    stores: &AuthorityStores,
    tenant: &TenantName,
    text: &str,
    is_partial: bool,
    operator: Option<&Principal>,
) -> Result<PrincipalFilter> {
    let principals = people_called(stores, tenant, text, is_partial).await?;
    let mut filter = PrincipalFilter {
        text: text.trim().to_owned(),
        is_partial,
        is_incomplete: false,
        principals,
        connections: Vec::new(),
    };
    // A principal as the ledger spells it stands for itself alone.
    for person in filter.principals.iter().filter(|it| !it.is_subject() && !text.contains(':')) {
        let owned = stores.identity.find_connections(tenant, &ConnectionQuery::of(person)).await?;
        filter.connections.extend(owned.iter().map(|it| it.connection.id));
    }
    let name = text.trim().rsplit(':').next().unwrap_or_default();
    let query = match name.parse() {
        Ok(name) if !is_partial => ConnectionQuery::named(&name),
        _ => ConnectionQuery {
            limit: Some(MAX_NAMED_CONNECTIONS),
            ..ConnectionQuery::containing(name)
        },
    };
    let mut known = vec![Principal::command_line(), Principal::server()];
    known.extend(operator.cloned());
    let found = stores.identity.find_connections(tenant, &query).await?;
    filter.is_incomplete = found.len() >= MAX_NAMED_CONNECTIONS as usize;
    for ConnectionSnapshot { connection, .. } in found {
        if connection.name.as_str().eq_ignore_ascii_case(&filter.text) {
            filter.connections.push(connection.id);
        }
        known.push(connection.principal);
    }
    known.retain(|principal| filter.spells(principal));
    filter.principals.extend(known);
    Ok(filter)
}
