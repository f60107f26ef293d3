//! Upstreams, overrides, rules and reloading.

use std::time::Duration;

use secrecy::ExposeSecret;

use super::{TestEnvironment, brain};
use crate::app::config::*;
use crate::domain::access::Classification;
use crate::domain::tools::policy::Risk;
use crate::domain::tools::upstream::PinMode;

fn tenant<'a>(config: &'a Config, name: &str) -> &'a TenantConfig {
    config.tenant(&name.parse().unwrap()).unwrap()
}

fn exposed(secrets: &NamedSecrets) -> Vec<(&str, &str)> {
    secrets.iter().map(|(name, secret)| (name.as_str(), secret.expose_secret())).collect()
}

#[test]
fn a_child_runs_beside_the_file_with_cautious_defaults_and_its_variables_keep_their_case() {
    let machine = TestEnvironment::new();
    let toml = "[upstreams.files]\ncommand = ['./serve', 'a,b']\n\
        env = { Api_Key = { env = 'KEY' }, MODE = 'file' }";
    let variables = [("KEY", "k"), ("DOORWARD_UPSTREAMS__FILES__ENV__MODE", "variable")];
    let config = machine.load(toml, &variables).unwrap();
    let UpstreamConfig { mount, address, .. } = &tenant(&config, "default").upstreams[0];
    assert_eq!(mount.public_name("read"), "files_read");
    assert_eq!(
        (mount.classification, mount.default_risk, mount.pinning, mount.timeout),
        (Classification::Internal, Risk::Destructive, PinMode::Enforce, Duration::from_secs(120))
    );
    let UpstreamAddress::Stdio { command, env, folder } = address else { panic!("{address:?}") };
    assert_eq!(*command, [machine.path("etc/serve").to_str().unwrap(), "a,b"]);
    assert_eq!(exposed(env), [("Api_Key", "k"), ("MODE", "variable")]);
    assert_eq!(*folder, machine.path("etc"));
}

#[test]
fn a_variable_overrides_a_header_and_the_fingerprint_follows_the_secret() {
    let machine = TestEnvironment::new();
    let toml = "[upstreams.a]\nurl = 'http://127.0.0.1:1/mcp'\nheaders = { Authorization = 'one' }";
    let address = |variables| {
        tenant(&machine.load(toml, variables).unwrap(), "default").upstreams[0].address.clone()
    };
    let overridden = address(&[("DOORWARD_UPSTREAMS__A__HEADERS__AUTHORIZATION", "two")]);
    let UpstreamAddress::Http { headers, .. } = &overridden else { panic!("{overridden:?}") };
    assert_eq!(exposed(headers), [("authorization", "two")]);
    assert_eq!(address(&[]).fingerprint(), address(&[]).fingerprint());
    assert_ne!(address(&[]).fingerprint(), overridden.fingerprint());
}

#[test]
fn a_bad_upstream_is_refused_by_key_and_no_secret_is_repeated() {
    let (machine, url) = (TestEnvironment::new(), "url = 'http://127.0.0.1:1/hush'");
    for (keys, key) in [
        (String::new(), "command"),
        ("command = []".into(), "command"),
        ("command = 'npx hush'".into(), "command"),
        (format!("command = ['x']\n{url}"), "url"),
        ("url = 'ftp://host/hush'".into(), "url"),
        ("command = ['x']\nheaders = { A = 'hush' }".into(), "headers"),
        ("command = ['x']\nenv = { 'A=B' = 'hush' }".into(), "env.A=B"),
        (format!("{url}\nenv = {{}}"), "env"),
        (format!("{url}\nheaders = {{ A = \"hush\\n\" }}"), "headers.A"),
        (format!("{url}\nheaders = {{ A = 'hush', a = 'hush' }}"), "headers.a"),
        (format!("{url}\nprefix = 'a:'"), "prefix"),
        (format!("{url}\npin = 'off'"), "pin"),
        (format!("{url}\ntimeout = '0s'"), "timeout"),
        (format!("{url}\nurls = 'hush'"), "urls"),
    ] {
        let toml = format!("[tenants.acme.upstreams.x]\n{keys}");
        let error = machine.refuses(&toml, &[], &[&format!("`tenants.acme.upstreams.x.{key}`")]);
        assert!(!error.contains("hush"), "{error}");
    }
}

#[test]
fn all_tenants_binds_every_tenant_and_the_top_level_binds_only_its_own() {
    let toml = "[[tools]]\nmatch = 'a_*'\nforbidden = true\n\
        [[all_tenants.tools]]\nmatch = '*'\nautonomy_floor = 90\nmax_calls_per_hour = 5\n\
        [[all_tenants.rules]]\nname = 'every-tool'\nwhen = 'trust < 10'\nthen = 'require_approval'\n\
        [tenants.acme]";
    let config = TestEnvironment::new().load(toml, &[]).unwrap();
    for (name, forbidden) in [("default", true), ("acme", false)] {
        let policy =
            tenant(&config, name).policy.effective_for("a_b", Risk::Read, Classification::Public);
        assert_eq!(
            (policy.forbidden, policy.autonomy_floor.into(), policy.max_calls_per_hour),
            (forbidden, 90_i64, Some(5))
        );
        assert_eq!(policy.rules[0].name.as_str(), "every-tool");
    }
}

#[test]
fn a_bad_override_or_rule_is_refused_by_key() {
    let machine = TestEnvironment::new();
    let rule = "name = 'r'\nwhen = 'true'\nthen = 'refuse'";
    for (toml, saying) in [
        ("[[tools]]\nrisk = 'read'".to_owned(), ["tools[0]", "match"]),
        ("[[tools]]\nmatch = '['".into(), ["tools[0].match", "glob"]),
        ("[[tools]]\nmatch = '*'\nautonomy_floor = 101".into(), ["autonomy_floor", "0 to 100"]),
        ("[[tools]]\nmatch = '*'\nforbiden = true".into(), ["tools[0].forbiden", "no key"]),
        (format!("[[rules]]\n{}", rule.replace("true", "1 +")), ["rules[0].when", "`r`"]),
        (format!("[[rules]]\n{}", rule.replace("refuse", "allow")), ["rules[0].then", "refuse"]),
        (format!("[[rules]]\n{rule}\n[[rules]]\n{rule}"), ["rules[1].name", "already"]),
        (format!("[[rules]]\n{rule}\n[[all_tenants.rules]]\n{rule}"), ["rules[0].name", "already"]),
    ] {
        machine.refuses(&toml, &[], &saying);
    }
}

#[test]
fn a_reload_warns_of_what_needs_a_restart_and_moves_no_default_brain() {
    let machine = TestEnvironment::new();
    let running = machine.load("", &[]).unwrap();
    let edited = machine.load("listen = 'localhost:1'\ndata_dir = 'elsewhere'", &[]).unwrap();
    let next = edited.carry_over(&running).unwrap();
    assert_eq!((next.listen, &next.data_dir), (running.listen, &running.data_dir));
    assert_eq!(brain(&next, "default").unwrap().store, brain(&running, "default").unwrap().store);
    let keys: Vec<_> = next.warnings.iter().filter_map(|text| text.split('`').nth(1)).collect();
    assert_eq!(keys, ["listen", "database_url", "data_dir"]);
}
