//! Other MCP servers behind the pipeline.

mod children;
mod explain;
mod limits;
mod naming;
mod outages;
mod passing_through;
mod pinning;
mod policy;
mod real_servers;
mod reload;
