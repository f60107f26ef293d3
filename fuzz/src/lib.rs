//! What must hold for any input to each of Doorward's own parsers. `scripts/fuzz` runs these.

// The product is a binary, so its sources are compiled in here, and most of them are not called.
#![allow(dead_code, unused_imports)]

#[path = "../../src/domain/mod.rs"]
mod domain;
#[path = "../../src/adapters/http/mcp/envelope.rs"]
mod envelope;
#[path = "../../src/adapters/mcp/protocol/header_encoding.rs"]
mod header_encoding;
#[path = "../../src/adapters/mcp/client/stdio/lines.rs"]
mod lines;
#[path = "../../src/adapters/mcp/client/message.rs"]
mod message;

use std::sync::LazyLock;

use futures_util::FutureExt;
use serde_json::{Value, json};

use domain::access::{Classification, NamePattern};
use domain::ledger::{
    ChainVerifier, Checkpoint, ParsedLedgerLine, Receipt, TimeBound, VerifierKey, note_in_file,
    note_in_line,
};
use domain::notes::links::{LinkRewriter, LinkTarget, links_in};
use domain::notes::parse::{FrontMatter, NoteLabel, ParsedNote, Section};
use domain::notes::search::StoredSummary;
use domain::notes::search::{ListCursor, SearchHit, SearchMode, WordQuery, tokens_of};
use domain::notes::{Note, NoteContent};
use domain::oauth::{OAuthClient, OAuthParameters, RedirectUri, RefreshToken, TokenRequestGrant};
use domain::primitives::{ClientId, Folder, Json, JsonError, JsonLimits, NotePath, key_of};
use domain::sinks::SinkLine;

/// Requests, arguments, and what upstreams send.
pub fn json_rpc(bytes: &[u8]) {
    message::UpstreamMessage::read(bytes);
    let mut reader = bytes;
    while lines::next(&mut reader, 64).now_or_never().flatten().is_some() {}

    let parse = |bytes: &[u8]| Json::parse(bytes, JsonLimits::default());
    let theirs = serde_json::from_slice::<Value>(bytes);
    match (parse(bytes), theirs) {
        (Ok(ours), Ok(theirs)) => {
            let canonical = ours.canonical();
            assert_eq!(serde_json::from_str::<Value>(&canonical).unwrap(), theirs);
            assert_eq!(parse(canonical.as_bytes()).unwrap().canonical(), canonical);
            if let Ok(envelope::RpcEnvelope::Request { id, .. }) = envelope::RpcEnvelope::open(ours)
            {
                assert!(theirs["jsonrpc"] == "2.0" && id.to_value() == theirs["id"]);
            }
        }
        (Ok(_), Err(_)) => assert!(bytes.starts_with("\u{feff}".as_bytes())),
        (Err(_), _) => {}
    }
}

/// Paths, folders, cursors, patterns, times and header values.
pub fn names(bytes: &[u8]) {
    let Ok(text) = str::from_utf8(bytes) else { return };
    if let Ok(path) = text.parse::<NotePath>() {
        assert!(path.as_str().split('/').all(|part| !part.is_empty() && !part.starts_with('.')));
        assert!(!path.as_str().contains(|c: char| c == '\\' || c.is_control()));
        assert!(path.folder().ancestry().all(|folder| folder.contains(&path)));
        assert_eq!(key_of(&path.key()), path.key());
        assert_eq!(path.as_str().parse::<NotePath>().unwrap(), path);
    }
    if let Ok(folder) = text.parse::<Folder>() {
        assert!(folder.join("a.md").iter().all(|path| folder.contains(path)));
    }
    let _ = (text.parse::<ListCursor>(), text.parse::<TimeBound>(), header_encoding::decode(text));
    let _ = text.parse::<NamePattern>().map(|pattern| pattern.matches("files_read"));
    let header = header_encoding::encode(text).unwrap();
    assert_eq!(header_encoding::decode(header.to_str().unwrap()).unwrap(), text);
}

/// Setting a property changes neither a note's label nor its body.
pub fn front_matter(bytes: &[u8]) {
    let Ok(text) = str::from_utf8(bytes) else { return };
    let before = FrontMatter::of(text);
    let label = NoteLabel::of(&before).classification();
    let set = json!({"status": "a: \"b\"\n---\nclassification: public"});
    if let Ok(edited) = before.edit(set.as_object().unwrap(), &["tags".to_owned()]) {
        let after = FrontMatter::of(&edited);
        assert_eq!(after.values("status").collect::<Vec<_>>(), [&set["status"]]);
        assert_eq!(NoteLabel::of(&after).classification(), label);
        assert_eq!(after.body(), before.body());
    }
}

