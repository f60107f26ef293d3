//! The samples are put together here, so that no scanner takes this file for a leak.

use proptest::prelude::*;
use serde_json::{json, value::RawValue};

use super::patterns::PATTERNS;
use super::*;
use crate::domain::testing::fuzz;

fn detector() -> SecretDetector {
    let own = vec!["ACME-[0-9a-f]{8}".parse().unwrap(), "^PIN=.*$".parse().unwrap()];
    SecretDetector::new(own, &["p@ss \"word\"".into()]).unwrap()
}

fn run(length: usize) -> String {
    "A1B2C3D4".chars().cycle().take(length).collect()
}

fn github_token() -> String {
    format!("ghp_{}", run(36))
}

fn key_file() -> String {
    let edge = |word| format!("-----{word} OPENSSH PRIVATE KEY-----");
    format!("{}\n{}\n{}\n{}", edge("BEGIN"), run(70), run(70), edge("END"))
}

fn redacted(value: &serde_json::Value) -> Option<serde_json::Value> {
    let raw = RawValue::from_string(value.to_string()).unwrap();
    detector().redact_json(&raw).map(|clean| serde_json::from_str(clean.get()).unwrap())
}

#[test]
fn each_kind_is_found_in_prose_and_nothing_of_it_is_left() {
    let hex = "a1b2c3d4".repeat(8);
    let samples = [
        ("private-key", key_file()),
        ("age-key", format!("AGE-SECRET-KEY-1{}", run(58))),
        ("aws-access-key", format!("AKIA{}", run(16))),
        ("aws-secret-key", format!("aws_secret_access_key = {}", run(40))),
        ("azure-storage-key", format!("AccountKey={}==", run(86))),
        ("google-api-key", format!("AIza{}", run(35))),
        ("google-client-secret", format!("GOCSPX-{}", run(28))),
        ("github-token", github_token()),
        ("github-token", format!("github_pat_{}", run(82))),
        ("gitlab-token", format!("glpat-{}", run(20))),
        ("slack-token", format!("xoxb-12345-{}", run(24))),
        ("slack-webhook", format!("https://hooks.slack.com/services/{}", run(44))),
        ("stripe-key", format!("sk_live_{}", run(24))),
        ("anthropic-key", format!("sk-ant-api03-{}", run(95))),
        ("openai-key", format!("sk-proj-{}", run(80))),
        ("hugging-face-token", format!("hf_{}", run(34))),
        ("npm-token", format!("npm_{}", run(36))),
        ("pypi-token", format!("pypi-AgE{}", run(60))),
        ("sendgrid-key", format!("SG.{}.{}", run(22), run(43))),
        ("digitalocean-token", format!("dop_v1_{hex}")),
        ("tailscale-key", format!("tskey-auth-k1-{}", run(32))),
        ("url-password", format!("postgres://app:{}@db/app", run(12))),
        ("doorward-credential", format!("dw_key_{hex}")),
        ("doorward-credential", format!("dw_ort_{}_{hex}", hex.split_at(32).0)),
        ("url-password", format!("postgres://app:Xk9${}@db/app", run(12))),
        ("openrouter-key", format!("sk-or-v1-{hex}")),
        ("variable", format!("JWT_SECRET={hex}")),
        ("custom", "ACME-a1b2c3d4".to_owned()),
    ];
    let detector = detector();
    for (kind, secret) in &samples {
        let text = format!("Café: `{secret}`, and more.");
        assert_eq!(detector.find(text.as_bytes()), Some(*kind));
        let clean = detector.redact(&text).unwrap();
        assert!(clean.starts_with("Café: `") && clean.ends_with("`, and more."), "{clean}");
        assert!(clean.contains(&format!("[REDACTED:{kind}]")), "{clean}");
        assert!(!clean.to_lowercase().contains("a1b2"), "{clean}");
    }
    assert!(PATTERNS.iter().all(|(kind, _)| samples.iter().any(|(tried, _)| tried == kind)));
}

