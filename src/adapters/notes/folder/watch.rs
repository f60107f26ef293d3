//! Learns of edits from the operating system. Linux gives a user 128 watchers, each with a thread,
//! so all the stores of a process share one.

use std::{
    collections::HashSet,
    mem,
    path::Path,
    sync::{Arc, Weak},
    time::Duration,
};

use notify::{
    Config, Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher,
    event::{ModifyKind, RemoveKind},
};
use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    task::spawn_blocking,
    time::{Instant, sleep, timeout_at},
};

use super::read::may_hold_notes;
use crate::domain::primitives::NotePath;
use crate::ports::notes::ChangedNotes;

/// One save is several events.
const DEBOUNCE: Duration = Duration::from_millis(100);
/// A network share reports no edits made elsewhere, so even a watched folder is scanned.
const WATCHED_PERIOD: Duration = Duration::from_secs(60);
const UNWATCHED_PERIOD: Duration = Duration::from_secs(10);
const MAX_PENDING_NOTES: usize = 4096;

static WATCHER: tokio::sync::Mutex<Option<RecommendedWatcher>> =
    tokio::sync::Mutex::const_new(None);
/// Apart from the watcher, whose thread needs this while `watch` waits for that thread.
static INBOXES: Mutex<Vec<(Arc<Path>, Weak<WatchEvents>)>> = Mutex::new(Vec::new());

pub struct FolderWatcher {
    root: Arc<Path>,
    inbox: Arc<WatchEvents>,
}

#[derive(Default)]
struct WatchEvents {
    pending: Mutex<PendingChanges>,
    arrived: Notify,
}

#[derive(Default)]
struct PendingChanges {
    notes: HashSet<NotePath>,
    anything: bool,
    is_watched: bool,
    /// Whoever follows the changes has come back for more.
    is_awaited: bool,
    /// `None` until the first scan.
    next_scan: Option<Instant>,
}

impl FolderWatcher {
    pub fn new(root: Arc<Path>) -> Self {
        let inbox = Arc::default();
        INBOXES.lock().push((root.clone(), Arc::downgrade(&inbox)));
        Self { root, inbox }
    }

    /// The first call starts watching, and reports `Anything` for what happened before it.
    pub async fn changed(&self) -> ChangedNotes {
        loop {
            let next_scan = self.inbox.pending.lock().next_scan;
            let Some(due) = next_scan.filter(|due| Instant::now() < *due) else {
                return self.scan(next_scan.is_none()).await;
            };
            self.inbox.pending.lock().is_awaited = true;
            if timeout_at(due, self.inbox.arrived.notified()).await.is_ok() {
                sleep(DEBOUNCE).await;
                let mut pending = self.inbox.pending.lock();
                let notes = mem::take(&mut pending.notes);
                pending.is_awaited = false;
                if mem::take(&mut pending.anything) {
                    return ChangedNotes::Anything;
                } else if !notes.is_empty() {
                    return ChangedNotes::Notes(notes.into_iter().collect());
                }
            }
        }
    }

    pub fn is_quiet(&self) -> bool {
        let pending = self.inbox.pending.lock();
        pending.is_watched && pending.is_awaited && !pending.anything && pending.notes.is_empty()
    }

    async fn scan(&self, is_first: bool) -> ChangedNotes {
        let was_watched = self.inbox.pending.lock().is_watched;
        let watched = if was_watched { Ok(()) } else { start_watching(self.root.clone()).await };
        if let (Err(cause), true) = (&watched, is_first) {
            tracing::warn!(%cause, "a brain's folder cannot be watched, so edits will show late");
        }
        let is_watched = watched.is_ok();
        let period = if is_watched { WATCHED_PERIOD } else { UNWATCHED_PERIOD };
        *self.inbox.pending.lock() = PendingChanges {
            is_watched,
            next_scan: Some(Instant::now() + period),
            ..PendingChanges::default()
        };
        ChangedNotes::Anything
    }
}

async fn start_watching(root: Arc<Path>) -> Result<(), String> {
    let mut shared = WATCHER.lock().await;
    let started = spawn_blocking(move || {
        let config =
            Config::default().with_event_kinds(EventKindMask::CORE).with_follow_symlinks(false);
        let watcher = match &mut *shared {
            Some(watcher) => watcher,
            none => none.insert(RecommendedWatcher::new(deliver, config)?),
        };
        for abandoned in abandoned_roots() {
            // It may never have been watched, or be gone.
            watcher.unwatch(&abandoned).ok();
        }
        watcher.watch(&root, RecursiveMode::Recursive)
    });
    let started = started.await.map_err(|fault| fault.to_string())?;
    // The error's paths may be those of notes.
    started.map_err(|fault| notify::Error::new(fault.kind).to_string())
}

/// Forgets the stores that were dropped, and returns the roots that no other store has.
fn abandoned_roots() -> Vec<Arc<Path>> {
    let mut inboxes = INBOXES.lock();
    let dropped: Vec<_> = inboxes.extract_if(.., |(_, inbox)| inbox.strong_count() == 0).collect();
    let roots = dropped.into_iter().map(|(root, _)| root);
    roots.filter(|root| inboxes.iter().all(|(live, _)| live != root)).collect()
}

fn deliver(event: notify::Result<Event>) {
    let event = event.ok().filter(|event| !event.need_rescan());
    for (root, inbox) in INBOXES.lock().iter() {
        let Some(inbox) = inbox.upgrade() else { continue };
        let mut pending = inbox.pending.lock();
        match &event {
            Some(event) => event.paths.iter().for_each(|at| pending.add(root, at, event.kind)),
            None => pending.anything = true,
        }
        if pending.anything || !pending.notes.is_empty() {
            inbox.arrived.notify_one();
        }
    }
}

impl PendingChanges {
    fn add(&mut self, root: &Path, at: &Path, kind: EventKind) {
        let Some(path) = at.strip_prefix(root).ok().and_then(Path::to_str) else { return };
        let is_rename = matches!(kind, EventKind::Modify(ModifyKind::Name(_)));
        if path.is_empty() && (is_rename || kind.is_remove()) {
            // The watch went with the folder.
            *self = Self { anything: true, ..Self::default() };
            return;
        }
        let is_folder = || kind == EventKind::Remove(RemoveKind::Folder) || at.is_dir();
        match path.parse() {
            Ok(note) if !is_folder() && self.notes.len() < MAX_PENDING_NOTES => {
                self.notes.insert(note);
            }
            Ok(_) => self.anything = true,
            // What was renamed away may have been a folder.
            Err(_) => {
                self.anything |= may_hold_notes(path) && (is_folder() || is_rename && !at.exists());
            }
        }
    }
}
