mod governance;
mod issuers;
mod sinks;

use std::{
    fs,
    path::{Path, PathBuf},
};

use secrecy::ExposeSecret;
use tempfile::TempDir;

use super::brain::{BrainConfig, NoteStoreConfig};
use super::database::DatabaseLocation;
use super::environment::ProcessEnvironment;
use super::resolved::Config;
use super::setting_types;
use crate::domain::access::Classification;

const TOKEN: &str = "00123456789012345678901234567890123456789";

type Variables<'a> = &'a [(&'a str, &'a str)];

/// A machine whose config is `etc/doorward.toml`, below the working folder.
struct TestEnvironment(TempDir);

impl TestEnvironment {
    fn new() -> Self {
        let machine = Self(TempDir::new().unwrap());
        fs::create_dir(machine.path("etc")).unwrap();
        machine
    }

    fn path(&self, below: &str) -> PathBuf {
        self.0.path().join(below)
    }

    fn environment(&self, variables: Variables) -> ProcessEnvironment {
        ProcessEnvironment {
            secret_files: Default::default(),
            variables: variables.iter().map(|(name, value)| (name.into(), value.into())).collect(),
            folder: self.0.path().to_owned(),
            home: Some(self.path("home")),
            platform_data_dir: Some(self.path("share")),
        }
    }

    fn load(&self, toml: &str, variables: Variables) -> anyhow::Result<Config> {
        fs::write(self.path("etc/doorward.toml"), toml).unwrap();
        Config::load_in(Some(Path::new("etc/doorward.toml")), self.environment(variables))
    }

    #[track_caller]
    fn refuses(&self, toml: &str, variables: Variables, saying: &[&str]) -> String {
        let error = self.load(toml, variables).err();
        let error = format!("{:#}", error.unwrap_or_else(|| panic!("took {toml} {variables:?}")));
        assert!(saying.iter().all(|part| error.contains(part)), "{saying:?} not in: {error}");
        error
    }
}

fn brain<'a>(config: &'a Config, tenant: &str) -> Option<&'a BrainConfig> {
    config.tenant(&tenant.parse().unwrap()).unwrap().brain.as_ref()
}

impl PartialEq for NoteStoreConfig {
    fn eq(&self, other: &Self) -> bool {
        self.fingerprint() == other.fingerprint()
    }
}

fn folder(path: PathBuf, is_default: bool) -> NoteStoreConfig {
    NoteStoreConfig::Folder { path, is_default }
}

#[test]
fn everything_has_a_default_and_nothing_is_created() {
    let machine = TestEnvironment::new();
    let config = Config::load_in(None, machine.environment(&[])).unwrap();
    assert!(config.is_local() && config.file.is_none() && config.token.is_none());
    assert_eq!(config.listen.to_string(), "127.0.0.1:8788");
    assert_eq!((config.limits.request_bytes, config.limits.note_bytes), (4 << 20, 2 << 20));
    let database = machine.path("share/doorward.db");
    assert!(matches!(&config.database, DatabaseLocation::Sqlite(path) if *path == database));
    let store = &brain(&config, "default").unwrap().store;
    assert_eq!(*store, folder(machine.path("share/brains/default"), true));
    assert!(!machine.path("share").exists());
}

#[test]
fn the_working_folders_file_is_found_and_a_named_file_must_exist() {
    let machine = TestEnvironment::new();
    fs::write(machine.path("doorward.toml"), "listen = 'localhost:0'").unwrap();
    let config = Config::load_in(None, machine.environment(&[])).unwrap();
    assert_eq!(config.listen.to_string(), "127.0.0.1:0");
    assert_eq!(config.file, Some(machine.path("doorward.toml")));
    let missing = Config::load_in(Some(Path::new("gone.toml")), machine.environment(&[]));
    assert!(missing.err().unwrap().to_string().contains("gone.toml"));
}

