use async_trait::async_trait;

use super::identity_reader::NameQuery;
use crate::domain::identity::Person;
use crate::domain::identity::PersonLimits;
use crate::domain::primitives::{Principal, TenantName};
use crate::ports::unavailable::Result;

/// Who each subject is. Their limits are authority, and change only through the journal.
#[async_trait]
pub trait PersonStore: Send + Sync {
    /// Adds the person, or replaces the one with their principal.
    async fn save_person(&self, tenant: &TenantName, person: &Person) -> Result<()>;

    /// Those of them that are known.
    async fn people(&self, tenant: &TenantName, principals: &[Principal]) -> Result<Vec<Person>>;

    /// In order of principal, each with their limits. The text is looked for in [`Person::search_names`].
    async fn find_people(
        &self,
        tenant: &TenantName,
        query: &NameQuery,
    ) -> Result<Vec<(Person, PersonLimits)>>;

    /// The default if none were ever set.
    async fn limits(&self, tenant: &TenantName, person: &Principal) -> Result<PersonLimits>;
}
