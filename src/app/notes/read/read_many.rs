use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;

use super::read_note::ReadArguments;
use super::reading::NoteReading;
use crate::app::notes::brain::Brain;
use crate::app::notes::error::BrainError;
use crate::domain::access::OUTSIDE_FOLDERS;
use crate::domain::identity::Caller;
use crate::domain::notes::links::NoteReference;
use crate::domain::primitives::Invalid;

/// No further note is read once the result has this much text.
const FULL_AT_BYTES: usize = 256 << 10;
const FULL: &str = "the result is full, so this was not read; ask for it in another call";

#[derive(Deserialize)]
pub struct ReadManyArguments {
    paths: Vec<String>,
}

impl Brain {
    pub async fn read_many(
        &self,
        caller: &Arc<Caller>,
        ReadManyArguments { paths }: ReadManyArguments,
        by_name: bool,
    ) -> Result<NoteReading, BrainError> {
        let (mut notes, mut shown, mut bytes) = (Vec::new(), Vec::new(), 0);
        for asked in paths {
            let read = match bytes < FULL_AT_BYTES {
                true => self.read_one(caller, &asked, by_name).await,
                false => Err(Invalid::new(FULL).into()),
            };
            notes.push(match read {
                Ok(reading) => {
                    bytes += reading
                        .result
                        .get("content")
                        .and_then(|it| it.as_str())
                        .map_or(0, str::len);
                    shown.extend(reading.shown);
                    reading.result
                }
                Err(BrainError::WithChoices(why, choices)) => {
                    shown.extend(choices);
                    json!({"path": asked, "error": why.0})
                }
                Err(BrainError::Denied(why)) => json!({"path": asked, "error": why.to_string()}),
                Err(failure) => return Err(failure),
            });
        }
        Ok(NoteReading { result: json!({"notes": notes}), shown })
    }

    async fn read_one(
        &self,
        caller: &Arc<Caller>,
        asked: &str,
        by_name: bool,
    ) -> Result<NoteReading, BrainError> {
        let mut reference = asked.parse()?;
        if let NoteReference::Path(path) = &mut reference {
            if !caller.connection().folders.may_read(path) {
                return Err(Invalid::new(OUTSIDE_FOLDERS).into());
            }
            self.resolve_unicode_form(caller, Some(path)).await?;
        }
        self.read(caller, ReadArguments::whole(reference), by_name).await
    }
}
