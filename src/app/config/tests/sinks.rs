use super::TestEnvironment;
use crate::app::config::*;
use crate::domain::sinks::{SinkFilter, SinkStart};

fn sink<'a>(config: &'a Config, tenant: &str, name: &str) -> Option<&'a SinkConfig> {
    config.tenant(&tenant.parse().unwrap()).unwrap().sinks.get(&name.parse().unwrap())
}

#[test]
fn a_phone_gets_what_needs_a_human_from_now_and_any_other_sink_gets_everything() {
    let machine = TestEnvironment::new();
    let toml = "[sinks.phone]\nkind = 'ntfy'\n[sinks.copy]\nkind = 'file'\npath = 'copy.jsonl'";
    let config = machine.load(toml, &[]).unwrap();
    let [phone, copy] = ["phone", "copy"].map(|name| sink(&config, "default", name).unwrap());
    assert!(matches!((&phone.selection, phone.start), (SinkFilter::NeedsHuman, SinkStart::Now)));
    assert!(matches!(
        (&copy.selection, copy.start),
        (SinkFilter::Everything, SinkStart::Beginning)
    ));
    assert_eq!(copy.settings.optional("path"), machine.path("etc/copy.jsonl").to_str());
}

#[test]
fn a_tenant_has_its_own_sinks_and_those_of_all_tenants() {
    let toml = "sinks.own.kind = 'loki'\nall_tenants.sinks.audit.kind = 'loki'\n[tenants.acme]";
    let config = TestEnvironment::new().load(toml, &[]).unwrap();
    for (tenant, name, is_there) in
        [("default", "audit", true), ("acme", "audit", true), ("acme", "own", false)]
    {
        assert_eq!(sink(&config, tenant, name).is_some(), is_there, "{tenant} {name}");
    }
}

#[test]
fn variables_set_a_sinks_keys_and_its_secrets_are_never_shown() {
    let variables = [
        ("DOORWARD_SINKS__AUDIT__URL", "http://127.0.0.1:1/hush"),
        ("DOORWARD_SINKS__AUDIT__EVENTS", "call.*,approval.*"),
        ("KEY", "hush"),
    ];
    let toml = "[sinks.audit]\nkind = 'loki'\ntoken = { env = 'KEY' }";
    let config = TestEnvironment::new().load(toml, &variables).unwrap();
    let audit = sink(&config, "default", "audit").unwrap();
    assert_eq!(audit.settings.optional("token"), Some("hush"));
    assert_eq!(audit.settings.url().unwrap().path(), "/hush");
    assert!(matches!(&audit.selection, SinkFilter::Events(globs) if globs.len() == 2));
    assert!(!format!("{audit:?}").contains("hush"));
}

#[test]
fn a_bad_sink_is_refused_by_key_with_what_to_write() {
    let machine = TestEnvironment::new();
    for (keys, key, advice) in [
        ("", "`sinks.a.kind`", "loki, ntfy, webhook, file"),
        ("kind = 'kafka'", "`sinks.a.kind`", "loki, ntfy, webhook, file"),
        ("kind = 'loki'\ntopic = 'x'", "`sinks.a.topic`", "org_id"),
        ("kind = 'loki'\nevents = ['calls.*']", "`sinks.a.events`", "call.allowed"),
        ("kind = 'loki'\nstart = 'today'", "`sinks.a.start`", "`beginning` or `now`"),
        ("kind = 'loki'\ntoken = { env = 'UNSET' }", "`sinks.a.token`", "is not set"),
        ("kind = 'loki'\n[all_tenants.sinks.a]\nkind = 'loki'", "`sinks.a`", "[all_tenants]"),
    ] {
        machine.refuses(&format!("[sinks.a]\n{keys}"), &[], &[key, advice]);
    }
}
