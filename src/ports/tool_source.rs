use async_trait::async_trait;

use super::{exchange::Exchange, journal::Cleared};
use crate::domain::{
    Invalid,
    action::{Action, Footprint},
    execution::Execution,
    note::{change::ChangeDigest, path::NotePath},
};

/// A path, the text there now, and the text that would be there. `None` is no note.
pub type NotePreview = (NotePath, Option<String>, Option<String>);

#[derive(Default)]
pub struct Preview {
    pub notes: Vec<NotePreview>,
    pub change: ChangeDigest,
}

/// Something that runs tools: the brain, or an upstream server.
#[cfg_attr(test, mockall::automock)]
#[async_trait]
pub trait ToolSource: Send + Sync {
    /// Says what the action would touch. It runs before the decision, so it changes nothing, and
    /// its answer depends on nothing that the caller may not see.
    async fn assess(&self, action: &Action) -> Result<Footprint, Invalid>;

    /// Each note that the action would change if it ran now, with its text before and after.
    /// It changes nothing, and sees only what the action's caller may.
    async fn preview(&self, _action: &Action) -> Preview {
        Preview::default()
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
    async fn run(&self, cleared: Cleared, exchange: &Exchange) -> Execution;
}
