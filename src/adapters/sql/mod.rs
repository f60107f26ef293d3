//! SQLite and Postgres.