#[test]
fn a_full_file_reads_the_same_with_a_bom_and_crlf() {
    let clean = "listen = '0.0.0.0:80'\npublic_url = 'https://brain.example.org'\n\
        data_dir = './data'\ndatabase_url = 'sqlite:db/d.db'\ntoken_zone = 'eu'\n\
        allowed_origins = ['HTTPS://App.example.org:443/', 'app://obsidian.md']\n\
        [zones]\neu = 'Internal'\n[limits]\nrequest_bytes = '1 MiB'\nnote_bytes = 4096\n\
        [brain]\npath = '~/vault'\ndefault_classification = 'public'\n[all_tenants]\n\
        [tenants.acme]\n[tenants.bare.brain]\nstore = 'none'\n";
    for toml in [clean.to_owned(), format!("\u{feff}{}", clean.replace('\n', "\r\n"))] {
        let machine = TestEnvironment::new();
        let config = machine.load(&toml, &[]).unwrap();
        assert!(!config.is_local());
        assert_eq!(config.zones.clearance(&config.token_zone), Classification::Internal);
        assert_eq!(config.allowed_origins, ["https://app.example.org", "app://obsidian.md"]);
        assert_eq!(config.limits.request_bytes, 1 << 20);
        let database = machine.path("etc/db/d.db");
        assert!(matches!(&config.database, DatabaseLocation::Sqlite(path) if *path == database));
        let (own, acme) = (brain(&config, "default").unwrap(), brain(&config, "acme").unwrap());
        assert_eq!(own.store, folder(machine.path("home/vault"), false));
        assert_eq!(own.policy.default_classification, Classification::Public);
        assert_eq!(acme.store, folder(machine.path("etc/data/brains/acme"), true));
        assert_eq!(acme.policy.default_classification, Classification::Internal);
        assert_eq!(acme.policy.note_bytes, 4096);
        assert!(brain(&config, "bare").is_none());
        let unknown = config.tenant(&"other".parse().unwrap()).unwrap_err();
        assert!(unknown.to_string().ends_with("acme, bare, default"));
    }
}

#[test]
fn variables_override_the_file_and_digits_stay_text() {
    let machine = TestEnvironment::new();
    let variables = [
        ("DOORWARD_TOKEN", TOKEN),
        ("DOORWARD_ALLOWED_HOSTS", "[::1]:80, Brain.lan,"),
        ("DOORWARD_LIMITS__JSON_DEPTH", "127"),
        ("DOORWARD_BRAIN__CONFIDENTIAL_FOLDERS", "Clients,2024"),
        ("DOORWARD_TENANTS__ACME__BRAIN__PATH", "007"),
    ];
    let config = machine.load("token = { file = 'gone' }\nbrain.path = 'v'", &variables).unwrap();
    assert!(config.token.as_ref().unwrap().matches(TOKEN));
    assert_eq!(config.allowed_hosts, ["[::1]:80", "brain.lan"]);
    assert_eq!(config.limits.json.depth, 127);
    let own = brain(&config, "default").unwrap();
    assert_eq!(own.store, folder(machine.path("etc/v"), false));
    assert_eq!(own.policy.confidential_folders, ["Clients", "2024"].map(|f| f.parse().unwrap()));
    assert_eq!(brain(&config, "acme").unwrap().store, folder(machine.path("etc/007"), false));
}

#[test]
fn only_a_variable_that_nothing_reads_gives_a_warning() {
    let names =
        ["DOORWARD_PORT", "DOORWARD_CONFIG", "DOORWARD_API_KEY", "DOORWARD_LOG", "DOORWARD_MINE"];
    let variables = names.map(|name| (name, TOKEN));
    let config =
        TestEnvironment::new().load("token = { env = 'DOORWARD_MINE' }", &variables).unwrap();
    assert!(config.token.unwrap().matches(TOKEN));
    assert!(matches!(&config.warnings[..], [only] if only.starts_with("DOORWARD_PORT ")));
}

#[test]
fn a_secret_file_loses_its_bom_and_line_ending() {
    let machine = TestEnvironment::new();
    let url = "postgresql://app:pw@db/doorward";
    fs::write(machine.path("etc/url"), format!("\u{feff}{url}\r\n")).unwrap();
    let config = machine.load("", &[("DOORWARD_DATABASE_URL__FILE", "url")]).unwrap();
    assert!(matches!(config.database, DatabaseLocation::Postgres(it) if it.expose_secret() == url));
}

