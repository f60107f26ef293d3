use async_trait::async_trait;

use super::Unavailable;
use crate::domain::{
    digest::Digest,
    session::{Guesses, Session},
    time::Time,
};

/// What signing in must remember, shared by all replicas. Tokens come and stay as digests, and
/// each kind of write forgets what of its kind has expired.
#[async_trait]
pub trait Sessions: Send + Sync {
    async fn begin(&self, token: &Digest, session: &Session, now: Time) -> Result<(), Unavailable>;

    /// It may have expired.
    async fn session(&self, token: &Digest) -> Result<Option<Session>, Unavailable>;

    async fn end(&self, token: &Digest) -> Result<(), Unavailable>;

    /// Takes one of the window's guesses, or returns `false` if none is left, even in a race.
    async fn take_guess(&self, guesses: &Guesses, now: Time) -> Result<bool, Unavailable>;

    async fn forgive(&self, guesses: &Guesses) -> Result<(), Unavailable>;

    async fn invite(&self, token: &Digest, now: Time, until: Time) -> Result<(), Unavailable>;

    async fn is_invited(&self, token: &Digest, now: Time) -> Result<bool, Unavailable>;
}
