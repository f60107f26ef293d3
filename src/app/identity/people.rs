//! Restricting, revoking and restoring a person, under every client.

use super::person_names::people_called;
use super::users::UserAdmin;
use crate::app::approvals::close_moot_requests;
use crate::app::retry::{AuthorityChangeError, require_version, retry_on_conflict};
use crate::domain::identity::{PersonLimits, User};
use crate::domain::ledger::{Event, PersonEntryFields};
use crate::domain::primitives::{Digest, Invalid, Principal, Time, UnknownName, escape_hidden};
use crate::ports::inbound::PersonUpdate;
use crate::ports::store::{Change, Commit};

impl UserAdmin<'_> {
    /// The one person whom this stands for. A user's own name comes before what a provider calls anyone.
    pub async fn person_called(&self, text: &str) -> Result<Principal, AuthorityChangeError> {
        if let Ok(name) = text.trim().parse()
            && let Some(found) = self.stores.identity.user_named(self.tenant, &name).await?
        {
            return Ok(found.user.principal());
        }
        let text = escape_hidden(text);
        match people_called(self.stores, self.tenant, &text, false).await?.as_slice() {
            [only] => Ok(only.clone()),
            [] => {
                let why = format!("there is no user `{text}` in the tenant `{}`", self.tenant);
                Err(UnknownName { kind: "user", why }.into())
            }
            several => {
                let several = Vec::from_iter(several.iter().map(Principal::as_str)).join(", ");
                Err(Invalid(format!("several people are called `{text}`; give one of {several}"))
                    .into())
            }
        }
    }

    /// Returns their limits as they then are.
    pub async fn change_person(
        &self,
        person: &Principal,
        change: &PersonUpdate,
    ) -> Result<PersonLimits, AuthorityChangeError> {
        match change {
            PersonUpdate::Disable => self.disable(person).await?,
            PersonUpdate::Enable => self.set_disabled(person, None).await?,
            PersonUpdate::Edit(edit) => self.limit(person, |it| it.edited(edit.clone())).await?,
            PersonUpdate::Grant(glob, grant) => {
                self.limit(person, |mut it| it.grants.change(glob, *grant).map(|()| it)).await?
            }
            PersonUpdate::Reset => {
                self.limit(person, |it| {
                    Ok(PersonLimits { revoked_at: it.revoked_at, ..PersonLimits::default() })
                })
                .await?
            }
        }
        Ok(self.stores.people.limits(self.tenant, person).await?)
    }

    async fn limit(
        &self,
        person: &Principal,
        edit: impl Fn(PersonLimits) -> Result<PersonLimits, Invalid>,
    ) -> Result<(), AuthorityChangeError> {
        retry_on_conflict(|| async {
            let version = self.stores.identity.version(self.tenant).await?;
            require_version(self.expected_version, version)?;
            let before = self.stores.people.limits(self.tenant, person).await?;
            let after = edit(before.clone())?;
            if after != before {
                let commit = self.saving_limits(person, after, Event::PersonChanged);
                self.stores.journal.commit(commit.at_version(version)).await?;
            }
            Ok(())
        })
        .await
    }

    /// Shuts out their user, their connections and their subject's tokens, in one commit.
    async fn disable(&self, person: &Principal) -> Result<(), AuthorityChangeError> {
        if *person == self.by {
            return Err(Invalid::new("you cannot disable yourself; ask another owner").into());
        }
        self.set_disabled(person, Some(self.stores.clock.now())).await?;
        close_moot_requests(self.stores, self.tenant, &[]).await;
        Ok(())
    }

    async fn set_disabled(
        &self,
        person: &Principal,
        at: Option<Time>,
    ) -> Result<(), AuthorityChangeError> {
        retry_on_conflict(|| async {
            let version = self.stores.identity.version(self.tenant).await?;
            require_version(self.expected_version, version)?;
            let mut commit = Commit::empty(self.tenant).at_version(version);
            let user = self.stores.identity.user_of(self.tenant, person).await?.map(|it| it.user);
            let name = user.as_ref().map_or(person.to_string(), |user| user.name.to_string());
            if let Some(user) = user.filter(|user| user.disabled_at.is_some() != at.is_some()) {
                commit.join(match at {
                    Some(_) => {
                        self.saving(User { disabled_at: at, ..user }, Event::UserDisabled, None)
                    }
                    None => self.saving(
                        user.enabled_again(Digest(rand::random())),
                        Event::UserChanged,
                        None,
                    ),
                });
            }
            let limits = self.stores.people.limits(self.tenant, person).await?;
            if person.is_subject() && limits.revoked_at.is_some() != at.is_some() {
                let event = if at.is_some() { Event::PersonRevoked } else { Event::PersonRestored };
                commit.join(self.saving_limits(
                    person,
                    PersonLimits { revoked_at: at, ..limits },
                    event,
                ));
            }
            if commit.events.is_empty() {
                let is = if at.is_some() { "is" } else { "is not" };
                return Err(AuthorityChangeError::Already(format!(
                    "the user `{name}` {is} disabled"
                )));
            }
            Ok(self.stores.journal.commit(commit).await?)
        })
        .await
    }

    fn saving_limits(
        &self,
        person: &Principal,
        limits: PersonLimits,
        event: fn(PersonEntryFields) -> Event,
    ) -> Commit {
        let entry = event(PersonEntryFields::new(&self.by, person, &limits, &self.stores.key));
        Commit::of(self.tenant, entry).with(Change::PersonLimits(person.clone(), limits.into()))
    }
}
