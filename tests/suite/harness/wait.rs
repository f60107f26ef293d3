use std::{
    thread,
    time::{Duration, Instant},
};

use tokio::runtime;

/// Far longer than anything should take, so that a busy machine fails no test.
pub const DEADLINE: Duration = Duration::from_secs(60);

const INTERVAL: Duration = Duration::from_millis(20);

/// Polls until `holds`. `what` completes the sentence "waited until …".
pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let start = Instant::now();
    while !holds().await {
        assert!(start.elapsed() < DEADLINE, "waited in vain until {what}");
        tokio::time::sleep(INTERVAL).await;
    }
}

/// Lets `Drop` finish asynchronous work, on a thread apart from the test's own runtime.
pub fn block_on(work: impl AsyncFnOnce() + Send) {
    let run =
        || runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work());
    thread::scope(|scope| scope.spawn(run).join().unwrap());
}
