//! `brain_daily` is a read if the day's note is there and nothing is added, and otherwise a write.

use std::slice;

use serde::Deserialize;

use super::brain::Brain;
use super::error::BrainError;
use super::read::ReadArguments;
use super::request::BrainRequest;
use crate::domain::notes::vault::{DailyNote, NamedDay};
use crate::domain::notes::write::{NoteWrite, OpenDailyNote, WriteDenial};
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
        let is_a_read = match found.is_some_and(|(it, _)| it.note.is_visible_to(&action.caller)) {
            true => append.is_none(),
            false => create == Some(false),
        };
        Ok(match is_a_read {
            true => BrainRequest::Read(ReadArguments::at(day.path, section)),
            false => BrainRequest::Write(NoteWrite::Daily(OpenDailyNote { day, append, section })),
        })
    }
}
