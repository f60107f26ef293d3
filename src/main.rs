//! Doorward: one door between AI agents and their owner's notes and MCP servers.
//!
//! Imports point one way: `domain <- ports <- adapters <- app`. `docs/architecture.md` has the map.

mod adapters;
mod app;
mod domain;
mod ports;
mod runtime;

/// glibc's keeps each thread's peak for that thread, so costly calls took 70% more memory.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    app::cli::run()
}
