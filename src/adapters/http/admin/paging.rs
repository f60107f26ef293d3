use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::domain::primitives::Invalid;
use crate::ports::store::NameQuery;

const USUAL_LIMIT: u32 = 100;
const MAX_LIMIT: u32 = 1000;

#[derive(Serialize, ToSchema)]
pub struct Paged<T> {
    items: Vec<T>,
    /// The `cursor` of the next page, or null after the last.
    next: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct SearchParameters {
    /// A part of a name or of an e-mail address.
    pub search: Option<String>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
    #[param(minimum = 1, maximum = 1000)]
    pub limit: Option<u32>,
}

pub fn page_size(asked: Option<u32>) -> Result<u32, Invalid> {
    let limit = Some(asked.unwrap_or(USUAL_LIMIT)).filter(|limit| (1..=MAX_LIMIT).contains(limit));
    limit.ok_or_else(|| Invalid(format!("`limit` is from 1 to {MAX_LIMIT}")))
}

impl SearchParameters {
    /// It asks for one more than the page holds, to learn whether there is another.
    pub fn query(self) -> Result<(NameQuery, u32), Invalid> {
        let size = page_size(self.limit)?;
        Ok((NameQuery { text: self.search, after: self.cursor, limit: Some(size + 1) }, size))
    }
}

impl<T> Paged<T> {
    pub fn of(
        items: impl IntoIterator<Item = T>,
        size: u32,
        cursor: impl Fn(&T) -> String,
    ) -> Self {
        let mut items = Vec::from_iter(items);
        let has_more = items.len() > size as usize;
        items.truncate(size as usize);
        Self { next: items.last().filter(|_| has_more).map(cursor), items }
    }

    /// For a list that is read whole, whose keys are distinct.
    pub fn within(
        all: impl IntoIterator<Item = T>,
        asked: SearchParameters,
        key: impl Fn(&T) -> String,
    ) -> Result<Self, Invalid> {
        let (NameQuery { text, after, .. }, size) = asked.query()?;
        let text = text.unwrap_or_default().to_lowercase();
        let is_wanted = |key: String| key.to_lowercase().contains(&text) && Some(key) > after;
        let mut wanted = Vec::from_iter(all.into_iter().filter(|item| is_wanted(key(item))));
        wanted.sort_by_key(&key);
        Ok(Self::of(wanted, size, key))
    }
}
