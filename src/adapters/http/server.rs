//! Accepts connections, and bounds how many there are and how long they may dawdle.

use std::{io, pin::pin, sync::Arc, time::Duration};

use axum::{Router, serve::Listener};
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::Semaphore,
    time::timeout,
};
use tokio_io_timeout::TimeoutWriter;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{Doors, HumanGates, routes};

/// Past this, new connections wait in the kernel's backlog.
const MAX_CONNECTIONS: usize = 4096;
const MAX_HEADER_BYTES: usize = 64 * 1024;
/// Also how long an idle connection stays open.
const HEADER_WAIT: Duration = Duration::from_secs(30);
/// How long a client may read nothing of an answer before it loses its place.
const WRITE_WAIT: Duration = Duration::from_secs(30);
const LINGER: Duration = Duration::from_secs(2);
/// Under the 30 seconds after which Kubernetes kills a process.
const SHUTDOWN_WAIT: Duration = Duration::from_secs(25);

/// Serves until `shutdown`, then waits a bounded time for the requests in flight to be answered.
pub async fn serve(
    listener: TcpListener,
    doors: Doors,
    humans: HumanGates,
    shutdown: CancellationToken,
) -> io::Result<()> {
    serve_routes(listener, routes::router(doors, humans), shutdown).await
}

pub async fn serve_routes(
    mut listener: TcpListener,
    router: Router,
    shutdown: CancellationToken,
) -> io::Result<()> {
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    let conversations = TaskTracker::new();
    while let Some(place) = shutdown.run_until_cancelled(places.clone().acquire_owned()).await {
        let place = place.map_err(io::Error::other)?;
        // Unlike tokio's, this `accept` outlasts passing faults such as too many open files.
        let accepted = shutdown.run_until_cancelled(Listener::accept(&mut listener)).await;
        let Some((mut stream, _)) = accepted else { break };
        let (router, shutdown) = (router.clone(), shutdown.child_token());
        let in_flight = conversations.token();
        tokio::spawn(async move {
            if let Err(fault) = converse(&mut stream, router, shutdown).await {
                tracing::debug!(%fault, "a connection ended early");
            }
            drop(in_flight);
            linger(stream).await;
            drop(place);
        });
    }
    drop(listener);
    conversations.close();
    if timeout(SHUTDOWN_WAIT, conversations.wait()).await.is_err() {
        tracing::warn!(connections = conversations.len(), "stopping with requests unanswered");
    }
    Ok(())
}

async fn converse(
    stream: &mut TcpStream,
    router: Router,
    shutdown: CancellationToken,
) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(WRITE_WAIT));
    let stream = pin!(stream);
    let mut connection = pin!(
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(HEADER_WAIT)
            .max_buf_size(MAX_HEADER_BYTES)
            .serve_connection(TokioIo::new(stream), TowerToHyperService::new(router))
    );
    if let Some(ended) = shutdown.run_until_cancelled(connection.as_mut()).await {
        return ended.map_err(io::Error::other);
    }
    connection.as_mut().graceful_shutdown();
    connection.await.map_err(io::Error::other)
}

/// Closing a socket with unread bytes resets it, and a client that is still sending a refused body
/// would never read why it was refused.
async fn linger(mut stream: TcpStream) {
    let _ = timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
}
