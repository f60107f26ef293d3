use async_trait::async_trait;

use crate::adapters::sql::database::Database;
use crate::adapters::sql::engine::{Query, containing, from_record, over_rows, searchable};
use crate::domain::identity::Person;
use crate::domain::identity::PersonLimits;
use crate::domain::primitives::{Principal, TenantName};
use crate::ports::Result;
use crate::ports::store::{NameQuery, PersonStore};

#[async_trait]
impl PersonStore for Database {
    async fn save_person(&self, tenant: &TenantName, person: &Person) -> Result<()> {
        let query = Query::new(
            "INSERT INTO people (tenant, person, names, record) VALUES ($1, $2, $3, $4)
             ON CONFLICT (tenant, person) DO UPDATE SET names = $3, record = $4",
        );
        let names = Vec::from_iter(person.search_names().iter().map(|name| searchable(name)));
        let query = query.bind(tenant).bind(person.principal().key()).bind(names.join("\n"));
        Ok(self.writes.execute(query.bind_json(person)).await.map(drop)?)
    }

    async fn people(&self, tenant: &TenantName, principals: &[Principal]) -> Result<Vec<Person>> {
        let query = over_rows!(
            "SELECT record FROM people WHERE tenant = $1 AND person IN (SELECT value->>0 FROM",
            "$2",
            ")"
        );
        let wanted = Vec::from_iter(principals.iter().map(|principal| [principal.key()]));
        self.reads.records(query.bind(tenant).bind_json(&wanted)).await
    }

    async fn find_people(
        &self,
        tenant: &TenantName,
        wanted: &NameQuery,
    ) -> Result<Vec<(Person, PersonLimits)>> {
        let query = Query::new(
            "SELECT people.record, limits.record FROM people
             LEFT JOIN person_limits AS limits USING (tenant, person) WHERE tenant = $1",
        )
        .bind(tenant)
        .optionally(r"AND names LIKE ? ESCAPE '\'", wanted.text.as_deref().map(containing))
        .optionally("AND person > ?", wanted.after.as_deref().map(searchable))
        .then("ORDER BY person")
        .optionally("LIMIT ?", wanted.limit);
        let read = |(person, limits): (String, Option<String>)| {
            let limits = limits.as_deref().map(from_record).transpose()?;
            Ok((from_record(&person)?, limits.unwrap_or_default()))
        };
        self.reads.all(query).await?.into_iter().map(read).collect()
    }

    async fn limits(&self, tenant: &TenantName, person: &Principal) -> Result<PersonLimits> {
        let query =
            Query::new("SELECT record FROM person_limits WHERE tenant = $1 AND person = $2");
        Ok(self.reads.record(query.bind(tenant).bind(person.key())).await?.unwrap_or_default())
    }
}
