//! Planning one write in a transaction: fetching what the domain needs to know, and minding its key.

use std::slice;
use std::sync::Arc;

use super::transaction::NoteWriteTransaction;
use crate::app::notes::backends::off_runtime;
use crate::app::notes::error::BrainError;
use crate::app::notes::finder::NoteFinder;
use crate::domain::access::{Classification, FlowPolicy, MarkKind};
use crate::domain::identity::Caller;
use crate::domain::notes::links::{LinkTarget, LinkTargets, NoteLink, distinct_links};
use crate::domain::notes::search::{NoteIndexFilter, SortOrder};
use crate::domain::notes::write::{NoteWrite, WriteDenial, WritePlan, WritePlanner, WrittenNote};
use crate::domain::notes::{IdempotencyKey, IdempotencyRecord, Note, NoteChangeDigest};
use crate::domain::primitives::{Digest, Invalid, NotePath};
use crate::ports::{Result, Unavailable};

/// The most notes that one move changes besides the moved one.
const MAX_MENDED: usize = 500;
const MAX_MENDED_MIB: usize = 16;

/// A write that a caller asks for.
#[derive(Clone)]
pub struct NoteWriteRequest {
    pub caller: Arc<Caller>,
    pub write: Arc<NoteWrite>,
    pub key: Option<IdempotencyKey>,
    /// The only change that it may make, if it runs on an approval.
    pub approved: Option<NoteChangeDigest>,
    /// The first path that its intent named, which is where a capture goes.
    pub planned_path: Option<NotePath>,
    pub flow: FlowPolicy,
    /// Whether a human let it change a note that is classified below its caller's mark.
    pub may_change_lower: bool,
}

#[derive(Clone)]
pub struct NoteWriteResult {
    pub written: WrittenNote,
    pub touched: Vec<(NotePath, Classification)>,
}

impl NoteWriteTransaction {
    /// Plans the request and applies it to the working set, unless it is a repeat.
    pub async fn take(
        &mut self,
        request: &NoteWriteRequest,
    ) -> Result<NoteWriteResult, BrainError> {
        if let Some(written) = self.repeated(request).await? {
            return Ok(NoteWriteResult {
                touched: vec![(written.path.clone(), written.classification)],
                written,
            });
        }
        let plan = self.plan(request).await?;
        let marked_as = request.flow.marked_as(request.caller.marks());
        if !request.may_change_lower
            && self.working_set.lowest_changed(&plan).is_some_and(|(_, lowest)| lowest < marked_as)
        {
            return Err(BrainError::NotAsDecided);
        }
        let done = NoteWriteResult { written: plan.written.clone(), touched: plan.touched() };
        // A capture's path is random, and has no past.
        if !matches!(*request.write, NoteWrite::Capture(_)) {
            let paths: Vec<_> = plan.changes.iter().map(|change| change.path.clone()).collect();
            self.open_histories(&paths).await?;
        }
        let (now, author) =
            (self.backends.clock.now(), request.caller.connection().principal.clone());
        let (before, key, checked) =
            (self.working_set.clone(), self.backends.key.clone(), request.clone());
        let applied = off_runtime(move || {
            let tracks = checked.flow.tracks(MarkKind::Untrusted);
            let lineage = if tracks { before.lineage(&plan, &checked.write) } else { Vec::new() };
            let mut working_set = before.clone();
            let replaced = working_set.apply(plan, &author, now);
            let change = || NoteChangeDigest::of(&key, &checked.write, &before, &working_set);
            checked.approved.is_none_or(|shown| shown.covers(change())).then_some((
                replaced,
                working_set,
                lineage,
            ))
        });
        let (replaced, working_set, lineage) = applied.await?.ok_or(BrainError::NotAsApproved)?;
        self.keep_untrusted(request, lineage).await?;
        self.working_set = working_set;
        self.replaced.extend(replaced);
        self.results
            .extend(request.key.map(|key| (key.id, key.remember(done.written.clone(), now))));
        Ok(done)
    }

    /// A new text is untrusted if its writer has that mark, or if the text that it was made from is.
    async fn keep_untrusted(
        &mut self,
        request: &NoteWriteRequest,
        lineage: Vec<(Digest, Option<Digest>)>,
    ) -> Result<()> {
        let is_marked = request.flow.untrusted(request.caller.marks()).is_some();
        let sources = Vec::from_iter(lineage.iter().filter_map(|(_, source)| *source));
        let stored = self.backends.archive.untrusted(&sources).await?;
        for (revision, source) in lineage {
            if is_marked
                || source.is_some_and(|it| stored.contains(&it) || self.untrusted.contains(&it))
            {
                self.untrusted.push(revision);
            }
        }
        Ok(())
    }

