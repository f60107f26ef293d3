use super::connection::{Connection, ConnectionKind, ConnectionStatus};
use crate::domain::primitives::{ConnectionName, Digest, Invalid, Time, UnknownName};

/// Some of a tenant's connections, oldest first, and the rules for their names. Each rule needs all
/// those that have the name which it is asked about.
pub struct ConnectionList {
    connections: Vec<Connection>,
    now: Time,
}

impl ConnectionList {
    pub fn new(connections: Vec<Connection>, now: Time) -> Self {
        Self { connections, now }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Connection, ConnectionStatus)> {
        self.connections.iter().map(|connection| (connection, connection.status(self.now)))
    }

    pub fn live(&self) -> impl Iterator<Item = &Connection> {
        self.connections.iter().filter(|it| it.status(self.now) == ConnectionStatus::Live)
    }

    /// The live connection of that name, or else the last one that expired under it.
    pub fn find(&self, name: &ConnectionName) -> Result<&Connection, UnknownName> {
        let named = |wanted| self.named(name).filter(|(_, status)| *status == wanted).last();
        let why = match named(ConnectionStatus::Live).or_else(|| named(ConnectionStatus::Expired)) {
            Some((connection, _)) => return Ok(connection),
            None if named(ConnectionStatus::Revoked).is_some() => {
                format!("the connection `{name}` is already revoked")
            }
            None => format!("there is no connection `{name}`"),
        };
        Err(UnknownName { kind: "connection", why })
    }

    pub fn find_even_if_revoked(&self, name: &ConnectionName) -> Result<&Connection, UnknownName> {
        let last = || self.named(name).last().map(|(connection, _)| connection);
        self.find(name).or_else(|unknown| last().ok_or(unknown))
    }

    pub fn require_free(&self, name: &ConnectionName) -> Result<(), Invalid> {
        if name.is_same(&ConnectionName::of_static_token()) {
            return Err(Invalid::new("`static` is the config's token; choose another name"));
        }
        if self.named(name).any(|(_, status)| status == ConnectionStatus::Live) {
            return Err(Invalid(format!(
                "the connection `{name}` already exists; revoke it first, or choose another name"
            )));
        }
        Ok(())
    }

    /// `stem`, numbered if that is taken.
    pub fn free_name(&self, stem: &str) -> Option<ConnectionName> {
        let numbered = (2..100).map(|number| format!("{stem}-{number}"));
        let mut names = [stem.to_owned()].into_iter().chain(numbered).flat_map(|name| name.parse());
        names.find(|name| self.require_free(name).is_ok())
    }

    pub fn has_revoked(&self, credential: &Digest) -> bool {
        self.iter().any(|(connection, status)| {
            connection.credential == *credential && status == ConnectionStatus::Revoked
        })
    }

    /// Whether a credential that does not depend on the config was ever issued, live or not.
    pub fn has_issued_any(&self) -> bool {
        let mut kinds = self.connections.iter().map(|connection| &connection.kind);
        kinds.any(|kind| !matches!(kind, ConnectionKind::Static | ConnectionKind::Jwt(_)))
    }

    fn named(
        &self,
        name: &ConnectionName,
    ) -> impl Iterator<Item = (&Connection, ConnectionStatus)> {
        self.iter().filter(move |(connection, _)| connection.name.is_same(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::testing::fixtures::{connection, now};

    #[test]
    fn a_name_is_taken_only_while_its_connection_is_live() {
        let revoked = Connection { revoked_at: Some(now()), ..connection("old") };
        let expired = Connection { expires_at: Some(now()), ..connection("brief") };
        let list = ConnectionList::new(vec![revoked, expired, connection("chat")], now());
        let is_free = |name: &str| list.require_free(&name.parse().unwrap()).is_ok();
        assert_eq!(
            ["old", "brief", "chat", "CHAT", "static"].map(is_free),
            [true, true, false, false, false]
        );
    }
}
