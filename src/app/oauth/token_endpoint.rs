//! A client trades a proof for tokens, or gives a token up.

use std::time::Duration;

use super::service::OAuthService;
use crate::app::retry::{MAX_ATTEMPTS, retry};
use crate::domain::access::Scopes;
use crate::domain::identity::{Caller, ConnectionSnapshot, NewCredential};
use crate::domain::ledger::Event;
use crate::domain::oauth::{
    AccessToken, ClientCredentials, CodeOrRefreshToken, MAX_ACCESS_TOKENS, OAuthClient,
    OAuthErrorCode, OAuthParameters, OAuthServerConfig, RefreshToken, RevocationCause, TokenFamily,
    TokenRedeemOutcome, TokenRequestGrant, narrowed,
};
use crate::domain::primitives::{ClientId, Digest};
use crate::domain::tools::Quota;
use crate::ports::Unavailable;
use crate::ports::inbound::{IssuedTokens, OAuthError};
use crate::ports::store::{CallStateChange, Commit, CommitError, Conflict, OAuthChange, was_first};

/// The first TypeScript client drops a call whose 401 it reads after another call has refreshed. On
/// loopback a refresh would otherwise win that race several times in a hundred.
const REFRESH_DELAY: Duration = Duration::from_millis(150);

pub struct TokenEndpoint<'a> {
    pub server: &'a OAuthService,
    pub server_config: &'a OAuthServerConfig,
    pub identity: &'a ClientCredentials,
}

