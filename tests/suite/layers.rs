//! Imports point one way: domain <- ports <- adapters <- app, and within each, down a fixed order.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
    sync::LazyLock,
};

use regex::Regex;

use crate::harness::Folder;

/// What the domain may not use, since it does no I/O and has no clock or randomness.
const IMPURE: &str = r"(?x) \b(
    (tokio|tokio_util|futures_util|sqlx|axum|reqwest|rand|notify|walkdir|tempfile|tracing)::
    | (fs|net|env|process|thread)::
    | std::(fs|net|env|process|thread|io)\b
    | async\b | SystemTime | Instant\b | \w+::(now|now_v7|new_v4)\b | e?println! )";

/// Each layer's parts. One may import only those before it.
const ORDER: [(&str, &str); 4] = [
    (
        "domain",
        "primitives secrets access identity limits tools notes approvals decision oauth ledger sinks",
    ),
    ("ports", "unavailable external store notes tools inbound"),
    (
        "adapters",
        "support telemetry keys oidc mcp http sql notes models sinks backup ledger_archive",
    ),
    (
        "app",
        "retry receipts stores ledger sinks approvals upstream_login tenants identity notes calls oauth admin operations config compose cli",
    ),
];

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
    LazyLock::new(|| compile(r"#\[cfg\((?:test|compile_fail)\)\]\s*(?:pub\S* )?mod (\w+);"));

static OUR_PATH: LazyLock<Regex> = LazyLock::new(|| compile(r"\b(crate|super)::"));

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

/// Each file that is not for tests alone, by its path in `src`.
fn shipped() -> Vec<(String, String)> {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files =
        Folder::new(&src).files().filter(|file| file.extension().is_some_and(|e| e == "rs"));
    let mut sources: Vec<_> = files
        .map(|file| {
            let path = file.strip_prefix(&src).unwrap().display().to_string();
            (path, std::fs::read_to_string(file).unwrap())
        })
        .collect();
    let for_tests: Vec<_> =
        sources.iter().flat_map(|(path, text)| test_modules(path, text)).collect();
    sources.retain(|(path, _)| !for_tests.iter().any(|module| is_in(path, module)));
    assert!(sources.iter().any(|(path, _)| path.starts_with("domain/")));
    sources
}

/// Reads one path from the start of `text`, and with braces, each path that it stands for.
fn read_paths<'a>(text: &mut &'a str, mut path: Vec<&'a str>) -> Vec<Vec<&'a str>> {
    loop {
        *text = text.trim_start();
        if let Some(rest) = text.strip_prefix('{') {
            let mut paths = Vec::new();
            *text = rest;
            loop {
                paths.extend(read_paths(text, path.clone()));
                let (_, rest) = text.split_at(text.find([',', '}']).unwrap());
                *text = rest.split_at(1).1.trim_start();
                if rest.starts_with('}') {
                    return paths;
                }
                if let Some(rest) = text.strip_prefix('}') {
                    *text = rest;
                    return paths;
                }
            }
        }
        let end = text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len());
        let (name, rest) = text.split_at(end);
        match name {
            "crate" => path.clear(),
            "super" => _ = path.pop(),
            "self" | "" => {}
            name => path.push(name),
        }
        *text = rest.strip_prefix("::").unwrap_or(rest);
        if !rest.starts_with("::") {
            return vec![path];
        }
    }
}

/// Each import, as the folder that holds both of its ends, and the two parts of that folder. If
/// these have no circle, then the files have none.
fn imports(sources: &[(String, String)]) -> BTreeSet<(String, String, String)> {
    let mut edges = BTreeSet::new();
    for (path, source) in sources.iter().filter(|(path, _)| !path.ends_with("mod.rs")) {
        let own: Vec<_> = path.trim_end_matches(".rs").split('/').collect();
        let code = NOT_SHIPPED_CODE.replace_all(source, " ");
        for start in OUR_PATH.find_iter(&code).map(|found| code.split_at(found.start())) {
            for used in read_paths(&mut { start.1 }, own.clone()) {
                let shared = own.iter().zip(&used).take_while(|(a, b)| a == b).count();
                if let (Some(from), Some(to)) = (own.get(shared), used.get(shared)) {
                    edges.insert((own[..shared].join("/"), from.to_string(), to.to_string()));
                }
            }
        }
    }
    edges
}