    pub async fn plan(&mut self, request: &NoteWriteRequest) -> Result<WritePlan, BrainError> {
        request.write.precheck(&request.caller, &self.backends.policy())?;
        let targets = self.open_linking(request).await?;
        self.open(&request.write.paths()).await?;
        if let Some(path) = request.write.claim() {
            self.open_spellings(path).await?;
        }
        let old = match &*request.write {
            NoteWrite::Restore(old) => {
                self.old_note(&request.caller, &old.path, old.revision).await?
            }
            _ => None,
        };
        let planner = WritePlanner {
            caller: request.caller.clone(),
            policy: self.backends.policy(),
            working_set: self.working_set.clone(),
            marked_as: request.flow.marked_as(request.caller.marks()),
            targets,
            old_text: old.and_then(|old| old.text().ok().map(str::to_owned)),
            now: self.backends.clock.now(),
            entropy: rand::random(),
            capture_path: request.planned_path.clone(),
        };
        let write = request.write.clone();
        Ok(off_runtime(move || planner.plan(&write)).await??)
    }

    /// The first result, if the order was carried out before. It is the same whatever has become of
    /// the note since, so it cannot tell a hidden note from a deleted one.
    pub async fn repeated(
        &mut self,
        request: &NoteWriteRequest,
    ) -> Result<Option<WrittenNote>, BrainError> {
        let Some(key) = request.key else { return Ok(None) };
        let Some(first) = self.first_result(&key).await? else { return Ok(None) };
        key.require_same_call(&first).map_err(WriteDenial::Invalid)?;
        first.precheck(&request.caller, &self.backends.policy())?;
        if let Some(pending) = &first.unconfirmed {
            let path = &first.written.path;
            self.open(slice::from_ref(path)).await?;
            match pending.has_landed(self.found.revision(path)) {
                Some(true) => {}
                Some(false) => return Ok(None),
                None => {
                    return Err(BrainError::Uncertain(Unavailable::new("a write was cut short")));
                }
            }
            self.results.insert(key.id, first.awaiting(None));
        }
        Ok(Some(first.written))
    }

    async fn first_result(&mut self, key: &IdempotencyKey) -> Result<Option<IdempotencyRecord>> {
        if let Some(planned) = self.results.get(&key.id) {
            return Ok(Some(planned.clone()));
        }
        let first = self.backends.archive.first_result(&key.id, self.backends.clock.now()).await?;
        self.found_results.insert(key.id, first.clone());
        Ok(first)
    }

    /// Opens the notes and histories at `path` in any letter case or Unicode form.
    pub async fn open_spellings(&mut self, path: &NotePath) -> Result<()> {
        let places = self
            .backends
            .index
            .list(&NoteIndexFilter::at(path), SortOrder::Path, None, u32::MAX)
            .await?;
        self.open_histories(slice::from_ref(path)).await?;
        let known = places
            .into_iter()
            .map(|place| place.path)
            .chain(self.working_set.histories.keys().cloned());
        self.open(&known.filter(|other| other.key() == path.key()).collect::<Vec<_>>()).await
    }

    /// For a move, opens the notes that link to the moved one, and returns those that links may mean.
    async fn open_linking(
        &mut self,
        request: &NoteWriteRequest,
    ) -> Result<Vec<LinkTarget>, BrainError> {
        let NoteWrite::Move(asked) = &*request.write else { return Ok(Vec::new()) };
        self.open(slice::from_ref(&asked.path)).await?;
        let moving = self.working_set.visible(&request.caller, &asked.path);
        let Some(moving) = moving.cloned() else { return Ok(Vec::new()) };
        let finder = NoteFinder::new(&self.backends, &self.indexer, &request.caller).await?;
        let arrived = LinkTarget::of(&Note { path: asked.to.clone(), ..moving.clone() });
        let own = LinkTarget::of(&moving);
        let links =
            off_runtime(move || distinct_links(moving.text().unwrap_or_default())).await??;
        let names = links.iter().map(NoteLink::name).chain(own.names.clone()).chain(arrived.names);
        let known = finder.named(&names.collect()).await?;

        let targets: LinkTargets = known.iter().cloned().chain([own.clone()]).collect();
        let (caller, names) = (request.caller.clone(), own.names.clone());
        let rewritable = move |other: &Note| {
            let may_rewrite = other.may_be_rewritten(&caller, own.classification);
            let bytes = other.text().map_or(0, str::len);
            (may_rewrite && targets.any_leads_to(&own.path, other))
                .then(|| (other.path.clone(), bytes))
        };
        let (linking, bytes): (Vec<_>, Vec<_>) =
            finder.linking(&names, rewritable).await?.into_iter().unzip();
        if linking.len() > MAX_MENDED || bytes.iter().sum::<usize>() > MAX_MENDED_MIB << 20 {
            let why = format!(
                "over {MAX_MENDED} notes, or over {MAX_MENDED_MIB} MiB of them, link to this one; \
                 ask the user to move it in their editor"
            );
            return Err(Invalid(why).into());
        }
        self.open(&linking).await?;
        Ok(known)
    }
}
