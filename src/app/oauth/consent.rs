//! A user lets a client in, or turns it away.

use std::sync::Arc;

use async_trait::async_trait;
use secrecy::SecretString;
use url::Url;

use super::service::OAuthService;
use crate::app::identity::{ConnectionAdmin, confirm_zone, while_unchanged};
use crate::app::retry::AuthorityChangeError;
use crate::domain::identity::{
    Connection, ConnectionEdit, ConnectionKind, Human, NewCredential, Role,
};
use crate::domain::ledger::{ConnectionEntryFields, Event};
use crate::domain::oauth::{
    AuthorizationRequest, ClientRegistration, ConsentConnectionChoice, METADATA_BYTES, OAuthClient,
    OAuthErrorCode, OAuthParameters, OAuthServerConfig, RevocationCause, TokenFamily,
};
use crate::domain::primitives::{ClientId, Digest, Invalid, Json, JsonLimits};
use crate::ports::Unavailable;
use crate::ports::inbound::{
    AdminError, ConsentAnswer, ConsentApi, ConsentError, ConsentOptions, OAuthApi, OAuthError,
};
use crate::ports::store::{
    ConnectionQuery, OAuthChange, {Commit, was_first},
};

/// Of a user's latest connections, how many the page looks among for one to reuse.
const MAX_OFFERED: u32 = 100;

#[async_trait]
impl ConsentApi for OAuthService {
    async fn precheck(&self, query: &OAuthParameters) -> Result<(), ConsentError> {
        let (server_config, id, document) = self.named_client(query)?;
        if document.is_none() {
            AuthorizationRequest::read(query, self.stored_client(&id).await?, &server_config)
                .map_err(ConsentError::Rejected)?;
        }
        Ok(())
    }

    async fn offer(
        &self,
        human: &Human,
        query: &OAuthParameters,
    ) -> Result<ConsentOptions, ConsentError> {
        let (request, terms) =
            (self.request(human, query).await?, self.config.load().terms_for(human)?);
        let zones = &terms.zones;
        let connections = ConnectionAdmin::of(&self.stores, zones, human);
        let (_, list) = connections
            .matching(&ConnectionQuery { limit: Some(MAX_OFFERED), ..unrevoked_of(human) })
            .await?;
        let mut earlier = Vec::new();
        for connection in request.reusable(&list, human, zones) {
            earlier
                .extend(connections.holder(connection).await?.map(|it| (connection.clone(), it)));
        }
        let own = request.own(&earlier, zones).cloned();
        earlier.sort_by_key(|(connection, _)| own.as_ref() != Some(connection));
        let stem = request.name_stem(human);
        let alike =
            ConnectionQuery { is_revoked: Some(false), ..ConnectionQuery::containing(&stem) };
        let name = connections.matching(&alike).await?.1.free_name(&stem);
        Ok(ConsentOptions { name, request, terms, own, earlier })
    }

    async fn answer(
        &self,
        human: &Human,
        query: &OAuthParameters,
        answer: ConsentAnswer,
    ) -> Result<Url, ConsentError> {
        let request = self.request(human, query).await?;
        Ok(match answer {
            ConsentAnswer::Allow { choice, password } => {
                let (request, choice, password) = (&request, &choice, &password);
                let grant = |human| async move {
                    self.grant(&human, request, choice.clone(), password.clone()).await
                };
                request
                    .redirect_target
                    .granting(&while_unchanged(&self.stores, human, grant).await?)
            }
            ConsentAnswer::Deny => {
                if let Some((Connection { id, principal, .. }, family)) =
                    self.allowed_before(human, &request).await.map_err(AdminError::from)?
                {
                    let event = Event::OAuthEnded {
                        connection: id,
                        principal,
                        cause: RevocationCause::ConsentWithdrawn,
                    };
                    let commit = Commit::of(human.tenant(), event).with(OAuthChange::End(family));
                    was_first(self.stores.journal.commit(commit).await)
                        .map_err(AdminError::from)?;
                }
                request
                    .redirect_target
                    .refusing(&OAuthErrorCode::AccessDenied.because("the owner declined"))
            }
        })
    }
}

impl OAuthService {
    /// The client that the query names, and its document's address if it has one.
    fn named_client(
        &self,
        query: &OAuthParameters,
    ) -> Result<(Arc<OAuthServerConfig>, ClientId, Option<Url>), ConsentError> {
        let server_config = self.server_config().ok_or(AdminError::NotFound)?;
        let id = query.required("client_id").map_err(OAuthError::Fault)?;
        let document = server_config.document_of(&id).map_err(OAuthError::Fault)?;
        Ok((server_config, id, document))
    }

    /// The role is checked first, so that no stranger can make the server fetch anything.
    async fn request(
        &self,
        human: &Human,
        query: &OAuthParameters,
    ) -> Result<AuthorizationRequest, ConsentError> {
        let (server_config, id, document) = self.named_client(query)?;
        human.require(Role::Member)?;
        let client = match document {
            Some(url) => self.fetched_client(id, &url).await?,
            None => self.stored_client(&id).await?,
        };
        if client.registration().is_some_and(|registration| registration.tenant != *human.tenant())
        {
            return Err(OAuthError::Fault(OAuthClient::unknown()).into());
        }
        AuthorizationRequest::read(query, client, &server_config).map_err(ConsentError::Rejected)
    }

