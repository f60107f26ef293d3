use serde::Serialize;

use crate::domain::primitives::{Json, JsonObject};

/// The requests that a server can make of a client in the middle of a call.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct InputKinds {
    pub elicitation: bool,
    pub sampling: bool,
}

impl InputKinds {
    pub fn declared_in(capabilities: Option<&Json>) -> Self {
        let declares =
            |name| matches!(capabilities.and_then(|it| it.get(name)), Some(Json::Object(_)));
        Self { elicitation: declares("elicitation"), sampling: declares("sampling") }
    }

    pub fn is_empty(self) -> bool {
        self == Self::default()
    }

    pub fn shared_with(self, other: Self) -> Self {
        Self {
            elicitation: self.elicitation && other.elicitation,
            sampling: self.sampling && other.sampling,
        }
    }

    pub fn cover(self, method: &str) -> bool {
        (self.elicitation && method == "elicitation/create")
            || (self.sampling && method == "sampling/createMessage")
    }

    /// As a client declares them.
    pub fn capabilities(self) -> JsonObject {
        let modes = ["form", "url"].map(|mode| (mode.to_owned(), Json::empty_object()));
        let mut all = JsonObject::from([
            ("elicitation".to_owned(), Json::Object(modes.into())),
            ("sampling".to_owned(), Json::empty_object()),
        ]);
        self.narrow(&mut all);
        all
    }

    /// Takes the other kinds out of what a request's `params` declare of its client.
    pub fn narrow_declared(self, params: &mut JsonObject) {
        let declared = params
            .get_mut("_meta")
            .and_then(|it| it.pointer_mut("/io.modelcontextprotocol~1clientCapabilities"));
        if let Some(Json::Object(capabilities)) = declared {
            self.narrow(capabilities);
        }
    }

    fn narrow(self, capabilities: &mut JsonObject) {
        capabilities.retain(|name, _| match name.as_str() {
            "elicitation" => self.elicitation,
            "sampling" => self.sampling,
            _ => true,
        });
    }
}
