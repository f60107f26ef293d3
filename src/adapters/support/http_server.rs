//! Accepts connections, and bounds how many there are and how long they may dawdle.

use std::{io, net::SocketAddr, pin::pin, sync::Arc, time::Duration};

use axum::{
    Router,
    http::{HeaderValue, Request, header::CONNECTION},
    response::Response,
    serve::Listener,
};
use futures_util::TryFutureExt;
use hyper::{
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::{
    net::{TcpListener, TcpSocket, TcpStream},
    time::timeout,
};
use tokio_io_timeout::TimeoutWriter;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::open_sockets::{OpenSocketGuard, OpenSockets};

/// With the default of 128, a burst of clients waits a second to try again.
const BACKLOG: u32 = 4096;
const MAX_HEADER_BYTES: usize = 64 * 1024;
/// Also how long an idle connection stays open.
const HEADER_WAIT: Duration = Duration::from_secs(30);
/// How long a client may read nothing of an answer before it loses its place.
const WRITE_WAIT: Duration = Duration::from_secs(30);
const LINGER: Duration = Duration::from_secs(2);
/// Under the 30 seconds after which Kubernetes kills a process.
const SHUTDOWN_WAIT: Duration = Duration::from_secs(25);

pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    // The usual soft limit of 1,024 open files is far below what the server lets in.
    let files = getrlimit(Resource::Nofile);
    if let Err(fault) = setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }) {
        tracing::debug!(%fault, "the limit on open files stays as it is");
    }
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

pub async fn serve_routes(
    mut listener: TcpListener,
    router: Router,
    shutdown: CancellationToken,
) -> io::Result<()> {
    let (peers, conversations) = (Arc::<OpenSockets>::default(), TaskTracker::new());
    // Unlike tokio's, this `accept` outlasts passing faults such as too many open files.
    while let Some((mut stream, from)) =
        shutdown.run_until_cancelled(Listener::accept(&mut listener)).await
    {
        let (router, shutdown) = (router.clone(), shutdown.child_token());
        let (listed, in_flight) = (peers.admit(from.ip()), conversations.token());
        tokio::spawn(listed.peer.evicted.clone().run_until_cancelled_owned(async move {
            if let Err(fault) = serve_connection(&mut stream, &listed, router, shutdown).await {
                tracing::debug!(%fault, "a connection ended early");
            }
            drop(in_flight);
            linger(stream).await;
        }));
    }
    drop(listener);
    conversations.close();
    if timeout(SHUTDOWN_WAIT, conversations.wait()).await.is_err() {
        tracing::warn!(connections = conversations.len(), "stopping with requests unanswered");
    }
    Ok(())
}

async fn serve_connection(
    stream: &mut TcpStream,
    listed: &OpenSocketGuard,
    router: Router,
    shutdown: CancellationToken,
) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(WRITE_WAIT));
    let (stream, routes) = (pin!(stream), TowerToHyperService::new(router));
    let service = service_fn(|mut request: Request<_>| {
        listed.note_request();
        request.extensions_mut().insert(listed.peer.clone());
        routes.call(request).map_ok(close_if_unread)
    });
    let mut connection = pin!(
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(HEADER_WAIT)
            .max_buf_size(MAX_HEADER_BYTES)
            .serve_connection(TokioIo::new(stream), service)
    );
    if let Some(ended) = shutdown.run_until_cancelled(connection.as_mut()).await {
        return ended.map_err(io::Error::other);
    }
    connection.as_mut().graceful_shutdown();
    connection.await.map_err(io::Error::other)
}

/// These statuses may leave a body unread, which ends the connection. Unless told so, the client
/// would send its next request on it.
fn close_if_unread(mut response: Response) -> Response {
    if matches!(response.status().as_u16(), 401 | 408 | 413 | 415 | 429 | 503) {
        response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

/// Closing a socket with unread bytes resets it, and a client that is still sending a refused body
/// would never read why it was refused.
async fn linger(mut stream: TcpStream) {
    let _ = timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
}
