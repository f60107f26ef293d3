//! An upstream's requests on their way to a client. Its answer must come back to this replica.

use std::{collections::HashMap, sync::Arc};

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::domain::primitives::{ConnectionId, Json, JsonObject, RawJsonObject};
use crate::domain::tools::InputKinds;
use crate::ports::tools::InputRelay;

pub const QUESTION_PREFIX: &str = "doorward-question:";

pub struct ClientQuestion {
    pub method: String,
    pub params: RawJsonObject,
    pub answer: AwaitedAnswer,
}

pub struct AwaitedAnswer {
    result: oneshot::Sender<JsonObject>,
    /// Set once nobody waits for it.
    given_up: CancellationToken,
}

impl AwaitedAnswer {
    /// Anything but an object is a refusal.
    pub fn give(self, result: Option<Json>) {
        if let Some(Json::Object(result)) = result {
            self.result.send(result).ok();
        }
    }
}

pub struct ClientRelay {
    kinds: InputKinds,
    questions: mpsc::Sender<ClientQuestion>,
}

impl ClientRelay {
    pub fn open(kinds: InputKinds) -> (Arc<dyn InputRelay>, mpsc::Receiver<ClientQuestion>) {
        let (questions, unsent) = mpsc::channel(1);
        (Arc::new(Self { kinds, questions }), unsent)
    }
}

#[async_trait]
impl InputRelay for ClientRelay {
    fn kinds(&self) -> InputKinds {
        self.kinds
    }

    async fn ask(&self, method: &str, params: RawJsonObject) -> Result<JsonObject, &'static str> {
        let ((result, answered), given_up) = (oneshot::channel(), CancellationToken::new());
        let _when_this_ends = given_up.clone().drop_guard();
        let question = ClientQuestion {
            method: method.to_owned(),
            params,
            answer: AwaitedAnswer { result, given_up },
        };
        self.questions.send(question).await.map_err(|_| "the client has hung up")?;
        answered.await.map_err(|_| "the client refused the request")
    }
}

/// The questions that clients have been put, each with the `T` that waits beside it.
pub struct OpenQuestions<T>(Mutex<HashMap<(ConnectionId, String), (AwaitedAnswer, T)>>);

impl<T> Default for OpenQuestions<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Send + 'static> OpenQuestions<T> {
    /// Returns the id by which that connection alone can answer it.
    pub fn add(
        self: &Arc<Self>,
        connection: ConnectionId,
        answer: AwaitedAnswer,
        beside: T,
    ) -> String {
        let (id, given_up) =
            (format!("{QUESTION_PREFIX}{}", Uuid::new_v4()), answer.given_up.clone());
        self.0.lock().insert((connection, id.clone()), (answer, beside));
        let (open, forgotten) = (self.clone(), id.clone());
        tokio::spawn(async move {
            given_up.cancelled().await;
            open.take(connection, &forgotten);
        });
        id
    }

    pub fn take(&self, connection: ConnectionId, id: &str) -> Option<(AwaitedAnswer, T)> {
        self.0.lock().remove(&(connection, id.to_owned()))
    }
}
