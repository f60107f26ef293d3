//! An owner lets a client in, or turns it away.

use std::sync::Arc;

use async_trait::async_trait;
use secrecy::SecretString;
use url::Url;

use super::Authorizer;
use crate::{
    app::{
        connections::{Connections, confirm_zone},
        records::ChangeError,
    },
    domain::{
        Invalid,
        authorization::{
            Charter, ErrorCode,
            client::{Client, ClientId, METADATA_BYTES, Registration},
            consent::Placement,
            family::Family,
            parameters::Parameters,
            request::Request,
        },
        connection::{Adjustment, ConnectionKind},
        credential::Issued,
        digest::Digest,
        json::{Json, JsonLimits},
        ledger::entry::{ConnectionState, Event},
        user::{Human, Role},
    },
    ports::{
        authorization_gate::{Answer, ConsentGate, Declined, Halt, Offer, TokenGate},
        authorizations::OAuthChange,
        console::Setback,
    },
};

#[async_trait]
impl ConsentGate for Authorizer {
    async fn screen(&self, query: &Parameters) -> Result<(), Halt> {
        let (charter, id, document) = self.addressee(query)?;
        if document.is_none() {
            Request::read(query, self.stored_client(&id).await?, &charter)
                .map_err(Halt::Rejected)?;
        }
        Ok(())
    }

    async fn offer(&self, human: &Human, query: &Parameters) -> Result<Offer, Halt> {
        let (request, zones) = (self.request(human, query).await?, self.setup.load().zones.clone());
        let connections = Connections::of(&self.records, &zones, human);
        let (_, roster) = connections.roster().await?;
        let mut earlier = Vec::new();
        for connection in request.reusable(&roster, human, &zones) {
            earlier
                .extend(connections.holder(connection).await?.map(|it| (connection.clone(), it)));
        }
        let own = request.own(&earlier, &zones).cloned();
        earlier.sort_by_key(|(connection, _)| own.as_ref() != Some(connection));
        Ok(Offer { name: request.suggested_name(&roster), request, zones, own, earlier })
    }

    async fn answer(&self, human: &Human, query: &Parameters, answer: Answer) -> Result<Url, Halt> {
        let request = self.request(human, query).await?;
        Ok(match answer {
            Answer::Allow { placement, password } => {
                request.way_back.granting(&self.grant(human, &request, placement, password).await?)
            }
            Answer::Deny => {
                request.way_back.refusing(&ErrorCode::AccessDenied.because("the owner declined"))
            }
        })
    }
}

impl Authorizer {
    /// The client that the query names, and its document's address if it has one.
    fn addressee(&self, query: &Parameters) -> Result<(Arc<Charter>, ClientId, Option<Url>), Halt> {
        let charter = self.charter().ok_or(Setback::NotFound)?;
        let id = query.required("client_id").map_err(Declined::Fault)?;
        let document = charter.document_of(&id).map_err(Declined::Fault)?;
        Ok((charter, id, document))
    }

    /// The role is checked first, so that only an owner can make the server fetch anything.
    async fn request(&self, human: &Human, query: &Parameters) -> Result<Request, Halt> {
        let (charter, id, document) = self.addressee(query)?;
        human.require(Role::Owner)?;
        let client = match document {
            Some(url) => self.fetched_client(id, &url).await?,
            None => self.stored_client(&id).await?,
        };
        if client.enrolment().is_some_and(|enrolment| enrolment.tenant != *human.tenant()) {
            return Err(Declined::Fault(Client::unknown()).into());
        }
        Request::read(query, client, &charter).map_err(Halt::Rejected)
    }

    async fn fetched_client(&self, id: ClientId, url: &Url) -> Result<Client, Declined> {
        let unreadable = |why: String| {
            ErrorCode::InvalidClient.because(format!(
                "the client's metadata document cannot be read: {why}; if that lasts, remove \
`metadata_hosts` under `[oauth]` and add the server to the client again, so that it registers"
            ))
        };
        let body = self.documents.fetch(url, METADATA_BYTES).await.map_err(|why| unreadable(why.0));
        let document = Json::parse(&body?, JsonLimits::default());
        Ok(Client::of_document(id, &document.map_err(|why| unreadable(why.to_string()))?)?)
    }

    /// Returns the code. The connection, the family and their entries are one commit.
    async fn grant(
        &self,
        human: &Human,
        request: &Request,
        placement: Placement,
        password: SecretString,
    ) -> Result<SecretString, Setback> {
        let zones = self.setup.load().zones.clone();
        let connections = Connections::of(&self.records, &zones, human);
        let (version, roster) = connections.roster().await?;
        let event: fn(ConnectionState) -> Event = match placement {
            Placement::New { .. } => Event::ConnectionCreated,
            Placement::Earlier(_) => Event::ConnectionChanged,
        };
        let placed = match placement {
            Placement::New { name, zone, trust } => {
                roster.require_free(&name)?;
                // Its tokens are what find it, so nobody holds this credential.
                let credential = Digest(rand::random());
                let settings =
                    Adjustment { zone: Some(zone), trust: Some(trust), ..Adjustment::default() };
                let fresh = connections.new_connection(name, ConnectionKind::Consent, credential);
                fresh.adjusted(settings, &zones)?
            }
            Placement::Earlier(id) => {
                let mut reusable = request.reusable(&roster, human, &zones).into_iter();
                let earlier = reusable.find(|connection| connection.id == id).cloned();
                earlier
                    .ok_or_else(|| Invalid::new("this client cannot take over that connection"))?
            }
        };
        let connection = request.holding(placed, human);
        if request.admission(&connection.zone, &zones).needs_password()? {
            confirm_zone(&*self.sign_in, human, &connection.zone, password).await?;
        }

        let code = Issued::authorization_code(rand::random());
        let family = Family::found(request, &connection, code.digest, self.records.clock.now());
        let mut commit = connections.saving(version, &connection, event)?;
        commit.changes.push(OAuthChange::Found(family).into());
        if request.client.expires_at().is_some() {
            let registration = Registration::Dynamic { expires_at: None };
            let kept = Client { registration, ..request.client.clone() };
            commit.changes.push(OAuthChange::Client(kept).into());
        }
        commit.events.push(Event::OAuthGranted {
            by: human.principal().clone(),
            connection: connection.id,
            principal: connection.principal,
            client_hash: request.client.id.digest(),
        });
        self.records.journal.commit(commit).await.map_err(ChangeError::from)?;
        Ok(code.secret)
    }
}
