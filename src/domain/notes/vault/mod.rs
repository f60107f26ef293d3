//! What an Obsidian vault has besides its notes: settings, daily notes and attachments.

mod attachment;
mod daily_note;
mod date_format;
mod sensitive_names;
mod settings;

pub use self::{attachment::*, daily_note::*, sensitive_names::*, settings::*};
