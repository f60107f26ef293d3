//! Planning one write on a desk: fetching what the domain needs to know, and minding its key.

use std::{slice, sync::Arc};

use super::{Failure, desk::Desk, finder::Finder, off_runtime};
use crate::{
    domain::{
        Invalid,
        caller::Caller,
        classification::Classification,
        note::{
            change::ChangeDigest,
            link::{
                Link, distinct_links,
                resolve::{Target, Targets},
            },
            listing::Sort,
            path::NotePath,
            policy::Note,
            rank::Selection,
            repeat::{FirstResult, IdempotencyKey},
            write::{Denial, Plan, Planner, Write, Written},
        },
    },
    ports::Unavailable,
};

/// The most notes that one move changes besides the moved one.
const MAX_MENDED: usize = 500;
const MAX_MENDED_MIB: usize = 16;

/// A write that a caller asks for.
#[derive(Clone)]
pub struct Order {
    pub caller: Arc<Caller>,
    pub write: Arc<Write>,
    pub key: Option<IdempotencyKey>,
    /// The only change that it may make, if it runs on an approval.
    pub approved: Option<ChangeDigest>,
    /// The first path that its intent named, which is where a capture goes.
    pub planned_path: Option<NotePath>,
}

#[derive(Clone)]
pub struct Done {
    pub written: Written,
    pub touched: Vec<(NotePath, Classification)>,
}

impl Desk {
    /// Plans the order and lays it over the desk, unless it is a repeat.
    pub(super) async fn take(&mut self, order: &Order) -> Result<Done, Failure> {
        if let Some(written) = self.repeated(order).await? {
            return Ok(Done {
                touched: vec![(written.path.clone(), written.classification)],
                written,
            });
        }
        let plan = self.plan(order).await?;
        let done = Done { written: plan.written.clone(), touched: plan.touched() };
        // A capture's path is random, and has no past.
        if !matches!(*order.write, Write::Capture(_)) {
            let paths: Vec<_> = plan.changes.iter().map(|change| change.path.clone()).collect();
            self.open_histories(&paths).await?;
        }
        let (now, author) = (self.parts.clock.now(), order.caller.connection().principal.clone());
        let (before, key, checked) = (self.scene.clone(), self.parts.key.clone(), order.clone());
        let applied = off_runtime(move || {
            let mut scene = before.clone();
            let replaced = scene.apply(plan, &author, now);
            let change = || ChangeDigest::of(&key, &checked.write, &before, &scene);
            checked.approved.is_none_or(|shown| shown.covers(change())).then_some((replaced, scene))
        });
        let (replaced, scene) = applied.await?.ok_or(Failure::NotAsApproved)?;
        self.scene = scene;
        self.replaced.extend(replaced);
        self.results.extend(order.key.map(|key| (key.id, key.remember(done.written.clone(), now))));
        Ok(done)
    }

    pub(super) async fn plan(&mut self, order: &Order) -> Result<Plan, Failure> {
        order.write.screen(&order.caller, &self.parts.policy())?;
        let targets = self.open_linking(order).await?;
        self.open(&order.write.paths()).await?;
        if let Some(path) = order.write.claim() {
            self.open_spellings(path).await?;
        }
        let old = match &*order.write {
            Write::Restore(old) => self.old_note(&order.caller, &old.path, old.revision).await?,
            _ => None,
        };
        let planner = Planner {
            caller: order.caller.clone(),
            policy: self.parts.policy(),
            scene: self.scene.clone(),
            targets,
            old_text: old.and_then(|old| old.text().ok().map(str::to_owned)),
            now: self.parts.clock.now(),
            entropy: rand::random(),
            capture_path: order.planned_path.clone(),
        };
        let write = order.write.clone();
        Ok(off_runtime(move || planner.plan(&write)).await??)
    }

    /// The first result, if the order was carried out before. It is the same whatever has become of
    /// the note since, so it cannot tell a hidden note from a deleted one.
    pub(super) async fn repeated(&mut self, order: &Order) -> Result<Option<Written>, Failure> {
        let Some(key) = order.key else { return Ok(None) };
        let Some(first) = self.first_result(&key).await? else { return Ok(None) };
        key.require_same_call(&first).map_err(Denial::Invalid)?;
        first.screen(&order.caller, &self.parts.policy())?;
        if let Some(trace) = &first.unconfirmed {
            let path = &first.written.path;
            self.open(slice::from_ref(path)).await?;
            match trace.has_landed(self.found.revision(path)) {
                Some(true) => {}
                Some(false) => return Ok(None),
                None => return Err(Failure::Uncertain(Unavailable::new("a write was cut short"))),
            }
            self.results.insert(key.id, first.awaiting(None));
        }
        Ok(Some(first.written))
    }

    async fn first_result(
        &mut self,
        key: &IdempotencyKey,
    ) -> Result<Option<FirstResult>, Unavailable> {
        if let Some(planned) = self.results.get(&key.id) {
            return Ok(Some(planned.clone()));
        }
        let first = self.parts.archive.first_result(&key.id, self.parts.clock.now()).await?;
        self.found_results.insert(key.id, first.clone());
        Ok(first)
    }

    /// Opens the notes and histories at `path` in any letter case or Unicode form.
    pub(super) async fn open_spellings(&mut self, path: &NotePath) -> Result<(), Unavailable> {
        let places =
            self.parts.index.list(&Selection::at(path), Sort::Path, None, u32::MAX).await?;
        self.open_histories(slice::from_ref(path)).await?;
        let known =
            places.into_iter().map(|place| place.path).chain(self.scene.histories.keys().cloned());
        self.open(&known.filter(|other| other.key() == path.key()).collect::<Vec<_>>()).await
    }

    /// For a move, opens the notes that link to the moved one, and returns those that links may mean.
    async fn open_linking(&mut self, order: &Order) -> Result<Vec<Target>, Failure> {
        let Write::Move(request) = &*order.write else { return Ok(Vec::new()) };
        self.open(slice::from_ref(&request.path)).await?;
        let moving = self.scene.visible(&order.caller, &request.path);
        let Some(moving) = moving.cloned() else { return Ok(Vec::new()) };
        let finder = Finder::new(&self.parts, &self.indexer, &order.caller).await?;
        let arrived = Target::of(&Note { path: request.to.clone(), ..moving.clone() });
        let own = Target::of(&moving);
        let links =
            off_runtime(move || distinct_links(moving.text().unwrap_or_default())).await??;
        let names = links.iter().map(Link::name).chain(own.names.clone()).chain(arrived.names);
        let known = finder.named(&names.collect()).await?;

        let targets: Targets = known.iter().cloned().chain([own.clone()]).collect();
        let (caller, names) = (order.caller.clone(), own.names.clone());
        let mendable = move |other: &Note| {
            let may_mend = other.may_be_mended(&caller, own.classification);
            let bytes = other.text().map_or(0, str::len);
            (may_mend && targets.any_leads_to(&own.path, other))
                .then(|| (other.path.clone(), bytes))
        };
        let (linking, bytes): (Vec<_>, Vec<_>) =
            finder.linking(&names, mendable).await?.into_iter().unzip();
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
