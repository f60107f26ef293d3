use async_trait::async_trait;

use crate::adapters::sql::database::Database;
use crate::adapters::sql::engine::Query;
use crate::domain::identity::{ConsoleSession, SignInAttemptLimit};
use crate::domain::primitives::{Digest, Time};
use crate::ports::Result;
use crate::ports::store::SessionStore;

impl Database {
    pub(super) async fn forget_expired(&self, table: &'static str, now: Time) -> Result<u64> {
        let query = Query::assembled(format!("DELETE FROM {table} WHERE expires_at <= $1"));
        Ok(self.writes.execute(query.bind(now)).await?)
    }
}

#[async_trait]
impl SessionStore for Database {
    async fn begin(&self, token: &Digest, session: &ConsoleSession, now: Time) -> Result<()> {
        self.forget_expired("sessions", now).await?;
        let query = Query::new(
            "INSERT INTO sessions (token, expires_at, record, tenant) VALUES ($1, $2, $3, $4)",
        );
        let query = query.bind(token).bind(session.expires_at).bind_json(session);
        self.writes.execute(query.bind(session.tenant.as_ref().map(ToString::to_string))).await?;
        Ok(())
    }

    async fn session(&self, token: &Digest) -> Result<Option<ConsoleSession>> {
        self.reads
            .record(Query::new("SELECT record FROM sessions WHERE token = $1").bind(token))
            .await
    }

    async fn end(&self, token: &Digest) -> Result<()> {
        self.writes
            .execute(Query::new("DELETE FROM sessions WHERE token = $1").bind(token))
            .await?;
        Ok(())
    }

    async fn take_attempt(&self, attempts: &SignInAttemptLimit, now: Time) -> Result<bool> {
        self.forget_expired("password_guesses", now).await?;
        let query = Query::new(
            "INSERT INTO password_guesses AS stored (counter, expires_at, taken) VALUES ($1, $2, 1)
             ON CONFLICT (counter) DO UPDATE SET taken = stored.taken + 1 WHERE stored.taken < $3",
        );
        let query = query.bind(&attempts.counter).bind(now.plus(SignInAttemptLimit::WINDOW));
        Ok(self.writes.execute(query.bind(attempts.limit)).await? == 1)
    }

    async fn reset_attempts(&self, attempts: &SignInAttemptLimit) -> Result<()> {
        let query = Query::new("DELETE FROM password_guesses WHERE counter = $1");
        self.writes.execute(query.bind(&attempts.counter)).await?;
        Ok(())
    }

    async fn invite(&self, token: &Digest, now: Time, until: Time) -> Result<()> {
        self.forget_expired("invitations", now).await?;
        let query = Query::new("INSERT INTO invitations (token, expires_at) VALUES ($1, $2)");
        self.writes.execute(query.bind(token).bind(until)).await?;
        Ok(())
    }

    async fn is_invited(&self, token: &Digest, now: Time) -> Result<bool> {
        let query =
            Query::new("SELECT count(*) FROM invitations WHERE token = $1 AND expires_at > $2");
        Ok(self.reads.count(query.bind(token).bind(now)).await? > 0)
    }
}
