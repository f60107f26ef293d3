use async_trait::async_trait;

use crate::domain::identity::{ConsoleSession, SignInAttemptLimit};
use crate::domain::primitives::{Digest, Time};
use crate::ports::unavailable::Result;

/// What signing in must remember, shared by all replicas. Tokens come and stay as digests, and
/// each kind of write forgets what of its kind has expired.
#[async_trait]
pub trait SessionStore: Send + Sync {
    async fn begin(&self, token: &Digest, session: &ConsoleSession, now: Time) -> Result<()>;

    /// It may have expired.
    async fn session(&self, token: &Digest) -> Result<Option<ConsoleSession>>;

    async fn end(&self, token: &Digest) -> Result<()>;

    /// Takes one of the window's guesses, or returns `false` if none is left, even in a race.
    async fn take_attempt(&self, attempts: &SignInAttemptLimit, now: Time) -> Result<bool>;

    async fn reset_attempts(&self, attempts: &SignInAttemptLimit) -> Result<()>;

    async fn invite(&self, token: &Digest, now: Time, until: Time) -> Result<()>;

    async fn is_invited(&self, token: &Digest, now: Time) -> Result<bool>;
}
