//! Copying and restoring a whole database.

mod copy;
mod erase;
mod restore;
