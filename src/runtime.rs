//! What the adapters and the use cases both need of the async runtime.

use std::{
    future::poll_fn, panic::AssertUnwindSafe, pin::pin, sync::LazyLock,
    thread::available_parallelism, time::Duration,
};

use futures_util::FutureExt;
use tokio::{
    runtime::{Builder, Handle, Runtime, RuntimeFlavor},
    task::JoinHandle,
};

/// Parsing, checking and hashing less than this takes too little time to hold up other requests.
pub const LARGE_BYTES: usize = 16 << 10;
const RESTART_PAUSE: Duration = Duration::from_secs(1);

/// It leaves one core to the threads that write the ledger and read notes. On two cores, that serves a
/// fifth more calls.
pub fn main_runtime() -> std::io::Result<Runtime> {
    let mut builder = Builder::new_multi_thread();
    if std::env::var_os("TOKIO_WORKER_THREADS").is_none() {
        builder.worker_threads(available_parallelism().map_or(1, |cores| cores.get().max(2) - 1));
    }
    builder.enable_all().build()
}

/// Runs `work`. If it `is_heavy`, the other tasks of this thread first move to another one.
pub fn blocking_if<T>(is_heavy: bool, work: impl FnOnce() -> T) -> T {
    match is_heavy && has_workers() {
        true => tokio::task::block_in_place(work),
        false => work(),
    }
}

/// The same for each step of a future.
pub async fn polled_blocking_if<F: Future>(is_heavy: bool, work: F) -> F::Output {
    let mut work = pin!(work);
    poll_fn(|context| blocking_if(is_heavy, || work.as_mut().poll(context))).await
}

/// Runs long computation on a thread that yields the CPU to those that serve requests.
pub fn at_low_priority<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> JoinHandle<T> {
    static THREADS: LazyLock<Option<Runtime>> = LazyLock::new(|| {
        Builder::new_current_thread().on_thread_start(lower_priority).build().ok()
    });
    match THREADS.as_ref().filter(|_| has_workers()) {
        Some(threads) => threads.spawn_blocking(work),
        None => tokio::task::spawn_blocking(work),
    }
}

/// Only Linux gives each thread a priority of its own.
pub fn lower_priority() {
    #[cfg(target_os = "linux")]
    rustix::process::nice(10).ok();
}

fn has_workers() -> bool {
    Handle::try_current()
        .is_ok_and(|runtime| runtime.runtime_flavor() == RuntimeFlavor::MultiThread)
}

/// Runs what `start` returns to its end, and starts it anew whenever it panics.
pub async fn restarting<F: Future<Output = ()>>(task: &str, mut start: impl FnMut() -> F) {
    while AssertUnwindSafe(start()).catch_unwind().await.is_err() {
        tracing::error!(task, "a background task failed, and will be started again");
        tokio::time::sleep(RESTART_PAUSE).await;
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[tokio::test(flavor = "multi_thread", worker_threads = 1)]
    async fn heavy_work_leaves_the_only_worker_to_other_tasks() {
        let (sender, receiver) = mpsc::channel();
        let heavy = polled_blocking_if(true, async move {
            tokio::spawn(async move { sender.send("ran") });
            receiver.recv_timeout(Duration::from_secs(30))
        });
        assert_eq!(tokio::spawn(heavy).await.unwrap(), Ok("ran"));
    }

    #[tokio::test(start_paused = true)]
    async fn a_task_is_started_again_until_it_ends_without_a_panic() {
        let mut starts = 0;
        restarting("test", || {
            starts += 1;
            async move { assert!(starts >= 3) }
        })
        .await;
        assert_eq!(starts, 3);
    }
}