impl TokenEndpoint<'_> {
    pub async fn issue(&self, form: &OAuthParameters) -> Result<IssuedTokens, OAuthError> {
        let (grant, asked) = (TokenRequestGrant::read(form)?, form.scopes()?);
        self.server_config.check_resources(form)?;
        let client = self.named_client().await?;
        let TokenRequestGrant::Family(proof) = grant else {
            return self.act_alone(client, asked).await;
        };
        if matches!(proof, CodeOrRefreshToken::Refresh(_)) {
            tokio::time::sleep(REFRESH_DELAY).await;
        }
        let redeem = || self.redeem(&proof, asked.clone());
        let tokens = retry(MAX_ATTEMPTS, |it| matches!(it, Ok(None)), redeem).await?;
        Ok(tokens.ok_or_else(|| Unavailable::new("too many refreshes of one grant at once"))?)
    }

    pub async fn revoke(&self, token: &str) -> Result<(), OAuthError> {
        self.named_client().await?;
        let (reads, digest) = (&self.server.stores.identity, Digest::of(token));
        let stem = RefreshToken(token.into()).stem_digest();
        if let Some((snapshot, _)) = reads.by_access_token(&digest).await? {
            self.require_holder(snapshot.connection.client.as_ref()).await?;
            self.revoke_access(&snapshot, digest).await?;
        } else if let Some(family) = self.server.stores.oauth.family_by_stem(&stem).await? {
            let snapshot = self.authority_over(&family).await?;
            self.end(&snapshot, family, RevocationCause::RefreshTokenRevoked).await?;
        }
        Ok(())
    }

    /// Any other conflict than a used-up quota means that the token is gone already.
    async fn revoke_access(
        &self,
        snapshot: &ConnectionSnapshot,
        token: Digest,
    ) -> Result<(), OAuthError> {
        let stores = &self.server.stores;
        let quota = Quota::of_revoked_tokens(snapshot.connection.id);
        let limit = quota.limit;
        let commit =
            ending(snapshot, RevocationCause::AccessTokenRevoked).with(OAuthChange::Revoke(token));
        match stores
            .journal
            .commit(commit.with(CallStateChange::Use(quota, stores.clock.now())))
            .await
        {
            Err(CommitError::Conflict(Conflict::LimitReached)) => {}
            committed => return Ok(was_first(committed).map(drop)?),
        }
        let why = format!(
            "a connection may revoke {limit} access tokens an hour; this one still works until it \
             expires, or its refresh token or its connection is revoked"
        );
        Err(OAuthErrorCode::TemporarilyUnavailable.because(why).into())
    }

    /// `None` if the family changed between the read and the commit.
    async fn redeem(
        &self,
        proof: &CodeOrRefreshToken,
        asked: Option<Scopes>,
    ) -> Result<Option<IssuedTokens>, OAuthError> {
        let family = match proof {
            CodeOrRefreshToken::Code { code, .. } => {
                self.server.stores.oauth.family_by_code(code).await?
            }
            CodeOrRefreshToken::Refresh(token) => {
                self.server.stores.oauth.family_by_stem(&token.stem_digest()).await?
            }
        };
        let family = family.ok_or_else(TokenFamily::unknown)?;
        let (snapshot, now) = (self.authority_over(&family).await?, self.server.stores.clock.now());
        let steps = match family.judge(proof, now)? {
            TokenRedeemOutcome::Renew => 1,
            TokenRedeemOutcome::Repeat(steps) => steps,
            TokenRedeemOutcome::End(cause) => {
                self.end(&snapshot, family, cause).await?;
                return Err(TokenFamily::spent().into());
            }
        };
        let caller = self.admit(snapshot).ok_or_else(TokenFamily::unknown)?;
        let (tokens, commit) = self.mint(&caller, asked)?;
        let refresh = match proof {
            CodeOrRefreshToken::Code { .. } => RefreshToken::first(rand::random(), rand::random()),
            CodeOrRefreshToken::Refresh(sent) => sent.successor(&self.server.stores.key, steps),
        };
        let renewed = family.renewed(&refresh, &self.server_config.policy, now);
        let commit = commit.with(OAuthChange::Renew(renewed));
        let is_ours = was_first(self.server.stores.journal.commit(commit).await)?;
        Ok(is_ours.then_some(IssuedTokens { refresh: Some(refresh), ..tokens }))
    }

    async fn act_alone(
        &self,
        client: Option<OAuthClient>,
        asked: Option<Scopes>,
    ) -> Result<IssuedTokens, OAuthError> {
        let client = client.ok_or_else(|| {
            OAuthErrorCode::InvalidClient
                .because("send the id and secret that `doorward client create` printed")
        })?;
        let credential = client.own_credential().ok_or_else(|| {
            OAuthErrorCode::UnauthorizedClient.because(
                "client credentials are for a client that `doorward client create` made with no redirect",
            )
        })?;
        let snapshot = self.server.stores.identity.by_credential(credential).await?;
        let caller = snapshot.and_then(|snapshot| self.admit(snapshot));
        let (tokens, commit) = self.mint(&caller.ok_or_else(OAuthClient::unknown)?, asked)?;
        self.server.stores.journal.commit(commit).await.map_err(Unavailable::new)?;
        Ok(tokens)
    }

    /// The token counts once the commit is made.
    fn mint(
        &self,
        caller: &Caller,
        asked: Option<Scopes>,
    ) -> Result<(IssuedTokens, Commit), OAuthError> {
        let scopes = narrowed(&caller.connection().scopes, asked)?;
        self.server.count_token(caller.connection().id)?;
        let (NewCredential { secret, digest }, life) =
            (NewCredential::access_token(rand::random()), self.server_config.policy.access_life);
        let token = AccessToken {
            digest,
            connection: caller.connection().id,
            scopes: scopes.clone(),
            expires_at: self.server.stores.clock.now().plus(life),
        };
        let issue = OAuthChange::Issue { token, limit: MAX_ACCESS_TOKENS };
        let tokens = IssuedTokens { access: secret, life, scopes, refresh: None };
        Ok((tokens, Commit::empty(caller.tenant()).with(issue)))
    }

    /// A conflict means that it has ended already.
    async fn end(
        &self,
        snapshot: &ConnectionSnapshot,
        family: TokenFamily,
        cause: RevocationCause,
    ) -> Result<(), Unavailable> {
        let commit = ending(snapshot, cause).with(OAuthChange::End(family));
        was_first(self.server.stores.journal.commit(commit).await).map(drop)
    }

    /// The family's connection, live or not, if the request comes from the family's client.
    async fn authority_over(&self, family: &TokenFamily) -> Result<ConnectionSnapshot, OAuthError> {
        self.require_holder(Some(&family.client)).await?;
        let snapshot = self.server.stores.identity.by_credential(&family.credential).await?;
        Ok(snapshot.ok_or_else(TokenFamily::unknown)?)
    }

    fn admit(&self, snapshot: ConnectionSnapshot) -> Option<Caller> {
        Caller::admit(
            snapshot,
            &self.server.config.load().admission,
            self.server.stores.clock.now(),
        )
    }

    /// Comes before any look at the grant: `invalid_client` is what makes a client register again.
    async fn named_client(&self) -> Result<Option<OAuthClient>, OAuthError> {
        let Some(id) = &self.identity.id else { return Ok(None) };
        self.authenticate(id).await
    }

    async fn require_holder(&self, holder: Option<&ClientId>) -> Result<(), OAuthError> {
        match (&self.identity.id, holder) {
            (Some(named), Some(holder)) if named == holder => Ok(()),
            (None, Some(holder)) => self.authenticate(holder).await.map(drop),
            _ => Err(OAuthErrorCode::InvalidGrant.because("this grant is another client's").into()),
        }
    }

    /// `None` for a client with a metadata document, which has no secret and no record.
    async fn authenticate(&self, id: &ClientId) -> Result<Option<OAuthClient>, OAuthError> {
        if self.server_config.document_of(id)?.is_some() {
            return Ok(None);
        }
        let client = self.server.stored_client(id).await?;
        client.authenticate(self.identity.secret.as_ref())?;
        Ok(Some(client))
    }
}

fn ending(
    ConnectionSnapshot { tenant, connection, .. }: &ConnectionSnapshot,
    cause: RevocationCause,
) -> Commit {
    let (connection, principal) = (connection.id, connection.principal.clone());
    Commit::of(tenant, Event::OAuthEnded { connection, principal, cause })
}
