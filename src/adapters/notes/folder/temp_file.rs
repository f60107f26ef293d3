//! The hidden files that hold a note's new text until it is renamed into place.

use std::{
    io,
    time::{Duration, SystemTime},
};

use super::directory::OpenDirectory;

const PREFIX: &str = ".doorward-";
const SUFFIX: &str = ".tmp";
/// Far longer than a write takes, since a younger draft may be another replica's.
const ABANDONED_AFTER: Duration = Duration::from_secs(600);

pub fn new_name() -> String {
    format!("{PREFIX}{:016x}{SUFFIX}", rand::random::<u64>())
}

pub fn is_draft(name: &str) -> bool {
    let number = name.strip_prefix(PREFIX).and_then(|rest| rest.strip_suffix(SUFFIX));
    number.is_some_and(|number| number.len() == 16 && u64::from_str_radix(number, 16).is_ok())
}

/// A process that is killed during a write leaves its draft behind.
pub fn remove_if_abandoned(folder: &OpenDirectory, name: &str) -> io::Result<()> {
    let written = folder.open(name)?.metadata()?.modified()?;
    if written < SystemTime::now() - ABANDONED_AFTER { folder.remove(name) } else { Ok(()) }
}
