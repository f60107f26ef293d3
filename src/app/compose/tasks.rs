//! Background work, which ends when its handle is dropped.

use std::time::Duration;

use tokio_util::{
    sync::{CancellationToken, DropGuard},
    task::TaskTracker,
};

use crate::runtime::restarting;

/// Dropping a task is quick, unless it is stuck in a call to a hung mount.
const STOP_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone, Default)]
pub struct BackgroundTasks {
    all: CancellationToken,
    tracker: TaskTracker,
}

#[must_use = "dropping it ends the work"]
pub struct TaskHandle {
    _ends_on_drop: DropGuard,
}

impl BackgroundTasks {
    pub fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) -> TaskHandle {
        let end = self.all.child_token();
        self.tracker.spawn(end.clone().run_until_cancelled_owned(work));
        TaskHandle { _ends_on_drop: end.drop_guard() }
    }

    /// Spawns the `work` of its `owner`, and starts it anew if it panics.
    pub fn keep<T, F>(&self, name: &'static str, owner: &T, work: fn(T) -> F) -> TaskHandle
    where
        T: Clone + Send + 'static,
        F: Future<Output = ()> + Send + 'static,
    {
        let owner = owner.clone();
        self.spawn(restarting(name, move || work(owner.clone())))
    }

    /// Lets `tasks` go on until `moment`.
    pub fn end_after(
        &self,
        moment: impl Future<Output = ()> + Send + 'static,
        tasks: Vec<TaskHandle>,
    ) {
        self.tracker.spawn(self.all.clone().run_until_cancelled_owned(async move {
            moment.await;
            drop(tasks);
        }));
    }

    /// Ends all work and waits until it is dropped, which is what ends child processes.
    pub async fn stop(&self) {
        self.all.cancel();
        self.tracker.close();
        let _ = tokio::time::timeout(STOP_TIMEOUT, self.tracker.wait()).await;
    }
}
