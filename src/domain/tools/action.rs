use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::tool::Tool;
use crate::domain::access::Classification;
use crate::domain::identity::Caller;
use crate::domain::primitives::{Digest, Invalid, Json, NotePath};

/// The way in that a call took. It is recorded, and never decides anything.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Door {
    Mcp,
    Rest,
}

/// What a request names.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallTarget {
    Tool(String),
    Prompt(String),
    /// By its URI.
    Resource(String),
    /// Suggestions for an argument of the prompt with this name.
    PromptCompletion(String),
    /// Suggestions for a variable of the resource template with this URI.
    ResourceCompletion(String),
}

impl CallTarget {
    pub fn is_completion(&self) -> bool {
        matches!(self, Self::PromptCompletion(_) | Self::ResourceCompletion(_))
    }
}

/// A caller, a tool and exact arguments.
#[derive(Debug, Clone)]
pub struct Action {
    pub caller: Arc<Caller>,
    pub tool: Arc<Tool>,
    pub arguments: Arc<Arguments>,
    /// It asks the prompt or the resources only for suggestions, under the same policy.
    pub is_completion: bool,
    /// What a later round brings beside the arguments, where a human must see that too.
    pub answers: Option<Arc<Arguments>>,
    /// The login that it would act as at its upstream. Each time that someone logs in, it is another.
    pub login: Option<Digest>,
}

impl Action {
    pub fn new(caller: Arc<Caller>, tool: Arc<Tool>, sent: Arc<Arguments>) -> Self {
        let decoded = tool.schema.decode_stringified(sent.json());
        Self {
            caller,
            tool,
            arguments: decoded.map_or(sent, |json| Arc::new(Arguments::new(json))),
            is_completion: false,
            answers: None,
            login: None,
        }
    }
}

/// A call's arguments. The canonical text is what is hashed, shown to a human and forwarded.
pub struct Arguments {
    json: Json,
    canonical: String,
}

impl Arguments {
    pub fn new(json: Json) -> Self {
        Self { canonical: json.canonical(), json }
    }

    pub fn json(&self) -> &Json {
        &self.json
    }

    pub fn canonical(&self) -> &str {
        &self.canonical
    }

    /// As models write them, `null` is an argument left out and `2.0` is a whole number.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Invalid> {
        let mut arguments = self.json.to_value();
        if let Some(arguments) = arguments.as_object_mut() {
            arguments.retain(|_, value| !value.is_null());
            for value in arguments.values_mut().filter(|value| value.is_f64()) {
                let whole = value.as_f64().filter(|number| number.fract() == 0.0);
                *value = whole.map_or_else(|| value.take(), |whole| (whole as i64).into());
            }
        }
        serde_path_to_error::deserialize(arguments)
            .map_err(|fault| Invalid(format!("`{}`: {}", fault.path(), fault.inner())))
    }
}

/// Arguments are content, and must not reach a log through `{:?}`.
impl std::fmt::Debug for Arguments {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Arguments({} bytes)", self.canonical.len())
    }
}

/// What an action would touch, as far as its tool can tell without running it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct PredictedEffects {
    /// The classification of what would be written.
    pub writes: Option<Classification>,
    /// It names a note outside the connection's folders.
    pub leaves_folders: bool,
    /// The notes that it would change.
    pub notes: Vec<(NotePath, Classification)>,
    /// The one of them that is classified lowest, before the change or after it.
    pub lowest: Option<(NotePath, Classification)>,
}

impl PredictedEffects {
    pub fn writing(classification: Classification) -> Self {
        Self { writes: Some(classification), ..Self::default() }
    }
}
