//! Turns away requests meant for, or sent by, another site. This is what stops DNS rebinding.

use std::{net::IpAddr, sync::Arc, time::Duration};

use axum::{
    extract::{Request, State},
    http::{
        HeaderMap, HeaderName, Method, StatusCode,
        header::{HOST, ORIGIN, RETRY_AFTER, WWW_AUTHENTICATE},
    },
    middleware::Next,
    response::Response,
};
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};
use url::Url;

use super::header;
use super::problem_response::Problem;
use super::state::{AgentRoutesState, HttpSettings};
use crate::adapters::mcp::protocol::SESSION_HEADER;

const PREFLIGHT_LIFE: Duration = Duration::from_secs(600);

pub async fn guard(
    State(state): State<Arc<AgentRoutesState>>,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    check(request.headers(), &state.settings.load())
        .map_err(|why| Problem::new(StatusCode::FORBIDDEN, why))?;
    Ok(next.run(request).await)
}

/// Lets a page read the answers. It goes inside [`guard`], which has judged the origin by then.
/// Cookies are never allowed.
pub fn cors() -> CorsLayer {
    CorsLayer::new()
        .allow_origin(AllowOrigin::mirror_request())
        .allow_methods([Method::GET, Method::POST, Method::DELETE])
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers([HeaderName::from_static(SESSION_HEADER), RETRY_AFTER, WWW_AUTHENTICATE])
        .max_age(PREFLIGHT_LIFE)
}

fn check(headers: &HeaderMap, settings: &HttpSettings) -> Result<(), &'static str> {
    if !header::single(headers, HOST).is_some_and(|host| host_is_allowed(host, settings)) {
        return Err("this Host is not allowed; set public_url to it, or add it to allowed_hosts");
    }
    if headers.contains_key(ORIGIN)
        && !header::single(headers, ORIGIN).is_some_and(|sent| origin_is_allowed(sent, settings))
    {
        return Err("this Origin is not allowed; add it to allowed_origins");
    }
    Ok(())
}

fn host_is_allowed(authority: &str, settings: &HttpSettings) -> bool {
    let host = match authority.rsplit_once(':') {
        Some((host, port)) if port.parse::<u16>().is_ok() => host,
        _ => authority,
    };
    let names_it = |listed: &String| {
        listed.eq_ignore_ascii_case(host) || listed.eq_ignore_ascii_case(authority)
    };
    is_ours(host, settings) || settings.allowed_hosts.iter().any(names_it)
}

fn origin_is_allowed(origin: &str, settings: &HttpSettings) -> bool {
    let Ok(sent) = Url::parse(origin) else { return false };
    // Not `Url::origin`, under which `app://obsidian.md` equals nothing, not even itself.
    let is_sent = |listed: Url| {
        listed.scheme() == sent.scheme()
            && listed.port() == sent.port()
            && sent.host_str().is_some_and(|host| has_host(&listed, host))
    };
    sent.host_str().is_some_and(|host| is_ours(host, settings))
        || settings.allowed_origins.iter().flat_map(|listed| Url::parse(listed)).any(is_sent)
}

fn is_ours(host: &str, settings: &HttpSettings) -> bool {
    let address = host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(host);
    has_host(&settings.public_url, host)
        || host.eq_ignore_ascii_case("localhost")
        || address.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

fn has_host(url: &Url, host: &str) -> bool {
    url.host_str().is_some_and(|own| own.eq_ignore_ascii_case(host))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::adapters::http::shared::oauth_settings::OAuthSettings;
    use crate::adapters::http::shared::request_limiter::RequestLimiter;
    use crate::domain::oauth::OAuthMode;
    use crate::domain::primitives::JsonLimits;

    fn settings() -> HttpSettings {
        HttpSettings {
            public_url: "https://brain.example.org".parse().unwrap(),
            allowed_hosts: vec!["NAS.test".into(), "proxy.test:8443".into()],
            allowed_origins: vec!["https://App.test:443/".into(), "app://obsidian.md".into()],
            oauth: OAuthSettings { server: OAuthMode::Off, issuers: Vec::new(), scopes: None },
            request_bytes: 0,
            json: JsonLimits::default(),
            capacity: RequestLimiter::new(0, JsonLimits::default(), 0),
        }
    }

    #[test]
    fn a_host_is_loopback_public_or_listed_in_any_letter_case() {
        for host in [
            "LOCALHOST:1",
            "127.0.0.1",
            "[::1]",
            "[::1]:8788",
            "Brain.Example.org:443",
            "nas.test:9",
            "proxy.test:8443",
        ] {
            assert!(host_is_allowed(host, &settings()), "{host}");
        }
        for host in
            ["", "localhost.other.test", "127.0.0.1.other.test", "localhost:1@x.test", "proxy.test"]
        {
            assert!(!host_is_allowed(host, &settings()), "{host}");
        }
    }

    #[test]
    fn a_listed_origin_matches_by_scheme_host_and_port() {
        for origin in [
            "http://[::1]:6274",
            "https://brain.example.org",
            "https://app.test",
            "app://obsidian.md",
        ] {
            assert!(origin_is_allowed(origin, &settings()), "{origin}");
        }
        for origin in ["null", "http://app.test", "https://app.test:8", "http://localhost@x.test"] {
            assert!(!origin_is_allowed(origin, &settings()), "{origin}");
        }
    }
}
