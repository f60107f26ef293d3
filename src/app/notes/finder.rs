//! The index only suggests notes. What is shown is decided on the bytes read from the store.

use std::{collections::BTreeSet, sync::Arc};

use futures_util::{StreamExt, TryStreamExt, stream};

use super::backends::{BrainBackends, NOTES_PER_READ};
use super::error::BrainError;
use super::indexer::Indexer;
use crate::domain::identity::Caller;
use crate::domain::notes::links::LinkTarget;
use crate::domain::notes::search::{IndexToken, NoteIndexFilter, SortOrder};
use crate::domain::notes::{CurrentNote, Note};
use crate::domain::primitives::{Invalid, NotePath};
use crate::ports::Result;

pub const NOT_INDEXED: &str = "the notes are not all indexed yet; try again in a minute";

/// Finds the notes that one caller may see.
pub struct NoteFinder {
    backends: Arc<BrainBackends>,
    caller: Arc<Caller>,
}

impl NoteFinder {
    /// A partial index would give an answer that looks whole, so that is an error.
    pub(super) async fn new(
        backends: &Arc<BrainBackends>,
        indexer: &Indexer,
        caller: &Arc<Caller>,
    ) -> Result<Self, BrainError> {
        if !indexer.caught_up().await {
            return Err(Invalid::new(NOT_INDEXED).into());
        }
        Ok(Self { backends: backends.clone(), caller: caller.clone() })
    }

    /// The notes that have one of these names as their file name or as an alias.
    pub async fn named(&self, names: &BTreeSet<String>) -> Result<Vec<LinkTarget>> {
        let tokens = names.iter().map(|name| IndexToken::named(name)).collect();
        self.having(tokens, |found| Some(LinkTarget::of(&found.note))).await
    }

    /// What `pick` makes of each note that may link to one of these names.
    pub async fn linking<T: Send + 'static>(
        &self,
        names: &[String],
        pick: impl Fn(&Note) -> Option<T> + Send + Sync + 'static,
    ) -> Result<Vec<T>> {
        let tokens = names.iter().map(|name| IndexToken::linking(name)).collect();
        self.having(tokens, move |found| pick(&found.note)).await
    }

    /// What `pick` makes of each of these notes that is there and visible.
    pub async fn among<T: Send + 'static>(
        &self,
        paths: &[NotePath],
        pick: impl Fn(&CurrentNote) -> Option<T> + Send + Sync + 'static,
    ) -> Result<Vec<T>> {
        let pick = Arc::new(pick);
        let reads = Vec::from_iter(paths.chunks(NOTES_PER_READ).map(|paths| {
            let (pick, caller) = (pick.clone(), self.caller.clone());
            self.backends.fetch_as(paths, move |found, _| {
                found.note.is_visible_to(&caller).then(|| pick(&found))
            })
        }));
        // Some are parsed while the next are read.
        let picked: Vec<_> = stream::iter(reads).buffered(2).try_concat().await?;
        Ok(picked.into_iter().flatten().flatten().flatten().collect())
    }

    async fn having<T: Send + 'static>(
        &self,
        any: Vec<IndexToken>,
        pick: impl Fn(&CurrentNote) -> Option<T> + Send + Sync + 'static,
    ) -> Result<Vec<T>> {
        let selection = NoteIndexFilter::visible_to(&self.caller).having(any);
        let places = self.backends.index.list(&selection, SortOrder::Path, None, u32::MAX).await?;
        self.among(&places.into_iter().map(|place| place.path).collect::<Vec<_>>(), pick).await
    }
}
