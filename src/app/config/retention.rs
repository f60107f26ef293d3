//! `[retention]`.

use serde::Deserialize;

use super::{key_error::ConfigKeyError, setting_types::DurationSetting};
use crate::domain::ledger::Retention;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table, with keys such as `ledger`")]
pub struct RetentionSection {
    ledger: Option<DurationSetting>,
    workflows: Option<DurationSetting>,
}

impl RetentionSection {
    pub fn resolve(self) -> Result<Retention, ConfigKeyError> {
        // Elsewhere a zero often means "for ever", and here it would delete everything.
        let span = |key, setting: Option<DurationSetting>| match setting {
            Some(DurationSetting(span)) if span.is_zero() => Err(ConfigKeyError::new(
                key,
                "write a duration above zero, or leave it out to keep everything",
            )),
            setting => Ok(setting.map(|it| it.0)),
        };
        Ok(Retention {
            ledger: span("ledger", self.ledger)?,
            workflows: span("workflows", self.workflows)?,
        })
    }
}
