//! A person's stay in the console, and the link by which the first one gets in.

use std::time::Duration;

use super::{
    digest::{Digest, DigestKey, Purpose},
    name::UserName,
    time::Time,
    user::{Account, Human, User},
};

pub const SESSION_LIFE: Duration = Duration::from_secs(7 * 24 * 3600);
pub const INVITATION_LIFE: Duration = Duration::from_secs(3600);

/// Stored under the digest of its token. Use does not extend it.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Session {
    pub user: UserName,
    pub expires_at: Time,
    /// Names the password that opened it, so that a new one ends it with no further write.
    password: Digest,
}

impl Session {
    pub fn open(user: &User, now: Time) -> Self {
        let expires_at = now.plus(SESSION_LIFE);
        Self { user: user.name.clone(), expires_at, password: password_stamp(Some(user)) }
    }

    /// `account` is the session's user as they are now.
    pub fn admit(&self, account: Account, now: Time) -> Option<Human> {
        let holds = now < self.expires_at && self.password == password_stamp(Some(&account.user));
        Human::admit(account).filter(|_| holds)
    }
}

/// The guesses that one name is allowed, whether or not a user has it.
#[derive(Debug, Clone, PartialEq)]
pub struct Guesses {
    /// Keyed, since people type passwords where the name belongs. A new password starts a new count.
    pub counter: Digest,
}

impl Guesses {
    pub const LIMIT: u32 = 10;
    pub const WINDOW: Duration = Duration::from_secs(15 * 60);

    pub fn at(name: &str, user: Option<&User>, key: &DigestKey) -> Self {
        let name = name.trim().to_ascii_lowercase();
        Self { counter: key.digest(Purpose::SignIn, &[name.as_bytes(), &password_stamp(user).0]) }
    }
}

fn password_stamp(user: Option<&User>) -> Digest {
    Digest::of(user.and_then(|user| user.password_hash.as_deref()).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::{
        caller::Version,
        fixtures::{now, user},
        name::TenantName,
    };

    #[test]
    fn a_session_ends_with_its_time_its_password_or_its_user() {
        let ada = User { password_hash: Some("first".into()), ..user("ada") };
        let session = Session::open(&ada, now());
        let admits = |user, time| {
            let account = Account { tenant: TenantName::default(), version: Version(1), user };
            session.admit(account, time).is_some()
        };
        assert!(admits(ada.clone(), now().plus(SESSION_LIFE / 2)));
        assert!(!admits(ada.clone(), now().plus(SESSION_LIFE)));
        assert!(!admits(User { password_hash: Some("second".into()), ..ada.clone() }, now()));
        assert!(!admits(User { disabled_at: Some(now()), ..ada }, now()));
    }
}
