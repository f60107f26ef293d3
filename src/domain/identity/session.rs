//! A person's stay in the console, and the link by which the first one gets in.

use std::time::Duration;

use super::human::Human;
use super::user::{User, UserSnapshot};
use crate::domain::primitives::{
    Digest, DigestKey, DigestPurpose, PasskeyId, TenantName, Time, UserName,
};

pub const SESSION_LIFE: Duration = Duration::from_secs(7 * 24 * 3600);
pub const DEVICE_LIFE: Duration = Duration::from_secs(365 * 24 * 3600);
pub const INVITATION_LIFE: Duration = Duration::from_secs(3600);
/// How long a sign-in at the provider stands in for typing a password again.
pub const CONFIRMATION_LIFE: Duration = Duration::from_secs(5 * 60);

/// Stored under the digest of its token. Use does not extend it.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct ConsoleSession {
    pub user: UserName,
    pub expires_at: Time,
    /// Names the password that opened it, so that a new one ends it with no further write.
    password: Digest,
    /// The passkey that opened it, if one did. Removing that ends it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    passkey: Option<PasskeyId>,
    /// `None` in a session from when a user's name was unique in the install.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tenant: Option<TenantName>,
    /// When the provider says that they last proved who they are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    authenticated_at: Option<Time>,
}

impl ConsoleSession {
    pub fn open(tenant: &TenantName, user: &User, now: Time) -> Self {
        let expires_at = now.plus(SESSION_LIFE);
        Self {
            user: user.name.clone(),
            expires_at,
            password: password_digest(Some(user)),
            passkey: None,
            tenant: Some(tenant.clone()),
            authenticated_at: None,
        }
    }

    pub fn opened_by(self, passkey: Option<PasskeyId>) -> Self {
        Self { passkey, ..self }
    }

    pub fn authenticated_at(self, authenticated_at: Option<Time>) -> Self {
        Self { authenticated_at, ..self }
    }

    /// `account` is the session's user as they are now.
    pub fn admit(&self, account: UserSnapshot, now: Time) -> Option<Human> {
        let holds = now < self.expires_at
            && self.password == password_digest(Some(&account.user))
            && self.passkey.is_none_or(|id| account.user.passkeys.iter().any(|it| it.id == id));
        let is_recent = self.authenticated_at.is_some_and(|at| now < at.plus(CONFIRMATION_LIFE));
        Some(Human::admit(account).filter(|_| holds)?.confirmed(is_recent))
    }
}

/// Where a password is entered. Each has its own guesses, so that a stranger who uses up theirs
/// does not keep the user out.
#[derive(Clone, Copy)]
pub enum SignInSource<'a> {
    Address(&'a str),
    /// A browser in which the user has signed in before, by its [`device_token`].
    Device(&'a str),
    Session,
}

/// A count of the guesses at one name, whether or not a user has it.
#[derive(Debug, Clone, PartialEq)]
pub struct SignInAttemptLimit {
    /// Keyed, since people type passwords where the name belongs. A new password starts a new count.
    pub counter: Digest,
    pub limit: u32,
}

impl SignInAttemptLimit {
    pub const WINDOW: Duration = Duration::from_secs(15 * 60);
    const FOR_EACH_SOURCE: u32 = 10;
    const FOR_ALL_ADDRESSES: u32 = 50;

    /// The counts that a guess goes against, in turn.
    pub fn at(name: &str, user: Option<&User>, from: SignInSource, key: &DigestKey) -> Vec<Self> {
        // However it was typed, so that each spelling does not bring guesses of its own.
        let name = name.rsplit('/').next().unwrap_or_default().trim().to_ascii_lowercase();
        let password = password_digest(user);
        let count = |source: &str, limit| Self {
            counter: key
                .digest(DigestPurpose::SignIn, &[name.as_bytes(), &password.0, source.as_bytes()]),
            limit,
        };
        match from {
            SignInSource::Address(address) => vec![
                count(address, Self::FOR_EACH_SOURCE),
                count("any address", Self::FOR_ALL_ADDRESSES),
            ],
            SignInSource::Device(token) => vec![count(token, Self::FOR_EACH_SOURCE)],
            SignInSource::Session => vec![count("a session", Self::FOR_EACH_SOURCE)],
        }
    }
}

/// Shows that a browser has signed in as this user with this password. It opens nothing.
pub fn device_token(user: &User, nonce: &str, key: &DigestKey) -> String {
    let name = user.name.key();
    let parts = [b"device", name.as_bytes(), &password_digest(Some(user)).0, nonce.as_bytes()];
    format!("{nonce}.{}", key.digest(DigestPurpose::SignIn, &parts).short(16))
}

pub fn is_device_of(user: &User, token: &str, key: &DigestKey) -> bool {
    let nonce = token.split('.').next().unwrap_or_default();
    // Digests are compared, so that the time taken tells nothing of the right token.
    Digest::of(device_token(user, nonce, key)) == Digest::of(token)
}

fn password_digest(user: Option<&User>) -> Digest {
    let password = user.and_then(|user| user.password_hash.as_deref()).unwrap_or_default();
    user.and_then(|user| user.sso.as_ref())
        .map_or_else(|| Digest::of(password), |it| it.session_salt)
}

/// A passkey's challenge for signing in or for enrolling. It is derived, so that asking for one
/// stores nothing.
#[derive(Debug, Clone, Copy, serde::Serialize, serde::Deserialize)]
pub struct SignInChallenge {
    pub issued_at: Time,
    pub nonce: Digest,
}

impl SignInChallenge {
    /// Shorter than [`SignInAttemptLimit::WINDOW`], for which its use is remembered.
    const LIFE: Duration = Duration::from_secs(10 * 60);

    pub fn digest(&self, key: &DigestKey) -> Digest {
        let issued_at = self.issued_at.millis().to_be_bytes();
        key.digest(DigestPurpose::SignIn, &[b"challenge", &issued_at, &self.nonce.0])
    }

    /// The count that lets it be answered once, or `None` if its time is over.
    pub fn single_use(&self, key: &DigestKey, now: Time) -> Option<SignInAttemptLimit> {
        let counter = self.digest(key);
        (now < self.issued_at.plus(Self::LIFE)).then_some(SignInAttemptLimit { counter, limit: 1 })
    }
}

/// A name as it is typed at sign-in: `NAME`, or `TENANT/NAME`.
pub fn read_sign_in_name(typed: &str) -> Option<(Option<TenantName>, UserName)> {
    match typed.split_once('/') {
        Some((tenant, name)) => {
            Some((Some(tenant.trim().to_lowercase().parse().ok()?), name.trim().parse().ok()?))
        }
        None => Some((None, typed.trim().parse().ok()?)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::access::AuthorityVersion;

    use crate::domain::testing::fixtures::{now, user};

    #[test]
    fn a_session_ends_with_its_time_its_password_or_its_user() {
        let ada = User { password_hash: Some("first".into()), ..user("ada") };
        let session = ConsoleSession::open(&TenantName::default(), &ada, now());
        let admits = |user, time| {
            let account =
                UserSnapshot { tenant: TenantName::default(), version: AuthorityVersion(1), user };
            session.admit(account, time).is_some()
        };
        assert!(admits(ada.clone(), now().plus(SESSION_LIFE / 2)));
        assert!(!admits(ada.clone(), now().plus(SESSION_LIFE)));
        assert!(!admits(User { password_hash: Some("second".into()), ..ada.clone() }, now()));
        assert!(!admits(User { disabled_at: Some(now()), ..ada }, now()));
    }
}
