//! A statement and its values, in a form that either database can run.

use std::borrow::Cow;

use rusqlite::types::{ToSql, ToSqlOutput};
use serde::{Serialize, de::DeserializeOwned};
use sqlx::{Arguments, postgres::PgArguments};

use crate::domain::primitives::{Digest, TenantName, Time, normalize, to_text};
use crate::ports::{Result, Unavailable};

#[derive(Clone)]
pub struct Query {
    pub sqlite: Cow<'static, str>,
    pub postgres: Cow<'static, str>,
    values: Vec<SqlValue>,
}

/// Builds a [`Query`] that reads many rows from one JSON parameter, so that a batch is a single
/// statement. Between the two texts stands a table whose `value->>0`, `value->>1`… are a row's columns.
macro_rules! over_rows {
    ($before:literal, $parameter:literal, $after:literal) => {
        Query::either(
            concat!($before, " json_each(", $parameter, ") AS item ", $after),
            concat!(
                $before,
                " json_array_elements(",
                $parameter,
                "::json) AS item(value) ",
                $after
            ),
        )
    };
}
pub(crate) use over_rows;

impl Query {
    pub fn new(sql: &'static str) -> Self {
        Self::either(sql, sql)
    }

    pub fn either(sqlite: &'static str, postgres: &'static str) -> Self {
        Self { sqlite: sqlite.into(), postgres: postgres.into(), values: Vec::new() }
    }

    /// For text built from the names in our own schema, never from data.
    pub fn assembled(sql: String) -> Self {
        Self { sqlite: sql.clone().into(), postgres: sql.into(), values: Vec::new() }
    }

    pub fn bind(mut self, value: impl Into<SqlValue>) -> Self {
        self.values.push(value.into());
        self
    }

    /// Adds this part of the statement if there is a value, for which each `?` in it stands.
    pub fn optionally(self, sql: &'static str, value: Option<impl Into<SqlValue>>) -> Self {
        let Some(value) = value else { return self };
        let sql = sql.replace('?', &format!("${}", self.values.len() + 1));
        self.extended(&sql).bind(value)
    }

    pub fn then(self, sql: &'static str) -> Self {
        self.extended(sql)
    }

    fn extended(self, sql: &str) -> Self {
        let [sqlite, postgres] =
            [self.sqlite, self.postgres].map(|it| format!("{it} {sql}").into());
        Self { sqlite, postgres, values: self.values }
    }

    pub fn bind_json(self, value: &impl Serialize) -> Self {
        self.bind(to_text(value))
    }

    /// The value of `$1`, `$2`…
    pub(super) fn value_named(&self, name: &str) -> Option<&SqlValue> {
        self.values.get(name.strip_prefix('$')?.parse::<usize>().ok()?.checked_sub(1)?)
    }

    pub(super) fn take_arguments(&mut self) -> sqlx::Result<PgArguments> {
        let mut arguments = PgArguments::default();
        for value in self.values.drain(..) {
            match value {
                SqlValue::Integer(integer) => arguments.add(integer),
                SqlValue::Text(text) => arguments.add(text),
                SqlValue::Bytes(bytes) => arguments.add(bytes),
                SqlValue::TextArray(texts) => arguments.add(texts),
                SqlValue::BytesArray(all) => arguments.add(all),
            }
            .map_err(sqlx::Error::Encode)?;
        }
        Ok(arguments)
    }
}

/// Postgres wants even a null to have a type, and only Postgres has arrays.
#[derive(Clone)]
pub enum SqlValue {
    Integer(Option<i64>),
    Text(Option<String>),
    Bytes(Vec<u8>),
    TextArray(Vec<Option<String>>),
    BytesArray(Vec<Vec<u8>>),
}

impl ToSql for SqlValue {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        match self {
            Self::Integer(integer) => integer.to_sql(),
            Self::Text(text) => text.to_sql(),
            Self::Bytes(bytes) => bytes.to_sql(),
            Self::TextArray(_) | Self::BytesArray(_) => Err(rusqlite::Error::InvalidQuery),
        }
    }
}

macro_rules! values {
    ($($from:ty => |$name:ident| $value:expr;)*) => {$(
        impl From<$from> for SqlValue {
            fn from($name: $from) -> Self {
                $value
            }
        }
    )*};
}

values! {
    i64 => |integer| Self::Integer(Some(integer));
    u32 => |integer| i64::from(integer).into();
    u64 => |integer| i64::try_from(integer).unwrap_or(i64::MAX).into();
    Time => |time| time.millis().into();
    Option<Time> => |time| Self::Integer(time.map(Time::millis));
    Option<String> => |text| Self::Text(text);
    String => |text| Self::Text(Some(text));
    &str => |text| text.to_owned().into();
    &TenantName => |tenant| tenant.as_str().into();
    Vec<u8> => |bytes| Self::Bytes(bytes);
    &Digest => |digest| digest.0.to_vec().into();
}

/// Reads a `record` column. The parser's message is dropped, as it may quote what was stored.
pub fn from_record<T: DeserializeOwned>(record: &str) -> Result<T> {
    serde_json::from_str(record)
        .map_err(|_| Unavailable::new("the database holds a damaged record"))
}

/// Reads a column that was written with `Display`.
pub fn from_column<T: std::str::FromStr>(text: &str) -> Result<T> {
    text.parse().map_err(|_| Unavailable::new("the database holds a damaged value"))
}

/// In folded form, and with no control character, as Postgres refuses a NUL.
pub fn searchable(text: &str) -> String {
    normalize(text.trim()).replace(char::is_control, "")
}

/// The pattern for `LIKE … ESCAPE '\'` that finds this text within a [`searchable`] one.
pub fn containing(text: &str) -> String {
    format!("%{}%", searchable(text).replace('\\', r"\\").replace('%', r"\%").replace('_', r"\_"))
}