/// The imports that are left once those of parts that import nothing are taken away, over and over.
fn circles(sources: &[(String, String)]) -> BTreeSet<(String, String, String)> {
    let mut left = imports(sources);
    loop {
        let importing: BTreeSet<_> =
            left.iter().map(|(folder, from, _)| (folder.clone(), from.clone())).collect();
        let before = left.len();
        left.retain(|(folder, _, to)| importing.contains(&(folder.clone(), to.clone())));
        if left.len() == before {
            return left;
        }
    }
}

#[test]
fn no_layer_reaches_past_its_place() {
    let found: Vec<_> = shipped().iter().flat_map(|(path, text)| violations(path, text)).collect();
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn a_folder_imports_only_those_before_it() {
    for (folder, from, to) in imports(&shipped()) {
        let Some((_, order)) = ORDER.iter().find(|(layer, _)| *layer == folder) else { continue };
        let place = |part: &str| order.split(' ').position(|it| it == part);

        assert!(place(&to).is_some() && place(&to) < place(&from), "{folder}/{from} imports {to}");
    }
}

#[test]
fn there_is_no_import_circle() {
    let sources = shipped();
    assert_eq!(circles(&sources), BTreeSet::new());
    // A circle could hide behind a folder's re-exports, so its own files must not use them.
    for (folder, from, to) in imports(&sources) {
        let part = Path::new(&folder).join(&to).display().to_string();
        assert!(
            sources.iter().any(|(path, _)| is_in(path, &part)),
            "{folder}/{from} imports {to} through mod.rs"
        );
    }
}

#[test]
fn the_circle_check_finds_one_among_files_and_one_among_folders() {
    let has_circle = |files: [(&str, &str); 3]| {
        !circles(&files.map(|(path, text)| (path.to_owned(), text.to_owned()))).is_empty()
    };
    let (a, b) = (("x/a.rs", "use super::{b::{B, C}, d};"), ("x/b.rs", "fn f() { crate::y::g() }"));
    assert!(!has_circle([a, b, ("y/c.rs", "// use crate::x::A;")]));
    assert!(has_circle([a, b, ("y/c.rs", "use crate::{z, x::A};")]));
    assert!(has_circle([a, b, ("x/d.rs", "use super::a::{self, A,};")]));
}

#[test]
fn a_mod_file_only_declares_and_re_exports() {
    let declaration = compile(r"#\[cfg\(\w+\)\]|(pub )?mod \w+;|pub use [^;]+;");
    for (path, text) in shipped().iter().filter(|(path, _)| path.ends_with("mod.rs")) {
        let code = NOT_SHIPPED_CODE.replace_all(text, " ");
        assert_eq!(declaration.replace_all(&code, "").trim(), "", "{path}");
    }
}

#[test]
fn a_name_stands_for_one_type() {
    let (definition, mut places) =
        (compile(r"(?m)^(?:pub\S* )?(?:struct|enum|trait|type) (\w+)"), BTreeMap::new());
    for (path, text) in shipped() {
        for found in definition.captures_iter(&NOT_SHIPPED_CODE.replace_all(&text, " ")) {
            let earlier = places.insert(found[1].to_owned(), path.clone());
            assert_eq!(earlier, None, "{path} has a `{}` too", &found[1]);
        }
    }
}

#[test]
fn the_domain_and_the_ports_know_no_command_route_or_api_schema() {
    for (path, text) in
        shipped().iter().filter(|(path, _)| is_in(path, "domain") || is_in(path, "ports"))
    {
        for foreign in ["`doorward ", "\"/console", "utoipa"] {
            assert!(!text.contains(foreign), "{path} has {foreign}");
        }
    }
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
        ("app/notes/a.rs", "use crate::{adapters::sql::B};", false),
        ("app/client.rs", "use crate::adapters::B;", false),
        ("app/cli/a.rs", "use crate::adapters::B;", true),
        ("domain/a.rs", "// Unlike tokio::spawn\nconst A: &str = \"app::b\";", true),
        ("app/a.rs", "#[cfg(test)]\nmod tests { use crate::adapters::B; }", true),
    ] {
        assert_eq!(violations(path, source).is_empty(), is_allowed, "{path}: {source}");
    }
}
