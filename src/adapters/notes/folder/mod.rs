//! Notes as files in a folder that other programs may edit at any time.

mod directory;
mod read;
mod store;
mod temp_file;
#[cfg(test)]
mod tests;
mod watch;
mod write;

pub use self::store::*;