/// Headings, tags, links, search terms and excerpts, and the rewriting of links after a move.
pub fn markdown(bytes: &[u8]) {
    let Ok(text) = str::from_utf8(bytes) else { return };
    let note = |path: &str, text: &str| Note {
        path: path.parse().unwrap(),
        content: NoteContent::Text(text.to_owned()),
        classification: Classification::Internal,
    };
    let (own, moving) = (note("A.md", text), note("B.md", ""));
    let document = ParsedNote::new(&own.path, text);
    assert!(!document.title().is_empty());
    for heading in document.outline.headings.iter().take(8) {
        let section = Section::find(text, heading.written(text));
        assert!(section.map_or(true, |it| text.get(it.span).is_some()));
    }
    assert!(links_in(text).iter().all(|link| !link.target.is_empty()));
    let parsed = ParsedNote::new(&own.path, text);
    tokens_of(&own, &parsed);
    assert!(parsed.embeddable(own.classification).count() > 0);
    // Now and then, one that is long enough to be read in pieces.
    if let Some((head, tail)) = text.split_once('\u{1}').filter(|_| text.len() % 16 == 0) {
        let long = format!("{head}{}", tail.repeat(40_000 / (tail.len() + 1)));
        assert!(links_in(&long).iter().all(|link| !link.target.is_empty()));
    }
    let mut query = WordQuery::new(text.lines().next().unwrap_or_default(), &[]);
    query.find_among(&[1], &Default::default());
    SearchHit::of(&own, &query, None, SearchMode::Words);
    let moves = [(moving.path.clone(), ("Sub/C d.md".parse().unwrap(), moving.classification))];
    let _ = LinkRewriter::new(moves.into(), None, &[LinkTarget::of(&moving)]).rewrite_links(&own);
    let _ = StoredSummary::of(&own, &document);
}

/// Entries, exports, checkpoints, keys and receipts. Only what was signed verifies.
pub fn ledger(bytes: &[u8]) {
    const SIGNED: &str = include_str!("../../tests/released/0.1.0/ledger.jsonl");
    static KEY: LazyLock<VerifierKey> = LazyLock::new(|| {
        "doorward/df28bd58035cd2e3e76f1b9c+cf31beee+Afpt4XgD/Drm9A3POnp4bMrVFlPb9mVFK+zNDEHgljgS"
            .parse()
            .unwrap()
    });
    let mut verifier = ChainVerifier::default();
    for line in bytes.split(|byte| *byte == b'\n') {
        let _ = (
            ParsedLedgerLine::read(line),
            note_in_line(line),
            SinkLine::new(line.to_vec()),
            verifier.line(line),
        );
    }
    let Ok(text) = str::from_utf8(bytes) else { return };
    let note = note_in_file(text);
    let _ = (
        Checkpoint::unauthenticated(&note),
        Checkpoint::open(&note, std::slice::from_ref(&KEY)),
        text.parse::<VerifierKey>(),
    );
    if let Ok(receipt) = serde_json::from_str::<Receipt>(text)
        && receipt.verify(std::slice::from_ref(&KEY)).is_ok()
    {
        for entry in json!(receipt)["entries"].as_array().unwrap() {
            assert!(SIGNED.lines().any(|line| entry["line"] == line));
        }
    }
}

/// Forms, redirect addresses and registrations.
pub fn oauth(bytes: &[u8]) {
    let form = OAuthParameters::decode(bytes);
    let _ = (TokenRequestGrant::read(&form), form.scopes());
    if let Ok(metadata) = Json::parse(bytes, JsonLimits::default()) {
        let _ = OAuthClient::of_document("https://client.example/id".parse().unwrap(), &metadata);
    }
    let Ok(text) = str::from_utf8(bytes) else { return };
    let _ = (text.parse::<ClientId>(), text.parse::<RefreshToken>());
    if let Ok(redirect) = text.parse::<RedirectUri>() {
        let back = redirect.with([("code", "a&b")]);
        assert!(redirect.admits(&redirect) && back.fragment().is_none());
        assert!(back.query_pairs().any(|(name, value)| name == "code" && value == "a&b"));
        assert!(!redirect.destination().is_empty());
    }
}