#[test]
fn a_bad_key_is_named_with_what_to_write() {
    let machine = TestEnvironment::new();
    for (toml, key, advice) in [
        ("lisen = 1", "`lisen`", "listen, public_url"),
        ("listen = 8788", "`listen`", "127.0.0.1:8788"),
        ("listen = '0.0.0.0:1'", "`public_url`", "required"),
        ("public_url = 'https://a.example/mcp'", "`public_url`", "no path"),
        ("public_url = 'ftp://a.example'", "`public_url`", "http or https"),
        ("data_dir = ''", "`data_dir`", "empty"),
        ("database_url = 'sqlite::memory:'", "`database_url`", "a file's path"),
        ("token = 12", "`token`", "quotes, { env = \"NAME\" } or"),
        ("token = { env = 'A', file = 'b' }", "`token`", "one of"),
        ("token = { env = 'GONE' }", "`token`", "GONE is not set"),
        ("token_zone = 'mars'", "`token_zone`", "sovereign, us-nexus"),
        ("zones.sovereign = 'public'", "`zones`", "built in"),
        ("zones.eu = 'secret'", "`zones.eu`", "`confidential`"),
        ("allowed_hosts = ['a', 'https://b']", "`allowed_hosts[1]`", "no scheme"),
        ("allowed_origins = ['*']", "`allowed_origins[0]`", "a scheme and a host"),
        ("limits.json_depth = 128", "`limits.json_depth`", "1 to 127"),
        ("limits.json_values = true", "`limits.json_values`", "whole number"),
        ("limits.note_bytes = 0", "`limits.note_bytes`", "from 1"),
        ("limits.request_bytes = -1", "`limits.request_bytes`", "4 MiB"),
        ("brain.store = 'disk'", "`brain.store`", "`folder`, `gitea`, `database`, `none`"),
        ("brain.store = 1", "`brain.store`", "`folder`, `gitea`, `database`, `none`"),
        ("brain.confidential_folders = ['../x']", "`brain.confidential_folders[0]`", "relative"),
        (
            "brain.confidential_folders = ['A', 'B/*']",
            "`brain.confidential_folders[1]`",
            "wildcard",
        ),
        ("human_token = 'short'", "`human_token`", "32 characters"),
        ("human_principal = 'user:ada'", "`human_principal`", "letters, digits"),
        ("human_principal = 'CLI'", "`human_principal`", "another name"),
        ("human_principal = 'server'", "`human_principal`", "another name"),
        ("tenants.a.brain.pth = 'x'", "`tenants.a.brain.pth`", "`path`"),
        ("tenants.a.listen = 'x'", "`tenants.a.listen`", "brain"),
        ("[tenants.Acme]", "`tenants.Acme`", "lower-case"),
        ("[tenants.default]", "`tenants.default`", "top level"),
        ("[all_tenants.brain]", "`all_tenants.brain`", "no key `brain`"),
    ] {
        machine.refuses(toml, &[], &[key, advice, "doorward.toml"]);
    }
}

#[test]
fn a_bad_variable_is_named() {
    let machine = TestEnvironment::new();
    for (name, value) in [
        ("DOORWARD_LISTEN", "everywhere"),
        ("DOORWARD_TOKEN", ""),
        ("DOORWARD_BRAN__PATH", "x"),
        ("DOORWARD_BRAIN__PTH", "x"),
        ("DOORWARD_LIMITS__JSON_DEPTH", "0"),
        ("DOORWARD_BRAIN__CONFIDENTIAL_FOLDERS", "[\"Clients\"]"),
        ("DOORWARD_TENANTS__A__BRAIN__STORE", "disk"),
    ] {
        machine.refuses("", &[("DOORWARD_BRAIN__PATH", "v"), (name, value)], &[name]);
    }
    let both = [("DOORWARD_TOKEN", TOKEN), ("DOORWARD_TOKEN__FILE", "x")];
    machine.refuses("", &both, &["DOORWARD_TOKEN and DOORWARD_TOKEN__FILE"]);
}

