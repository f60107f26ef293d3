use async_trait::async_trait;

use super::call_context::CallContext;
use crate::domain::identity::Caller;
use crate::domain::notes::NoteChangeDigest;
use crate::domain::primitives::{Digest, Invalid};
use crate::domain::tools::{Action, PredictedEffects, ToolExecutionResult};
use crate::ports::store::CommittedPermit;
use crate::ports::unavailable::Unavailable;

/// One note, before and after. `None` is no note.
pub struct NotePreview {
    /// For a capture, it is only the folder, as the server chooses the name when the call runs.
    pub path: String,
    pub moved_to: Option<String>,
    pub before: Option<String>,
    pub after: Option<String>,
}

#[derive(Default)]
pub struct ChangePreview {
    pub notes: Vec<NotePreview>,
    pub change: NoteChangeDigest,
    /// Why the call would fail if it ran now, or why its change cannot be shown.
    pub warning: Option<String>,
}

impl ChangePreview {
    pub fn unavailable() -> Self {
        Self::warning("its change cannot be shown now, as the notes cannot be read".to_owned())
    }

    pub fn warning(warning: String) -> Self {
        Self { warning: Some(warning), ..Self::default() }
    }
}

/// Something that runs tools: the brain, or an upstream server.
#[cfg_attr(test, mockall::automock)]
#[async_trait]
pub trait ToolSource: Send + Sync {
    /// Says what the action would touch. It runs before the decision, so it changes nothing, and
    /// its answer depends on nothing that the caller may not see.
    async fn predict_effects(&self, _action: &Action) -> Result<PredictedEffects, Invalid> {
        Ok(PredictedEffects::default())
    }

    /// The login that this caller's calls would act as, or who must log in and where.
    async fn login_for(
        &self,
        _caller: &Caller,
    ) -> Result<Result<Option<Digest>, String>, Unavailable> {
        Ok(Ok(None))
    }

    /// Each note that the action would change if it ran now, with its text before and after.
    /// It changes nothing, and sees only what the action's caller may.
    async fn preview(&self, _action: &Action) -> ChangePreview {
        ChangePreview::default()
    }

    /// What stands for the arguments that a call leaves out, where the schema cannot say.
    fn implied_arguments(&self, _action: &Action) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    /// What its owner must attend to, in whole sentences.
    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }

    /// Runs the action at most once. If it cannot tell whether it ran, the outcome is `unknown`.
    /// It makes no change to the notes that the approval which it spends does not cover.
    async fn run(&self, committed: CommittedPermit, context: &CallContext) -> ToolExecutionResult;
}
