use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;

use super::reading::NoteReading;
use crate::app::notes::backends::off_runtime;
use crate::app::notes::brain::Brain;
use crate::app::notes::error::BrainError;
use crate::domain::identity::Caller;
use crate::domain::notes::links::{LinkTarget, LinkTargets, NoteLink, distinct_links};
use crate::domain::notes::parse::ParsedNote;
use crate::domain::notes::write::NO_NOTE;
use crate::domain::notes::{CurrentNote, Note, ShownNote};
use crate::domain::primitives::{Invalid, NotePath};

#[derive(Deserialize)]
pub struct LinksArguments {
    pub path: NotePath,
}

impl Brain {
    pub async fn links(
        &self,
        caller: &Arc<Caller>,
        LinksArguments { path }: LinksArguments,
    ) -> Result<NoteReading, BrainError> {
        let finder = self.finder(caller).await?;
        let read = |found: &CurrentNote| {
            let note = &found.note;
            Some((LinkTarget::of(note), ShownNote::of(note), note.text().and_then(distinct_links)))
        };
        let found = finder.among(&[path], read).await?.pop();
        let (own, own_shown, links) = found.ok_or_else(|| Invalid::new(NO_NOTE))?;
        let links = links?;

        let names = links.iter().map(NoteLink::name).chain(own.names.clone()).collect();
        let mut known = finder.named(&names).await?;
        known.push(own.clone());
        let levels: BTreeMap<_, _> =
            known.iter().map(|known| (known.path.clone(), known.classification)).collect();
        let targets = Arc::new(known.into_iter().collect::<LinkTargets>());

        let (path, shared) = (own.path.clone(), targets.clone());
        let backlink = move |other: &Note| {
            let text = other.text().ok().filter(|_| other.path != path)?;
            let title = || ParsedNote::new(&other.path, text).title();
            shared.any_leads_to(&path, other).then(|| (ShownNote::of(other), title()))
        };
        let backlinks = finder.linking(&own.names, backlink).await?;

        let answer = off_runtime(move || {
            let mut shown = BTreeMap::from([(own.path.clone(), own_shown)]);
            let links = links.iter().filter_map(|link| match targets.resolve(link, &own.path) {
                Some(path) => {
                    if let Some(level) = levels.get(path) {
                        shown
                            .entry(path.clone())
                            .or_insert(ShownNote::without_text(path.clone(), *level));
                    }
                    Some(json!({"target": link.target, "path": path}))
                }
                None => (!link.is_to_attachment()).then(|| json!({"target": link.target})),
            });
            let links: Vec<_> = links.collect();
            shown.extend(backlinks.iter().map(|(note, _)| (note.path.clone(), note.clone())));
            let backlinks =
                backlinks.iter().map(|(note, title)| json!({"path": note.path, "title": title}));
            let result = json!({"links": links, "backlinks": backlinks.collect::<Vec<_>>()});
            NoteReading { result, shown: shown.into_values().collect() }
        });
        Ok(answer.await?)
    }
}
