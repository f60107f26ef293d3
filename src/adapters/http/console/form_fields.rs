//! The fields of a form or a query, kept as typed so that a refused form can be shown again.

use std::{collections::BTreeMap, fmt::Display, str::FromStr};

use axum::http::Uri;
use secrecy::SecretString;
use serde::de::DeserializeOwned;

use crate::domain::primitives::Invalid;

#[derive(Clone, Default)]
pub struct FormFields(BTreeMap<String, String>);

impl FormFields {
    pub fn of_query(uri: &Uri) -> Self {
        Self::decode(uri.query().unwrap_or_default().as_bytes())
    }

    pub(super) fn decode(bytes: &[u8]) -> Self {
        Self(url::form_urlencoded::parse(bytes).into_owned().collect())
    }

    pub fn to_query(&self) -> String {
        let given = self.0.iter().filter(|(_, value)| !value.is_empty());
        url::form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish()
    }

    pub fn with(mut self, name: &str, value: impl Display) -> Self {
        self.0.insert(name.to_owned(), value.to_string());
        self
    }

    pub fn over(&self, mut defaults: Self) -> Self {
        defaults.0.extend(self.0.clone());
        defaults
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &String)> {
        self.0.iter()
    }

    /// Without the fields that still say what their page showed, which it sent as `shown_NAME`.
    pub fn edited(&self) -> Self {
        let is_as_shown = |name: &str, value: &str| {
            let shown = self.0.get(&format!("shown_{name}"));
            shown.is_some_and(|shown| shown.trim().lines().eq(value.trim().lines()))
        };
        let mut edited = self.clone();
        edited.0.retain(|name, value| !is_as_shown(name, value));
        edited
    }

    /// Trimmed, and empty if it is absent.
    pub fn text(&self, name: &str) -> &str {
        self.0.get(name).map_or("", |value| value.trim())
    }

    /// Exactly as typed.
    pub fn secret(&self, name: &str) -> SecretString {
        self.0.get(name).cloned().unwrap_or_default().into()
    }

    pub fn required<T: FromStr<Err: Display>>(&self, name: &str) -> Result<T, Invalid> {
        self.optional(name)?.ok_or_else(|| fault(name, "this is needed"))
    }

    /// `None` if it is blank.
    pub fn optional<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>, Invalid> {
        let text = self.text(name).replace("\r\n", "\n");
        (!text.is_empty()).then(|| text.parse().map_err(|why| fault(name, why))).transpose()
    }

    /// For a field that the script fills. `None` if it is blank.
    pub fn json<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, Invalid> {
        let text = Some(self.text(name)).filter(|text| !text.is_empty());
        text.map(|text| serde_json::from_str(text).map_err(|_| fault(name, "this cannot be read")))
            .transpose()
    }

    /// One value a line. `None` if the field is absent, which is not the same as an empty list.
    pub fn list<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<Vec<T>>, Invalid> {
        let values = |text: &String| {
            let lines = text.lines().filter(|line| !line.trim().is_empty());
            lines.map(|line| line.parse().map_err(|why| fault(name, why))).collect()
        };
        self.0.get(name).map(values).transpose()
    }
}

pub fn fault(name: &str, why: impl Display) -> Invalid {
    Invalid(format!("{}: {why}", name.replace('_', " ")))
}
