use crate::harness::{Install, assert_mentions};

#[tokio::test]
async fn a_setting_that_would_protect_nothing_is_refused_with_its_key() {
    let install = Install::new().await;
    install.skip_final_verification();
    for (config, key, cause) in [
        ("[flow]\nconfidential = 'ask'", "flow.confidential", "`off`, `hold`, `refuse`"),
        ("[flow]\nmemory = '0s'", "flow.memory", "from a second to a year"),
        ("[secrets]\npatterns = ['ACME']", "secrets.detect", "would find nothing"),
        ("[secrets]\ndetect = true\npatterns = ['(']", "secrets.patterns", "unclosed group"),
        ("[brain]\nconfidential_tags = ['private*']", "brain.confidential_tags", "wildcard"),
        ("[upstreams.a]\ncommand = ['a']\nzone = 'local'", "upstreams.a.zone", "sovereign"),
    ] {
        install.configure(config);
        let said = install.fails("check").await;
        assert_mentions(&said, key);
        assert_mentions(&said, cause);
    }
}
