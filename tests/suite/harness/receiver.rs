use std::sync::{Arc, Mutex};

use axum::{
    Router,
    extract::State,
    http::{HeaderMap, Method, StatusCode, Uri},
};
use tokio::{net::TcpListener, sync::watch};
use tokio_util::task::AbortOnDropHandle;

use super::request::Endpoint;

/// Where a sink posts to. It keeps what it accepts, and can be made to misbehave.
pub struct Receiver {
    pub url: String,
    shared: Arc<Shared>,
    _serving: AbortOnDropHandle<()>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ReceiverMode {
    Accept,
    /// No answer until the mode changes, and then 503.
    Hang,
    /// This status, with a body that quotes the request's address and headers.
    Fail(u16),
    /// 400 to a body that holds this text.
    Reject(&'static str),
}

#[derive(Debug, Clone)]
pub struct Post {
    pub headers: HeaderMap,
    pub body: String,
}

struct Shared {
    mode: watch::Sender<ReceiverMode>,
    posts: Mutex<Vec<Post>>,
    behind: Option<Endpoint>,
}

impl Receiver {
    pub async fn start() -> Self {
        Self::before(None).await
    }

    /// What it would accept is left to the server `behind` it.
    pub(super) async fn before(behind: Option<Endpoint>) -> Self {
        let mode = watch::Sender::new(ReceiverMode::Accept);
        let shared = Arc::new(Shared { mode, posts: Mutex::default(), behind });
        let (url, _serving) =
            serve(Router::new().fallback(receive).with_state(shared.clone())).await;
        Self { url, shared, _serving }
    }

    pub fn behave(&self, mode: ReceiverMode) {
        self.shared.mode.send_replace(mode);
    }

    /// How many requests it has left hanging.
    pub fn hanging(&self) -> usize {
        self.shared.mode.receiver_count()
    }

    pub fn posts(&self) -> Vec<Post> {
        self.shared.posts.lock().unwrap().clone()
    }

    /// The bodies, one after another.
    pub fn text(&self) -> String {
        self.posts().into_iter().map(|post| post.body).collect()
    }
}

/// Serves on a free port until the handle is dropped, and gives its URL.
pub(super) async fn serve(router: Router) -> (String, AbortOnDropHandle<()>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let serving = tokio::spawn(async { axum::serve(listener, router).await.unwrap() });
    (url, AbortOnDropHandle::new(serving))
}

async fn receive(
    State(shared): State<Arc<Shared>>,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> (StatusCode, String) {
    let mode = *shared.mode.borrow();
    let (status, text) = match (mode, &shared.behind) {
        (ReceiverMode::Hang, _) => {
            let mut changes = shared.mode.subscribe();
            drop(changes.wait_for(|mode| *mode != ReceiverMode::Hang).await);
            (503, String::new())
        }
        (ReceiverMode::Fail(status), _) => (status, format!("{uri} {headers:?}")),
        (ReceiverMode::Reject(text), _) if body.contains(text) => (400, String::new()),
        (_, Some(behind)) => {
            let mut request = behind.request(Method::POST, uri.path()).body(body.clone());
            for (name, value) in headers.iter().filter(|(name, _)| *name != "host") {
                request = request.header(name.as_str(), value.to_str().unwrap());
            }
            let response = request.await;
            (response.status, response.text)
        }
        (_, None) => (204, String::new()),
    };
    if status == 204 {
        shared.posts.lock().unwrap().push(Post { headers, body });
    }
    (StatusCode::from_u16(status).unwrap(), text)
}
