//! Planning one write in a transaction: fetching what the domain needs to know, and minding its key.

use std::slice;
use std::sync::Arc;

use super::transaction::NoteWriteTransaction;
use crate::app::notes::backends::off_runtime;
use crate::app::notes::error::BrainError;
use crate::domain::access::{Classification, FlowPolicy, MarkKind};
use crate::domain::identity::Caller;
use crate::domain::notes::write::{NoteWrite, WriteDenial, WritePlan, WritePlanner, WrittenNote};
use crate::domain::notes::{IdempotencyKey, IdempotencyRecord, NoteChangeDigest};
use crate::domain::primitives::{Digest, NotePath};
use crate::ports::{Result, Unavailable};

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
        let (policy, moved_from) = (self.backends.policy(), plan.moved_from.clone());
        let applied = off_runtime(move || {
            let by = (checked.caller.connection().id, None);
            let logged = before.logged(&plan.changes, &plan.moved_from, by, (now, rand::random()));
            let floors = before.dropped_attachment_links(&policy, &plan);
            let tracks = checked.flow.tracks(MarkKind::Untrusted);
            let lineage = if tracks { before.lineage(&plan, &checked.write) } else { Vec::new() };
            let mut working_set = before.clone();
            let replaced = working_set.apply(plan.changes, &plan.moved_from, &author, now);
            let change = || NoteChangeDigest::of(&key, &checked.write, &before, &working_set);
            checked.approved.is_none_or(|shown| shown.covers(change())).then_some((
                replaced,
                working_set,
                lineage,
                logged,
                floors,
            ))
        });
        let (replaced, working_set, lineage, logged, floors) =
            applied.await?.ok_or(BrainError::NotAsApproved)?;
        self.keep_untrusted(request, lineage).await?;
        self.working_set = working_set;
        self.replaced.extend(replaced);
        self.logged.extend(logged);
        self.attachment_floors.extend(floors);
        self.moved_from.extend(moved_from);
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
        let moving = self.open_move(&request.caller, &request.write).await?;
        self.open(&request.write.paths()).await?;
        if let Some(path) = request.write.claim() {
            self.open_spellings(slice::from_ref(path)).await?;
        }
        if let NoteWrite::Daily(daily) = &*request.write {
            self.open(daily.day.template.as_slice()).await?;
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
            moving,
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
}
