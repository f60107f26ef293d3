//! Where a browser takes the answer. It is the one thing about a client that is not just a claim.

use std::{fmt, str::FromStr};

use serde_with::{DeserializeFromStr, SerializeDisplay};
use url::{Position, Url};

use crate::domain::primitives::{Invalid, is_loopback};

const MAX_BYTES: usize = 1024;
/// A browser handles these itself, so no app would get the code.
const BROWSER_SCHEMES: [&str; 10] =
    ["about", "blob", "data", "file", "filesystem", "ftp", "javascript", "vbscript", "ws", "wss"];

/// An https address, an http one on loopback, or one with an app's own scheme.
#[derive(Debug, Clone, PartialEq, SerializeDisplay, DeserializeFromStr)]
pub struct RedirectUri {
    written: String,
    url: Url,
}

impl RedirectUri {
    /// Exactly, but for the port on loopback: a local app listens wherever it can (RFC 8252).
    pub fn admits(&self, asked: &Self) -> bool {
        let (own, other) = (&self.url, &asked.url);
        self.written == asked.written
            || (self.is_loopback()
                && own[..Position::AfterHost] == other[..Position::AfterHost]
                && own[Position::BeforePath..] == other[Position::BeforePath..])
    }

    pub fn is_loopback(&self) -> bool {
        is_loopback(&self.url)
    }

    pub fn is_web(&self) -> bool {
        self.url.scheme() == "https"
    }

    /// What a human is shown: the host in ASCII, so that no letter can pass for another. An app
    /// may write any host after its scheme, so there only the scheme counts.
    pub fn destination(&self) -> String {
        if self.is_web() || self.is_loopback() {
            self.url[Position::BeforeHost..Position::AfterPort].to_owned()
        } else {
            format!("{}://", self.url.scheme())
        }
    }

    pub fn with<'a>(&self, answer: impl IntoIterator<Item = (&'a str, &'a str)>) -> Url {
        let mut url = self.url.clone();
        url.query_pairs_mut().extend_pairs(answer);
        url
    }
}

impl FromStr for RedirectUri {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        if text.len() > MAX_BYTES || !text.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Invalid(format!(
                "a redirect has at most {MAX_BYTES} visible ASCII characters"
            )));
        }
        let url = Url::parse(text).map_err(|_| Invalid::new("a redirect is an absolute URL"))?;
        if url.fragment().is_some() || url.authority().contains('@') {
            return Err(Invalid::new("a redirect has no fragment and no credentials"));
        }
        let scheme = url.scheme();
        if BROWSER_SCHEMES.contains(&scheme) || (scheme == "http" && !is_loopback(&url)) {
            return Err(Invalid::new(
                "a redirect uses https, http on loopback, or an app's own scheme",
            ));
        }
        Ok(Self { written: text.to_owned(), url })
    }
}

impl fmt::Display for RedirectUri {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}
