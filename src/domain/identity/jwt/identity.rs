use serde::{Deserialize, Serialize};

use crate::domain::identity::person::Subject;
use crate::domain::primitives::{Digest, DigestKey, DigestPurpose, Principal, TenantName};

/// One person or service, through one client. In a tenant, that is one connection.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct JwtIdentity {
    pub issuer: String,
    pub subject: String,
    pub client: String,
}

impl JwtIdentity {
    pub fn subject(&self) -> Subject {
        Subject { issuer: self.issuer.clone(), id: self.subject.clone() }
    }

    pub fn principal(&self) -> Principal {
        self.subject().principal()
    }

    /// Keyed, so that nobody can search for a client id whose connection gets another's name.
    pub fn credential(&self, tenant: &TenantName, key: &DigestKey) -> Digest {
        let parts = [tenant.as_str(), &self.issuer, &self.subject, &self.client];
        key.digest(DigestPurpose::Identity, &parts.map(str::as_bytes))
    }
}
