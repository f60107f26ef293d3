use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use serde_with::{As, DisplayFromStr};
use utoipa::ToSchema;

use crate::domain::access::{Classification, Grant, Grants, Mark, NamePattern, Scopes, Trust};
use crate::domain::identity::{ConnectionEdit, PersonLabels};
use crate::domain::primitives::{ConnectionName, Folder, Time, UserName, ZoneName};
use crate::ports::inbound::{ConnectionSummary, CreateKeyRequest};

/// For `/admin/connections` and `connection list --json`. The credential's digest is not in it.
#[derive(Serialize, ToSchema)]
#[schema(as = Connection, description = "One agent credential")]
pub struct ConnectionBody {
    pub id: String,
    name: String,
    kind: String,
    principal: String,
    /// The principal of whoever stands behind it, and what their provider calls them.
    person: Option<String>,
    person_name: Option<String>,
    /// For a JWT: its issuer, subject and client.
    #[schema(value_type = Option<Object>)]
    identity: Value,
    profile: Option<String>,
    zone: String,
    trust: i64,
    /// As its profile and its person's limits leave it.
    effective_trust: i64,
    #[schema(value_type = Vec<String>)]
    scopes: Scopes,
    write_floor: String,
    #[schema(value_type = Vec<String>)]
    read_folders: Vec<Folder>,
    #[schema(value_type = Vec<String>)]
    write_folders: Vec<Folder>,
    #[schema(value_type = Vec<GrantBody>)]
    grants: Grants,
    owner: Option<String>,
    /// `live`, `expired` or `revoked`.
    standing: String,
    /// It is shut out because its owner is disabled or suspended, or has lost their role or profile.
    owner_shut_out: bool,
    #[schema(value_type = Vec<Object>)]
    marks: Vec<Mark>,
    #[schema(value_type = String, format = DateTime)]
    created_at: Time,
    #[schema(value_type = Option<String>, format = DateTime)]
    expires_at: Option<Time>,
    #[schema(value_type = Option<String>, format = DateTime)]
    revoked_at: Option<Time>,
    #[schema(value_type = Option<String>, format = DateTime)]
    last_call_at: Option<Time>,
}

/// What is left out stays as it is.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SettingsBody {
    #[schema(value_type = Option<String>, example = "us-nexus")]
    zone: Option<ZoneName>,
    #[schema(value_type = Option<i64>, minimum = 0, maximum = 100)]
    trust: Option<Trust>,
    #[schema(value_type = Option<String>, example = "internal")]
    write_floor: Option<Classification>,
    /// An empty list removes the limit.
    #[schema(value_type = Option<Vec<String>>)]
    read_folders: Option<Vec<Folder>>,
    #[schema(value_type = Option<Vec<String>>)]
    write_folders: Option<Vec<Folder>>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewKeyBody {
    #[schema(value_type = String, pattern = "^[A-Za-z0-9][A-Za-z0-9_.@-]{0,63}$")]
    name: ConnectionName,
    /// By default, the holder of this token.
    #[schema(value_type = Option<String>)]
    owner: Option<UserName>,
    #[schema(value_type = Option<Vec<String>>, example = json!(["mcp:tools"]))]
    scopes: Option<Scopes>,
    #[schema(value_type = Option<String>, example = "90d")]
    #[serde(default, deserialize_with = "As::<Option<DisplayFromStr>>::deserialize")]
    expires: Option<humantime::Duration>,
    #[schema(value_type = Option<String>, example = "us-nexus")]
    zone: Option<ZoneName>,
    #[schema(value_type = Option<i64>, minimum = 0, maximum = 100)]
    trust: Option<Trust>,
    #[schema(value_type = Option<String>, example = "internal")]
    write_floor: Option<Classification>,
    #[schema(value_type = Option<Vec<String>>)]
    read_folders: Option<Vec<Folder>>,
    #[schema(value_type = Option<Vec<String>>)]
    write_folders: Option<Vec<Folder>>,
}

/// With none of its three settings, it clears the grant for exactly that glob.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GrantBody {
    #[schema(value_type = String, example = "files_*")]
    r#match: NamePattern,
    allowed: Option<bool>,
    #[schema(value_type = Option<i64>, minimum = 0, maximum = 100)]
    autonomy_floor_override: Option<Trust>,
    #[schema(format = "uint32", maximum = 4_294_967_295_u32)]
    max_calls_per_hour: Option<u32>,
}

impl ConnectionBody {
    pub fn new(summary: ConnectionSummary, labels: &PersonLabels) -> Self {
        let ConnectionSummary {
            connection,
            status,
            is_orphaned,
            last_use,
            marks,
            profile,
            trust,
            limits,
            ..
        } = summary;
        let person = connection.person();
        Self {
            id: connection.id.to_string(),
            name: connection.name.to_string(),
            kind: connection.kind.to_string(),
            principal: connection.principal.to_string(),
            person_name: person.as_ref().and_then(|it| labels.0.get(it).cloned()),
            person: person.map(|it| it.to_string()),
            identity: json!(connection.identity()),
            profile: profile.and_then(|it| it.name.as_ref().map(ToString::to_string)),
            zone: connection.zone.to_string(),
            trust: connection.trust.into(),
            effective_trust: trust.into(),
            scopes: connection.scopes,
            write_floor: connection.write_floor.to_string(),
            read_folders: connection.folders.read,
            write_folders: connection.folders.write,
            grants: connection.grants,
            owner: connection.owner.map(|it| it.to_string()),
            standing: status.to_string(),
            owner_shut_out: is_orphaned,
            marks: marks.all,
            created_at: connection.created_at,
            expires_at: connection.expires_at,
            revoked_at: connection.revoked_at.or(limits.revoked_at),
            last_call_at: last_use,
        }
    }
}

impl From<SettingsBody> for ConnectionEdit {
    fn from(
        SettingsBody { zone, trust, write_floor, read_folders, write_folders }: SettingsBody,
    ) -> Self {
        Self { zone, trust, write_floor, read_folders, write_folders }
    }
}

impl From<NewKeyBody> for CreateKeyRequest {
    fn from(key: NewKeyBody) -> Self {
        let NewKeyBody {
            name,
            owner,
            scopes,
            expires,
            zone,
            trust,
            write_floor,
            read_folders,
            write_folders,
        } = key;
        let settings = ConnectionEdit { zone, trust, write_floor, read_folders, write_folders };
        Self { entropy: None, name, settings, lifetime: expires.map(Into::into), scopes, owner }
    }
}

impl GrantBody {
    pub fn change(self) -> (NamePattern, Option<Grant>) {
        let Self { r#match, allowed, autonomy_floor_override, max_calls_per_hour } = self;
        let grant = Grant { allowed, autonomy_floor_override, max_calls_per_hour };
        (r#match, Some(grant).filter(|grant| *grant != Grant::default()))
    }
}