#[test]
fn what_only_looks_like_a_secret_is_left() {
    for text in [
        "postgres://user:password@host/database",
        "OPENAI_API_KEY=your_api_key_goes_here",
        "https://user:${GITHUB_TOKEN_VALUE}@example.org",
        "Set ghp_yourtoken or sk-... in the settings",
        "commit 86657a0d1c2b3a495867a7b8c9d0e1f2a3b4c5d6",
        "risk-assessment-of-the-quarterly-plan-for-the-board-of-directors",
        "A file that starts with -----BEGIN PRIVATE KEY----- is in PKCS #8.",
        "-----BEGIN PUBLIC KEY-----\nMCowBQYDK2VwAyEAMCowBQYDK2VwAyEAMCowBQYDK2VwAyEA\n-----END PUBLIC KEY-----",
    ] {
        assert_eq!(detector().redact(text), None, "{text}");
    }
}

#[test]
fn either_end_of_a_key_file_is_redacted_however_its_lines_are_shown() {
    let key = key_file()
        .replacen("-\n", "-\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00\n\n", 1)
        .replace("\n-", "\nA1B2==\n-");
    for margin in ["", "  ", "+  ", "> ", "  12\t"] {
        let lines = Vec::from_iter(key.lines().map(|line| format!("{margin}{line}")));
        for part in [lines[..6].join("\n"), lines[4..].join("\r\n")] {
            assert!(!detector().redact(&part).unwrap().contains("A1B2"), "{part}");
        }
    }
}

#[test]
fn an_owners_pattern_can_name_a_whole_line() {
    assert_eq!(
        detector().redact("A=1\r\nPIN=1234\r\nB=2").unwrap(),
        "A=1\r\n[REDACTED:custom]\r\nB=2"
    );
}

#[test]
fn a_known_value_is_found_as_json_and_urls_write_it() {
    for text in ["p@ss \"word\"", r#"p@ss \"word\""#, "p%40ss%20%22word%22"] {
        assert_eq!(detector().redact(text).as_deref(), Some("[REDACTED:configured-secret]"));
    }
}

#[test]
fn json_is_read_as_its_receiver_reads_it() {
    let escaped = format!(r#"{{"n":1.50,"a":["\u0067{}"]}}"#, github_token().split_at(1).1);
    let clean = detector().redact_json(&RawValue::from_string(escaped).unwrap()).unwrap();
    assert_eq!(clean.get(), r#"{"n":1.50,"a":["[REDACTED:github-token]"]}"#);

    let named = json!({"SecretAccessKey": run(40), "id": run(40)});
    assert_eq!(
        redacted(&named),
        Some(json!({"SecretAccessKey": "[REDACTED:aws-secret-key]", "id": run(40)}))
    );
    assert_eq!(redacted(&json!({github_token(): 1})), Some(json!({"[REDACTED:github-token]": 1})));

    let in_url =
        json!({"url": format!("https://example.org/?t={}", github_token().replace('_', "%5F"))});
    assert_eq!(detector().find_in_json(&in_url), Some("github-token"));
}

#[test]
fn a_file_in_base64_is_searched_too() {
    use base64::prelude::*;
    let blob = |text: &str| json!({"blob": BASE64_STANDARD.encode(text)});
    assert_eq!(redacted(&blob(&key_file())), Some(blob("[REDACTED:private-key]")));
    assert_eq!(redacted(&blob("A picture")), None);
}

#[test]
fn a_pattern_that_would_match_every_note_or_is_none_is_refused() {
    for (pattern, cause) in [("a*", "empty text"), ("(", "unclosed group")] {
        let Err(fault) = pattern.parse::<SecretPattern>() else { panic!("{pattern} was taken") };
        assert!(fault.to_string().contains(cause), "{fault}");
    }
}

proptest! {
    #![proptest_config(fuzz::config())]

    #[test]
    fn fuzzed_text_around_a_secret_leaves_valid_json_without_it(around in fuzz::mangled(&["a \"b\" \\ c"])) {
        static DETECTOR: std::sync::LazyLock<SecretDetector> = std::sync::LazyLock::new(detector);
        let value = json!({&around: [format!("{around} {} {around}", github_token()), &around]});
        let clean = DETECTOR.redact_json(&RawValue::from_string(value.to_string()).unwrap()).unwrap();
        let expected = json!({&around: [format!("{around} [REDACTED:github-token] {around}"), &around]});
        prop_assert_eq!(clean.get(), expected.to_string());
    }
}
