use std::{fmt, str::FromStr};

use serde_with::{DeserializeFromStr, SerializeDisplay};
use uuid::Uuid;

use super::{time::Time, validation_error::Invalid};

/// Declares an id: a UUIDv7, random but ordered by time so that indexes on it grow at one end.
macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, SerializeDisplay, DeserializeFromStr)]
        pub struct $name(Uuid);

        impl $name {
            pub fn new(now: Time, entropy: [u8; 10]) -> Self {
                let millis = now.millis().unsigned_abs();
                Self(uuid::Builder::from_unix_timestamp_millis(millis, &entropy).into_uuid())
            }

            /// When it was made.
            #[allow(dead_code, reason = "not every kind of id is asked")]
            pub fn time(self) -> Time {
                Time::from_millis((self.0.as_u128() >> 80) as i64)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl FromStr for $name {
            type Err = Invalid;

            fn from_str(text: &str) -> Result<Self, Invalid> {
                text.trim().parse().map(Self).map_err(|_| Invalid::new("an id is a UUID"))
            }
        }
    };
}

id! {
    /// Joins a call's ledger entries, and names its receipt.
    CallId
}
id! {
    /// Never reused, unlike a connection's name.
    ConnectionId
}

id! {
    ApprovalId
}
id! {
    WorkflowId
}
id! {
    /// A proposed action.
    ProposalId
}

id! {
    /// Ours, where the authenticator has a credential id of its own.
    PasskeyId
}

id! {
    /// One undoing of a connection's changes to the notes.
    UndoId
}
