//! The protocol versions, and the names that they fix.

pub const MODERN: &str = "2026-07-28";
pub const LATEST_LEGACY: &str = "2025-11-25";

pub const META_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub const META_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
pub const META_LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";

/// In a tool's schema, it marks an argument that a header repeats.
pub const HEADER_ANNOTATION: &str = "x-mcp-header";

pub const SESSION_HEADER: &str = "mcp-session-id";

/// What a request with no version header speaks, and the only version with batches.
pub const OLDEST: &str = "2025-03-26";
pub const VERSIONS: [&str; 4] = [MODERN, LATEST_LEGACY, "2025-06-18", OLDEST];
pub const META_SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ProtocolEra {
    /// Opens with `initialize`.
    Legacy,
    /// Every request describes itself, in `_meta` and again in headers.
    Modern,
}
