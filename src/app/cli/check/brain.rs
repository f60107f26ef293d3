//! Reads every note, to find those that are not classified as their owner may think.

use std::sync::Arc;

use anyhow::Context;

use crate::app::cli::output;

use crate::app::config::BrainConfig;
use crate::app::notes::{Brain, warning_of};
use crate::domain::notes::NoteContent;
use crate::domain::notes::parse::NoteLabel;
use crate::domain::primitives::NotePath;
use crate::ports::notes::NoteStore;

const NOTES_PER_READ: usize = 4;

pub async fn probe(
    subject: &str,
    config: &BrainConfig,
    brain: anyhow::Result<Arc<Brain>>,
) -> anyhow::Result<String> {
    let brain = brain?;
    let store = brain.store();
    brain.require_mounted().await?;
    let listed = store.list().await.context("cannot list the notes")?;
    let mut paths: Vec<_> = listed.into_iter().map(|(path, _)| path).collect();
    paths.sort_unstable();
    for (path, doubt, is_text) in doubtful(store, &paths).await? {
        let hides_files = config.policy.attachments && !is_text;
        let also = if hides_files {
            ". Until then so does every attachment, as it may link to any"
        } else {
            ""
        };
        output::warning(format!("{subject}: `{path}` counts as confidential, since {doubt}{also}"));
    }
    let vanished = brain.vanished_folders().await.context("cannot read the notes")?;
    for vanished in &vanished {
        let example = vanished.found.first().map(|path| format!(". One of them is now `{path}`"));
        output::warning(format!(
            "{subject}: {}{}",
            warning_of(vanished),
            example.unwrap_or_default()
        ));
    }
    // A misspelt folder protects nothing.
    for folder in &config.policy.confidential_folders {
        let is_reported = vanished.iter().any(|it| it.folder == *folder);
        if !is_reported && !paths.iter().any(|path| folder.contains(path)) {
            output::warning(format!(
                "{subject}: the confidential folder `{folder}` holds no note; check its spelling, \
                 and that its path starts at the brain's top"
            ));
        }
    }
    let models = if brain.try_models().await? { ", and its models for search work" } else { "" };
    Ok(output::counted(paths.len(), "note") + models)
}

async fn doubtful<'a>(
    store: &dyn NoteStore,
    paths: &'a [NotePath],
) -> anyhow::Result<Vec<(&'a NotePath, &'static str, bool)>> {
    let progress = output::progress("Reading the notes", paths.len() as u64);
    let mut found = Vec::new();
    for paths in paths.chunks(NOTES_PER_READ) {
        let notes = paths.iter().zip(store.read(paths).await.context("cannot read the notes")?);
        found.extend(notes.filter_map(|(path, stored)| {
            let content = stored?.content;
            Some((path, doubt(&content)?, matches!(content, NoteContent::Text(_))))
        }));
        progress.inc(paths.len() as u64);
    }
    Ok(found)
}

fn doubt(content: &NoteContent) -> Option<&'static str> {
    (content.label() == NoteLabel::Unreadable).then_some(match content {
        NoteContent::Text(_) => {
            "its label cannot be read; write `classification:` and `public`, `internal` or \
             `confidential` in valid front matter"
        }
        NoteContent::NotUtf8 => "it is not UTF-8; convert it",
        NoteContent::TooLarge => "it is over `limits.note_bytes`; split it, or raise the limit",
    })
}
