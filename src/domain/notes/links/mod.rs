//! Links between notes, as Obsidian writes them. None is read out of code.

mod parse;
mod resolve;
mod rewrite;
#[cfg(test)]
mod tests;

pub use self::{parse::*, resolve::*, rewrite::*};
