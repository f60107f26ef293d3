//! Where a day's note is, and what a new one holds.

use std::{str::FromStr, sync::LazyLock};

use jiff::{ToSpan, ZonedDateTime, civil::Date};
use regex::{Captures, Regex};
use serde_with::DeserializeFromStr;

use super::date_format::format_date;
use super::settings::{VaultSettings, filled};
use crate::domain::primitives::{Invalid, NotePath};

const DATE_FORMAT: &str = "YYYY-MM-DD";
const TIME_FORMAT: &str = "HH:mm";

/// A day as an agent names it.
#[derive(Clone, Copy, DeserializeFromStr)]
pub enum NamedDay {
    On(Date),
    FromToday(i8),
}

impl FromStr for NamedDay {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match text.trim().to_lowercase().as_str() {
            "yesterday" => Ok(Self::FromToday(-1)),
            "today" => Ok(Self::FromToday(0)),
            "tomorrow" => Ok(Self::FromToday(1)),
            date => date.parse().map(Self::On).map_err(|_| {
                Invalid::new("give a date such as 2027-01-31, or today, yesterday or tomorrow")
            }),
        }
    }
}

impl NamedDay {
    pub fn date(self, now: &ZonedDateTime) -> Date {
        match self {
            Self::On(date) => date,
            Self::FromToday(days) => now.date().saturating_add(days.days()),
        }
    }
}

pub struct DailyNote {
    pub path: NotePath,
    pub template: Option<NotePath>,
    /// Its day, at the present time of day.
    at: ZonedDateTime,
    date_format: String,
    time_format: String,
}

impl DailyNote {
    pub fn new(settings: &VaultSettings, day: Date, now: &ZonedDateTime) -> Result<Self, Invalid> {
        let fault = |why: &str| {
            Invalid(format!(
                "the vault's settings for daily notes {why}; ask the user to correct them in Obsidian"
            ))
        };
        let daily = settings.daily.as_ref().ok_or_else(|| fault("cannot be read"))?;
        let at =
            now.with().date(day).build().map_err(|_| Invalid::new("that date is out of range"))?;
        let name = format_date(filled(&daily.format).unwrap_or(DATE_FORMAT), &at);
        let folder = filled(&daily.folder).map(|folder| format!("{folder}/")).unwrap_or_default();
        Ok(Self {
            path: format!("{folder}{name}.md").parse().map_err(|_| fault("give no valid path"))?,
            template: settings.daily_template(),
            at,
            date_format: filled(&settings.templates.date_format).unwrap_or(DATE_FORMAT).to_owned(),
            time_format: filled(&settings.templates.time_format).unwrap_or(TIME_FORMAT).to_owned(),
        })
    }

    /// Fills in `{{title}}`, `{{date}}` and `{{time}}`, the last two with any format after a colon.
    pub fn fill_in(&self, template: &str) -> String {
        static VARIABLE: LazyLock<Option<Regex>> = LazyLock::new(|| {
            Regex::new(r"(?i)\{\{\s*(title|date|time)\s*(?::([^{}\r\n]+))?\}\}").ok()
        });
        let value = |found: &Captures| {
            let usual = match found.get(1).map(|name| name.as_str().to_lowercase()).as_deref() {
                Some("date") => &self.date_format,
                Some("time") => &self.time_format,
                _ => return self.path.stem().to_owned(),
            };
            format_date(found.get(2).map_or(usual.as_str(), |own| own.as_str().trim()), &self.at)
        };
        VARIABLE.as_ref().map(|it| it.replace_all(template, value).into_owned()).unwrap_or_default()
    }
}
