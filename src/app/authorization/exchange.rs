//! A client trades a proof for tokens, or gives a token up.

use std::time::Duration;

use super::Authorizer;
use crate::{
    app::records::MAX_ATTEMPTS,
    domain::{
        authorization::{
            Charter, ErrorCode,
            client::{Client, ClientId},
            family::{Ending, Family, Ruling},
            parameters::Parameters,
            token::{
                AccessToken, Grant, Identity, MAX_ACCESS_TOKENS, Proof, RefreshToken, narrowed,
            },
        },
        caller::{Authority, Caller},
        credential::Issued,
        digest::Digest,
        ledger::entry::Event,
        quota::Quota,
        scope::Scopes,
    },
    ports::{
        Unavailable,
        authorization_gate::{Declined, Tokens},
        authorizations::OAuthChange,
        journal::{Change, Commit},
    },
};

/// The first TypeScript client drops a call whose 401 it reads after another call has refreshed. On
/// loopback a refresh would otherwise win that race several times in a hundred.
const REFRESH_DELAY: Duration = Duration::from_millis(150);

pub struct Exchange<'a> {
    pub server: &'a Authorizer,
    pub charter: &'a Charter,
    pub identity: &'a Identity,
}

impl Exchange<'_> {
    pub async fn issue(&self, form: &Parameters) -> Result<Tokens, Declined> {
        let (grant, asked) = (Grant::read(form)?, form.scopes()?);
        self.charter.check_resources(form)?;
        let client = self.named_client().await?;
        let Grant::Family(proof) = grant else { return self.act_alone(client, asked).await };
        if matches!(proof, Proof::Refresh(_)) {
            tokio::time::sleep(REFRESH_DELAY).await;
        }
        for _ in 0..MAX_ATTEMPTS {
            if let Some(tokens) = self.redeem(&proof, asked.clone()).await? {
                return Ok(tokens);
            }
        }
        Err(Unavailable::new("too many refreshes of one grant at once").into())
    }

    pub async fn revoke(&self, token: &str) -> Result<(), Declined> {
        self.named_client().await?;
        let (reads, digest) = (&self.server.records.authority, Digest::of(token));
        let stem = RefreshToken(token.into()).stem_digest();
        if let Some((authority, _)) = reads.by_access_token(&digest).await? {
            self.require_holder(authority.connection.client.as_ref()).await?;
            self.revoke_access(&authority, digest).await?;
        } else if let Some(family) =
            self.server.records.authorizations.family_by_stem(&stem).await?
        {
            let authority = self.authority_over(&family).await?;
            self.end(&authority, family, Ending::RefreshTokenRevoked).await?;
        }
        Ok(())
    }

    /// A conflict means that the token is gone already, or else that the quota is used up.
    async fn revoke_access(&self, authority: &Authority, token: Digest) -> Result<(), Declined> {
        let records = &self.server.records;
        let quota = Quota::of_revoked_tokens(authority.connection.id);
        let limit = quota.limit;
        let commit = ending(authority, Ending::AccessTokenRevoked)
            .with(Change::Use(quota, records.clock.now()))
            .with(OAuthChange::Revoke(token).into());
        if records.commit_once(commit).await?
            || records.authority.by_access_token(&token).await?.is_none()
        {
            return Ok(());
        }
        let why = format!(
            "a connection may revoke {limit} access tokens an hour; this one still works until it \
             expires, or its refresh token or its connection is revoked"
        );
        Err(ErrorCode::TemporarilyUnavailable.because(why).into())
    }

    /// `None` if the family changed between the read and the commit.
    async fn redeem(
        &self,
        proof: &Proof,
        asked: Option<Scopes>,
    ) -> Result<Option<Tokens>, Declined> {
        let family = match proof {
            Proof::Code { code, .. } => {
                self.server.records.authorizations.family_by_code(code).await?
            }
            Proof::Refresh(token) => {
                self.server.records.authorizations.family_by_stem(&token.stem_digest()).await?
            }
        };
        let family = family.ok_or_else(Family::unknown)?;
        let (authority, now) =
            (self.authority_over(&family).await?, self.server.records.clock.now());
        let steps = match family.judge(proof, now)? {
            Ruling::Renew => 1,
            Ruling::Repeat(steps) => steps,
            Ruling::End(cause) => {
                self.end(&authority, family, cause).await?;
                return Err(Family::spent().into());
            }
        };
        let caller = self.admit(authority).ok_or_else(Family::unknown)?;
        let (tokens, commit) = self.mint(&caller, asked)?;
        let refresh = match proof {
            Proof::Code { .. } => RefreshToken::first(rand::random(), rand::random()),
            Proof::Refresh(sent) => sent.successor(&self.server.records.key, steps),
        };
        let renewed = family.renewed(&refresh, &self.charter.terms, now);
        let commit = commit.with(OAuthChange::Renew(renewed).into());
        let is_ours = self.server.records.commit_once(commit).await?;
        Ok(is_ours.then_some(Tokens { refresh: Some(refresh), ..tokens }))
    }

    async fn act_alone(
        &self,
        client: Option<Client>,
        asked: Option<Scopes>,
    ) -> Result<Tokens, Declined> {
        let client = client.ok_or_else(|| {
            ErrorCode::InvalidClient
                .because("send the id and secret that `doorward client create` printed")
        })?;
        let credential = client.own_credential().ok_or_else(|| {
            ErrorCode::UnauthorizedClient.because(
                "client credentials are for a client that `doorward client create` made with no redirect",
            )
        })?;
        let authority = self.server.records.authority.by_credential(credential).await?;
        let caller = authority.and_then(|authority| self.admit(authority));
        let (tokens, commit) = self.mint(&caller.ok_or_else(Client::unknown)?, asked)?;
        self.server.records.journal.commit(commit).await.map_err(Unavailable::new)?;
        Ok(tokens)
    }

    /// The token counts once the commit is made.
    fn mint(&self, caller: &Caller, asked: Option<Scopes>) -> Result<(Tokens, Commit), Declined> {
        let scopes = narrowed(&caller.connection().scopes, asked)?;
        self.server.count_token(caller.connection().id)?;
        let (Issued { secret, digest }, life) =
            (Issued::access_token(rand::random()), self.charter.terms.access_life);
        let token = AccessToken {
            digest,
            connection: caller.connection().id,
            scopes: scopes.clone(),
            expires_at: self.server.records.clock.now().plus(life),
        };
        let issue = OAuthChange::Issue { token, room: MAX_ACCESS_TOKENS };
        let tokens = Tokens { access: secret, life, scopes, refresh: None };
        Ok((tokens, Commit::empty(caller.tenant()).with(issue.into())))
    }

    /// A conflict means that it has ended already.
    async fn end(
        &self,
        authority: &Authority,
        family: Family,
        cause: Ending,
    ) -> Result<(), Unavailable> {
        let commit = ending(authority, cause).with(OAuthChange::End(family).into());
        self.server.records.commit_once(commit).await.map(drop)
    }

    /// The family's connection, live or not, if the request comes from the family's client.
    async fn authority_over(&self, family: &Family) -> Result<Authority, Declined> {
        self.require_holder(Some(&family.client)).await?;
        let authority = self.server.records.authority.by_credential(&family.credential).await?;
        Ok(authority.ok_or_else(Family::unknown)?)
    }

    fn admit(&self, authority: Authority) -> Option<Caller> {
        Caller::admit(authority, &self.server.setup.load().zones, self.server.records.clock.now())
    }

    /// Comes before any look at the grant: `invalid_client` is what makes a client register again.
    async fn named_client(&self) -> Result<Option<Client>, Declined> {
        let Some(id) = &self.identity.id else { return Ok(None) };
        self.authenticate(id).await
    }

    async fn require_holder(&self, holder: Option<&ClientId>) -> Result<(), Declined> {
        match (&self.identity.id, holder) {
            (Some(named), Some(holder)) if named == holder => Ok(()),
            (None, Some(holder)) => self.authenticate(holder).await.map(drop),
            _ => Err(ErrorCode::InvalidGrant.because("this grant is another client's").into()),
        }
    }

    /// `None` for a client with a metadata document, which has no secret and no record.
    async fn authenticate(&self, id: &ClientId) -> Result<Option<Client>, Declined> {
        if self.charter.document_of(id)?.is_some() {
            return Ok(None);
        }
        let client = self.server.stored_client(id).await?;
        client.authenticate(self.identity.secret.as_ref())?;
        Ok(Some(client))
    }
}

fn ending(Authority { tenant, connection, .. }: &Authority, cause: Ending) -> Commit {
    let (connection, principal) = (connection.id, connection.principal.clone());
    Commit::of(tenant, Event::OAuthEnded { connection, principal, cause })
}
