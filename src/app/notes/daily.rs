//! `brain_daily` is a read if the day's note is there and nothing is added, and otherwise a write.

use std::slice;

use serde::Deserialize;

use super::brain::Brain;
use super::error::BrainError;
use super::read::ReadArguments;
use super::request::BrainRequest;
use crate::domain::notes::vault::{DailyNote, NamedDay};
use crate::domain::notes::write::{NoteWrite, OpenDailyNote, WriteDenial};
use crate::domain::primitives::Invalid;
use crate::domain::tools::Action;

#[derive(Deserialize)]
struct DailyArguments {
    date: Option<NamedDay>,
    append: Option<String>,
    section: Option<String>,
    create: Option<bool>,
}

impl Brain {
    pub(super) async fn request_of(&self, action: &Action) -> Result<BrainRequest, BrainError> {
        if action.tool.name != "brain_daily" {
            return Ok(BrainRequest::of(action).map_err(WriteDenial::Invalid)?);
        }
        let DailyArguments { date, append, section, create } =
            action.arguments.parse().map_err(WriteDenial::Invalid)?;
        let now = self.backends.local_time();
        let date = date.map_or(now.date(), |day| day.date(&now));
        let mut day = DailyNote::new(&self.backends.settings().await?, date, &now)?;
        self.resolve_unicode_form(&action.caller, Some(&mut day.path)).await?;
        self.resolve_unicode_form(&action.caller, day.template.as_mut()).await?;

        let found = self.backends.fetch(slice::from_ref(&day.path)).await?.pop().flatten();
        let append = append.filter(|text| !text.is_empty());
        let is_there = found.is_some_and(|(it, _)| it.note.is_visible_to(&action.caller));
        match (is_there, create) {
            (false, Some(false)) => {
                Err(Invalid::new("there is no note for that day, and none was made").into())
            }
            (true, _) if append.is_none() => {
                Ok(BrainRequest::Read(ReadArguments::at(day.path, section)))
            }
            _ => Ok(BrainRequest::Write(NoteWrite::Daily(OpenDailyNote { day, append, section }))),
        }
    }
}
