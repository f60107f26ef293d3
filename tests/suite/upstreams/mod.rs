//! Other MCP servers behind the pipeline.

mod children;
mod editing;
mod everything;
mod explain;
mod isolation;
mod limits;
mod logins;
mod naming;
mod outages;
mod passing_through;
mod pinning;
mod policy;
mod quirks;
mod real_servers;
mod relay;
mod reload;
mod sandbox;
