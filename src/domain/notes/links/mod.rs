//! Links between notes, as Obsidian writes them. None is read out of code.

mod attachments;
mod canvas;
mod parse;
mod reference;
mod resolve;
mod rewrite;
#[cfg(test)]
mod tests;
mod unrewritable;

pub use self::{attachments::*, parse::*, reference::*, resolve::*, rewrite::*, unrewritable::*};
