use reqwest::{Method, header::SET_COOKIE};
use url::Url;

use super::{NodeServer, request::Endpoint};

/// The npm `oidc-provider`, with the user `alice` and the clients `hosted-chat`, `homelab-cli` and
/// `doorward`.
pub struct OidcProvider {
    _server: NodeServer,
    endpoint: Endpoint,
}

impl OidcProvider {
    pub async fn start() -> Self {
        let server = NodeServer::start(&["oidc-provider.ts"]).await;
        let endpoint = Endpoint::new(server.url.trim_end_matches("/mcp").to_owned());
        Self { _server: server, endpoint }
    }

    pub fn url(&self) -> &str {
        self.endpoint.url()
    }

    /// An access token, by the authorization code flow.
    pub async fn token(&self, client: &str, resource: &str, scope: &str) -> String {
        let callback = format!("{}/callback", self.url());
        let both = [("client_id", client), ("redirect_uri", &callback), ("resource", resource)];
        let form = |more: &[(&str, &str)]| {
            serde_urlencoded::to_string([&both[..], more].concat()).unwrap()
        };
        let start = format!("/auth?{}", form(&[("response_type", "code"), ("scope", scope)]));
        let back = self.browse(start, "").await;
        let code = back.query_pairs().find(|(name, _)| name == "code").unwrap().1;
        let redemption =
            [("grant_type", "authorization_code"), ("code", &code), ("client_secret", "secret")];
        let request = self.endpoint.request(Method::POST, "/token");
        let request = request.header("content-type", "application/x-www-form-urlencoded");
        let answer = request.body(form(&redemption)).await;
        answer.json()["access_token"].as_str().unwrap_or_else(|| panic!("{answer:?}")).to_owned()
    }

    /// Tells it where Doorward is.
    pub async fn register(&self, public_url: &str) {
        let request = self.endpoint.request(Method::POST, "/register");
        assert_eq!(request.body(format!("{public_url}/console/sso/callback")).await.status, 200);
    }

    /// Everyone who has an account, with their groups.
    pub async fn set_people(&self, people: serde_json::Value) {
        let request = self.endpoint.request(Method::POST, "/people");
        assert_eq!(request.body(people.to_string()).await.status, 200);
    }

    pub async fn rotate(&self) {
        assert_eq!(self.endpoint.request(Method::POST, "/rotate").await.status, 200);
    }

    /// Follows redirects, with their cookies, until one carries a code. A page that asks gets `name`.
    pub async fn browse(&self, mut path: String, name: &str) -> Url {
        let mut cookies = Vec::<String>::new();
        loop {
            let request = self.endpoint.request(Method::GET, &path);
            let page = request.header("cookie", &cookies.join("; ")).await;
            if page.status == 200 && !path.contains("?name=") {
                path += &format!("?name={name}");
                continue;
            }
            assert_eq!(page.status, 303, "{path}: {page:?}");
            let set = page.headers.get_all(SET_COOKIE).iter();
            cookies
                .extend(set.flat_map(|it| Some(it.to_str().ok()?.split(';').next()?.to_owned())));
            let next = Url::parse(self.url()).unwrap().join(page.header("location")).unwrap();
            if next.query_pairs().any(|(name, _)| name == "code") {
                return next;
            }
            path = next[url::Position::BeforePath..].to_owned();
        }
    }
}