    async fn fetched_client(&self, id: ClientId, url: &Url) -> Result<OAuthClient, OAuthError> {
        let unreadable = |why: String| {
            OAuthErrorCode::InvalidClient.because(format!(
                "the client's metadata document cannot be read: {why}; if that lasts, remove \
`metadata_hosts` under `[oauth]` and add the server to the client again, so that it registers"
            ))
        };
        let body = self.documents.fetch(url, METADATA_BYTES).await.map_err(|why| unreadable(why.0));
        let document = Json::parse(&body?, JsonLimits::default());
        Ok(OAuthClient::of_document(id, &document.map_err(|why| unreadable(why.to_string()))?)?)
    }

    /// The connection to which this user has already admitted this very request.
    async fn allowed_before(
        &self,
        human: &Human,
        request: &AuthorizationRequest,
    ) -> Result<Option<(Connection, TokenFamily)>, Unavailable> {
        let query = ConnectionQuery { limit: Some(MAX_OFFERED), ..unrevoked_of(human) };
        let own = self
            .stores
            .identity
            .find_connections(human.tenant(), &query)
            .await?
            .into_iter()
            .map(|it| it.connection);
        for connection in own.filter(|it| it.client.as_ref() == Some(&request.client.id)) {
            if let Some(family) =
                self.stores.oauth.family_of(connection.id).await?.filter(|it| it.answers(request))
            {
                return Ok(Some((connection, family)));
            }
        }
        Ok(None)
    }

    /// Returns the code. The connection, the family and their entries are one commit.
    async fn grant(
        &self,
        human: &Human,
        request: &AuthorizationRequest,
        choice: ConsentConnectionChoice,
        password: SecretString,
    ) -> Result<SecretString, AdminError> {
        let terms = self.config.load().terms_for(human)?;
        let zones = terms.zones.clone();
        let connections = ConnectionAdmin::of(&self.stores, &zones, human);
        let allowed = self.allowed_before(human, request).await?;
        let is_first = allowed.is_none();
        let choice = match (choice, allowed) {
            // The same form again. A browser follows only the last answer, so that must have a code too.
            (ConsentConnectionChoice::New { name, zone, trust }, Some((made, family)))
                if (&name, &zone, trust) == (&made.name, &made.zone, made.trust) =>
            {
                if family.refresh.is_some() {
                    return Err(AdminError::Outdated(format!(
                        "you have allowed this already, and the client is connected as `{name}`; you can close this page"
                    )));
                }
                ConsentConnectionChoice::Earlier(made.id)
            }
            (choice, _) => choice,
        };
        let matching_query = match &choice {
            ConsentConnectionChoice::New { name, .. } => ConnectionQuery::named(name),
            ConsentConnectionChoice::Earlier(_) => unrevoked_of(human),
        };
        let (version, list) = connections.matching(&matching_query).await?;
        let event: fn(ConnectionEntryFields) -> Event = match choice {
            ConsentConnectionChoice::New { .. } => Event::ConnectionCreated,
            ConsentConnectionChoice::Earlier(_) => Event::ConnectionChanged,
        };
        let placed = match choice {
            ConsentConnectionChoice::New { name, zone, trust } => {
                // The other half of a double click may have taken the name since the look above.
                if is_first && self.allowed_before(human, request).await?.is_some() {
                    return Err(AdminError::Stale);
                }
                list.require_free(&name)?;
                terms.require(&zone, trust)?;
                connections.require_below_limit(human).await?;
                // Its tokens are what find it, so nobody holds this credential.
                let credential = Digest(rand::random());
                let settings = ConnectionEdit {
                    zone: Some(zone),
                    trust: Some(trust),
                    ..ConnectionEdit::default()
                };
                let fresh = connections.new_connection(name, ConnectionKind::Consent, credential);
                human
                    .account()
                    .into_iter()
                    .fold(fresh, Connection::owned_by)
                    .edited(settings, &zones)?
            }
            ConsentConnectionChoice::Earlier(id) => {
                let mut reusable = request.reusable(&list, human, &zones).into_iter();
                let earlier = reusable.find(|connection| connection.id == id).cloned();
                earlier
                    .ok_or_else(|| Invalid::new("this client cannot take over that connection"))?
            }
        };
        let connection = request.holding(placed);
        if request.step_up(&connection.zone, &zones).needs_password()? {
            confirm_zone(&*self.sign_in, human, &connection.zone, password).await?;
        }

        let code = NewCredential::authorization_code(rand::random());
        let family = TokenFamily::found(request, &connection, code.digest, self.stores.clock.now());
        let mut commit = connections.saving(version, &connection, event)?;
        commit.changes.push(OAuthChange::Found(family).into());
        if request.client.expires_at().is_some() {
            let registration = ClientRegistration::Dynamic { expires_at: None };
            let kept = OAuthClient { registration, ..request.client.clone() };
            commit.changes.push(OAuthChange::Client(kept).into());
        }
        commit.events.push(Event::OAuthGranted {
            by: human.principal().clone(),
            connection: connection.id,
            principal: connection.principal,
            client_hash: request.client.id.digest(),
        });
        self.stores.journal.commit(commit).await.map_err(AuthorityChangeError::from)?;
        Ok(code.secret)
    }
}

fn unrevoked_of(human: &Human) -> ConnectionQuery {
    ConnectionQuery { is_revoked: Some(false), ..ConnectionQuery::of(human.principal()) }
}
