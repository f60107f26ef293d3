//! What MCP fixes for both of its sides: the door in `http::mcp`, and the client in `upstream`.

pub mod header_text;
mod log_level;

pub use self::log_level::LogLevel;

pub const MODERN: &str = "2026-07-28";
pub const LATEST_LEGACY: &str = "2025-11-25";

pub const META_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub const META_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
pub const META_LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";

/// In a tool's schema, it marks an argument that a header repeats.
pub const HEADER_ANNOTATION: &str = "x-mcp-header";