#[test]
fn a_nested_key_with_single_underscores_is_an_error_that_gives_its_spelling() {
    let machine = TestEnvironment::new();
    for (name, meant) in [
        ("DOORWARD_BRAIN_CONFIDENTIAL_FOLDERS", "DOORWARD_BRAIN__CONFIDENTIAL_FOLDERS"),
        ("DOORWARD_TENANTS_ACME_BRAIN_PATH", "DOORWARD_TENANTS__<NAME>__BRAIN__PATH"),
        ("DOORWARD_UPSTREAMS_HR_CLASSIFICATION", "DOORWARD_UPSTREAMS__<NAME>__CLASSIFICATION"),
        ("DOORWARD_APPROVALS_TTL", "DOORWARD_APPROVALS__TTL"),
        ("DOORWARD_LIMITS_NOTE_BYTES", "DOORWARD_LIMITS__NOTE_BYTES"),
        ("DOORWARD_TOKEN_FILE", "DOORWARD_TOKEN__FILE"),
    ] {
        machine.refuses("", &[(name, "x")], &[name, meant]);
    }
    let injected = [("DOORWARD_BRAIN_SERVICE_HOST", "10.0.0.1")];
    assert_eq!(machine.load("", &injected).unwrap().warnings.len(), 1);
}

#[test]
fn no_token_opens_both_doors() {
    let machine = TestEnvironment::new();
    for (toml, key) in [
        (format!("token = '{TOKEN}'\nhuman_token = '{TOKEN}'"), "`human_token`"),
        (format!("human_token = 'dw_live_{TOKEN}'"), "`human_token`"),
        (format!("token = 'dw_human_{TOKEN}'"), "`token`"),
    ] {
        assert!(!machine.refuses(&toml, &[], &[key, "agent"]).contains(TOKEN));
    }
}

#[test]
fn only_a_postgres_url_names_a_postgres_database() {
    let is_taken = |url: &str| DatabaseLocation::postgres(&url.into()).is_ok();
    assert!(["postgres://db/x", " PostgreSQL://app@db/x"].into_iter().all(is_taken));
    assert!(
        !["", "sqlite:x.db", "mysql://db/x", "postgres:x", "db:5432"].into_iter().any(is_taken)
    );
}

#[test]
fn no_error_repeats_a_secret() {
    let machine = TestEnvironment::new();
    for (toml, saying) in [
        ("token = 'hunter2'", "32 characters"),
        ("\ntoken = hunter2", "line 2"),
        ("token = \"hunter2", "line 1"),
        ("token = 'hunter2'\ntoken = 'hunter2'", "duplicate"),
        ("token = ['hunter2']", "`token`"),
        ("token = { env = 'hunter2' }", "not the secret"),
        ("tokn = 'hunter2'", "`tokn`"),
        ("brain = 'hunter2'", "a table"),
        ("database_url = 'mysql://app:hunter2@db/x'", "postgres://"),
        ("database_url = 'postgres://app:hunter2/@db/x'", "percent-encode"),
        ("public_url = 'https://app:hunter2@a.example'", "credentials"),
    ] {
        let error = machine.refuses(toml, &[], &[saying]);
        assert!(!error.contains("hunter2"), "{error}");
    }
}

#[cfg(unix)]
#[test]
fn overlapping_brains_are_refused_however_they_are_spelt() {
    let machine = TestEnvironment::new();
    std::os::unix::fs::symlink("vault", machine.path("etc/link")).unwrap();
    std::os::unix::fs::symlink("loop", machine.path("etc/loop")).unwrap();
    let beside = |path| format!("brain.path = 'vault'\ntenants.acme.brain.path = '{path}'");
    for exists in [false, true] {
        if exists {
            fs::create_dir(machine.path("etc/vault")).unwrap();
        }
        for path in ["vault/", "vault/a", ".", "x/../vault", "link", "link/a", "x/../link/a"] {
            machine.refuses(&beside(path), &[], &["`default`", "`acme`", "overlap"]);
        }
        assert!(machine.load(&beside("vault-2"), &[]).is_ok());
    }
    machine.refuses(&beside("loop"), &[], &["`tenants.acme.brain.path`", "loop;"]);
    machine.refuses("brain.path = '../share'\n[tenants.acme]", &[], &["`brain.path`", "overlap"]);
}

#[test]
fn a_duration_needs_its_unit() {
    assert_eq!("1h 30m".parse::<setting_types::DurationSetting>().unwrap().0.as_secs(), 5400);
    assert!("90".parse::<setting_types::DurationSetting>().is_err());
}
