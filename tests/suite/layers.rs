//! Imports point one way: domain <- ports <- adapters <- app.

use std::{path::Path, sync::LazyLock};

use regex::Regex;

use crate::harness::Folder;

/// What the domain may not use, since it does no I/O and has no clock or randomness.
const IMPURE: &str = r"(?x) \b(
    (tokio|tokio_util|futures_util|sqlx|axum|reqwest|rand|notify|walkdir|tempfile|tracing)::
    | (fs|net|env|process|thread)::
    | std::(fs|net|env|process|thread|io)\b
    | async\b | SystemTime | Instant\b | \w+::(now|now_v7|new_v4)\b | e?println! )";

/// The parts of `app` that wire the program together.
const COMPOSITION_ROOT: [&str; 3] = ["app/compose", "app/config", "app/cli"];

static NOT_FOR_DOMAIN: LazyLock<Regex> =
    LazyLock::new(|| compile(&format!("{}|{IMPURE}", uses("ports|adapters|app"))));
static NOT_FOR_PORTS: LazyLock<Regex> = LazyLock::new(|| compile(&uses("adapters|app")));
static NOT_FOR_ADAPTERS: LazyLock<Regex> = LazyLock::new(|| compile(&uses("app")));
static NOT_FOR_USE_CASES: LazyLock<Regex> =
    LazyLock::new(|| compile(&uses("adapters|compose|config|cli|sqlx|axum|reqwest")));

/// Comments, strings and a trailing test module.
static NOT_SHIPPED_CODE: LazyLock<Regex> = LazyLock::new(|| {
    compile(r#"(?s)//[^\n]*|'\\?"'|r\#".*?"\#|"(\\.|[^"\\])*"|\#\[cfg\(test\)\]\s*mod \w+ \{.*"#)
});
static TEST_MODULE: LazyLock<Regex> =
    LazyLock::new(|| compile(r"#\[cfg\(test\)\]\s*(?:pub\S* )?mod (\w+);"));

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).unwrap()
}

fn uses(modules: &str) -> String {
    format!(r"\b({modules})::|\b(crate|super)::({modules})\b")
}

/// What the file at `path`, relative to `src`, uses and must not.
fn violations(path: &str, source: &str) -> Vec<String> {
    let forbidden = match path.split('/').next() {
        Some("domain") => &NOT_FOR_DOMAIN,
        Some("ports") => &NOT_FOR_PORTS,
        Some("adapters") => &NOT_FOR_ADAPTERS,
        Some("app") if !COMPOSITION_ROOT.iter().any(|root| is_in(path, root)) => &NOT_FOR_USE_CASES,
        _ => return Vec::new(),
    };
    let code = NOT_SHIPPED_CODE.replace_all(source, " ");
    forbidden.find_iter(&code).map(|used| format!("src/{path} uses `{}`", used.as_str())).collect()
}

/// The modules, as paths relative to `src`, that this file declares for tests alone.
fn test_modules(path: &str, source: &str) -> Vec<String> {
    let folder = path.trim_end_matches(".rs").trim_end_matches("/mod");
    TEST_MODULE.captures_iter(source).map(|found| format!("{folder}/{}", &found[1])).collect()
}

fn is_in(path: &str, module: &str) -> bool {
    Path::new(path.trim_end_matches(".rs")).starts_with(module)
}

#[test]
fn a_kind_of_sink_is_one_adapter_file_and_one_line_of_the_composition_root() {
    let src = Folder::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    for kind in ["loki", "ntfy", "webhook", "file"] {
        let mention = format!("sinks::{kind}");
        assert_eq!(src.files_holding(&mention), [src.path("app/config/sink.rs")]);
        assert_eq!(src.read("app/config/sink.rs").matches(&mention).count(), 1);
        assert!(src.read(&format!("adapters/sinks/{kind}.rs")).contains("impl Sink for"));
    }
}

#[test]
fn no_layer_reaches_past_its_place() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files =
        Folder::new(&src).files().filter(|file| file.extension().is_some_and(|e| e == "rs"));
    let sources: Vec<_> = files
        .map(|file| {
            let path = file.strip_prefix(&src).unwrap().display().to_string();
            (path, std::fs::read_to_string(file).unwrap())
        })
        .collect();
    assert!(sources.iter().any(|(path, _)| path.starts_with("domain/")));

    let for_tests: Vec<_> =
        sources.iter().flat_map(|(path, text)| test_modules(path, text)).collect();
    let is_shipped = |path| !for_tests.iter().any(|module| is_in(path, module));
    let shipped = sources.iter().filter(|(path, _)| is_shipped(path));
    let found: Vec<_> = shipped.flat_map(|(path, text)| violations(path, text)).collect();
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn the_layer_check_tells_a_violation_from_a_mention() {
    for (path, source, is_allowed) in [
        ("domain/a.rs", "use crate::{domain::B, ports::C};", false),
        ("domain/a.rs", "use std::{fmt, fs}; fn f() { fs::read(p) }", false),
        ("domain/a.rs", "fn f() { Timestamp::now() }", false),
        ("domain/a.rs", "fn f() { g(\"a // b\", rand::random()) }", false),
        ("ports/a.rs", "use crate::adapters;", false),
        ("adapters/a.rs", "use super::super::app::B;", false),
        ("app/brain/a.rs", "use crate::{adapters::sql::B};", false),
        ("app/client.rs", "use crate::adapters::B;", false),
        ("app/cli/a.rs", "use crate::adapters::B;", true),
        ("domain/a.rs", "// Unlike tokio::spawn\nconst A: &str = \"app::b\";", true),
        ("app/a.rs", "#[cfg(test)]\nmod tests { use crate::adapters::B; }", true),
    ] {
        assert_eq!(violations(path, source).is_empty(), is_allowed, "{path}: {source}");
    }
}
