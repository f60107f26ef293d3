use super::TestEnvironment;
use crate::domain::identity::jwt::JwtAlgorithm;
use crate::domain::oauth::OAuthMode;
use crate::domain::primitives::TenantName;

const ISSUER: &str = "[[issuers]]\nissuer = 'https://id.example.org'\n";

#[test]
fn a_reload_warns_when_an_issuer_displaces_the_builtin_server() {
    let machine = TestEnvironment::new();
    let running = machine.load("", &[]).unwrap();
    for (server, warnings) in [("", 1), ("oauth.server = 'builtin'\n", 0)] {
        let edited = machine.load(&format!("{server}{ISSUER}"), &[]).unwrap();
        assert_eq!(edited.carry_over(&running).unwrap().warnings.len(), warnings);
    }
}

#[test]
fn the_server_is_builtin_until_any_tenant_has_an_issuer() {
    let machine = TestEnvironment::new();
    let server = |toml: &str, variables| machine.load(toml, variables).unwrap().oauth.server;
    assert_eq!(server("", &[]), OAuthMode::Builtin);
    assert_eq!(server(&ISSUER.replace("[[", "[[tenants.acme."), &[]), OAuthMode::External);
    assert_eq!(server(ISSUER, &[("DOORWARD_OAUTH__SERVER", "off")]), OAuthMode::Off);
    machine.refuses("oauth.server = 'external'", &[], &["`oauth.server`", "[[issuers]]"]);
    machine.refuses("oauth.server = 'on'", &[], &["`oauth.server`", "`builtin`"]);
    machine.refuses("", &[("DOORWARD_OAUTH_SERVER", "off")], &["DOORWARD_OAUTH__SERVER"]);
}

#[test]
fn an_issuer_and_its_claims_are_kept_as_written() {
    let toml = format!("{ISSUER}claims = {{ 'https://x.test/Org' = 'Acme', verified = true }}");
    let config = TestEnvironment::new().load(&toml, &[]).unwrap();
    let trusted = &config.tenants[&TenantName::default()].issuers[0].trusted;
    assert_eq!(trusted.url, "https://id.example.org");
    assert_eq!(trusted.algorithms, [JwtAlgorithm::Rs256]);
    assert_eq!(
        [&trusted.claims["https://x.test/Org"], &trusted.claims["verified"]],
        ["Acme", "true"]
    );
}

#[test]
fn an_incomplete_or_unsafe_issuer_is_refused_by_key() {
    let machine = TestEnvironment::new();
    for url in ["", "id.example.org", "http://id.example.org", "https://a:b@x.test", "https://x?y"]
    {
        machine.refuses(&format!("[[issuers]]\nissuer = '{url}'"), &[], &["`issuers[0].issuer`"]);
    }
    machine.refuses(
        "[[issuers]]\naudiences = ['a']",
        &[],
        &["`issuers[0]`", "`issuer` is required"],
    );
    for (keys, key) in [
        ("jwks_uri = 'http://localhost.example.org/keys'", "jwks_uri"),
        ("audiences = []", "audiences"),
        ("audiences = [' ']", "audiences"),
        ("audience = 'a'", "audience"),
        ("algorithms = []", "algorithms"),
        ("algorithms = ['HS256']", "algorithms"),
        ("algorithms = ['none']", "algorithms"),
        ("claims = { org = '' }", "claims.org"),
        ("default_scopes = ['admin']", "default_scopes"),
        ("sovereign = [{ subject = 'alice' }]", "`client` is required"),
        ("sovereign = [{ subject = '', client = 'cli' }]", "sovereign[0].subject"),
        ("sovereign = ['alice']", "sovereign[0]"),
    ] {
        machine.refuses(&format!("{ISSUER}{keys}"), &[], &["issuers[0]", key]);
    }
    machine.refuses(&ISSUER.repeat(2), &[], &["`issuers[1].issuer`", "twice"]);
}

#[test]
fn tenants_that_share_an_issuer_share_its_keys() {
    let other = ISSUER.replace("[[", "[[tenants.other.");
    let toml = format!("{ISSUER}{other}jwks_uri = 'https://keys.example.org'");
    TestEnvironment::new().refuses(
        &toml,
        &[],
        &["`tenants.other.issuers[0].jwks_uri`", "`default`"],
    );
}
