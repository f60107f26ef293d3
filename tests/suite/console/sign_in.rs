use super::{assert_omits, invitation};
use crate::{
    approvals::fixture::ApprovalFixture,
    harness::{Install, PASSWORD, Person, Request, Server, assert_mentions},
};

fn attempt(server: &Server, name: &str, password: &str) -> Request {
    Person::signed_out(server).post("/console/sign-in", &[("name", name), ("password", password)])
}

async fn is_signed_in(person: &Person) -> bool {
    person.get("/console").await.status == 200
}

#[tokio::test]
async fn the_first_link_makes_one_owner_even_in_a_race() {
    let install = Install::new().await;
    let server = install.serve().await;
    let (link, visitor) = (invitation(&server), Person::signed_out(&server));
    let accept = |link: &str, name, repeated| {
        visitor.post(
            link,
            &[("name", name), ("new_password", PASSWORD), ("repeated_password", repeated)],
        )
    };
    assert_eq!(accept(&format!("{link}0"), "eve", PASSWORD).await.status, 409);
    assert_mentions(&accept(&link, "ada", "mistyped").await.text, "passwords differ");

    let (one, other) = tokio::join!(accept(&link, "ada", PASSWORD), accept(&link, "bo", PASSWORD));
    let (won, lost) = if one.status == 303 { (one, other) } else { (other, one) };
    assert_eq!(lost.status, 409);
    Person::given(&server, &won).await.page("/console/connections").await;
    assert_eq!(install.list("user list").await.as_array().unwrap().len(), 1);
    assert_eq!(visitor.get(&link).await.status, 409);
    assert_omits(&install.serve().await.stderr(), "/console/welcome");
}

#[tokio::test]
async fn a_local_servers_cookie_is_not_for_a_clients_callback_on_another_port() {
    let install = Install::new().await;
    install.user("ada --role owner");
    let server = install.serve().await;
    let signed_in = attempt(&server, "ada", PASSWORD).await;
    let signed_out = Person::given(&server, &signed_in).await.post("/console/sign-out", &[]).await;
    for response in [signed_in, signed_out] {
        assert_mentions(response.header("set-cookie"), "Path=/console;");
    }
}

#[tokio::test]
async fn a_public_server_prints_no_link_and_its_cookie_needs_https() {
    let install = Install::with("public_url = 'https://brain.example.org'").await;
    install.key("chat").await;
    let server = install.serve().await;
    assert_omits(&server.stderr(), "/console/welcome");

    install.user("ada --role owner");
    let signed_in =
        attempt(&server, "ADA ", PASSWORD).header("origin", "https://brain.example.org").await;
    for part in ["__Host-doorward_session=", "HttpOnly", "SameSite=Lax", "Secure", "Path=/"] {
        assert_mentions(signed_in.header("set-cookie"), part);
    }
    let person = Person::given(&server, &signed_in).await;
    install.assert_stored_nowhere(person.cookie.split_once('=').unwrap().1).await;
    install.assert_stored_nowhere(PASSWORD.trim()).await;
}

#[tokio::test]
async fn an_approval_link_leads_through_sign_in_and_back_but_never_to_another_site() {
    let fixture = ApprovalFixture::new().await;
    fixture.install.user("ada --role approver");
    let (page, visitor) = (fixture.held("a").await.page(), Person::signed_out(&fixture.server));
    let after_sign_in = async |at: &str| {
        let response = visitor.post(at, &[("name", "ada"), ("password", PASSWORD)]).await;
        response.header("location").to_owned()
    };

    assert_eq!(after_sign_in(visitor.get(&page).await.header("location")).await, page);
    for next in
        ["https://other.test/console/", "//other.test", "/\\other.test", "/console/%0D%0Aa:b"]
    {
        assert_eq!(after_sign_in(&format!("/console/sign-in?next={next}")).await, "/console");
    }
}

#[tokio::test]
async fn guesses_are_counted_across_replicas_and_tell_nothing_of_who_exists() {
    let install = Install::new().await;
    install.user("ada --role owner");
    let replicas = [install.serve().await, install.serve().await];

    for replica in replicas.iter().cycle().take(10) {
        let (known, unknown) =
            tokio::join!(attempt(replica, "ada", "a"), attempt(replica, "bob", "a"));
        assert_eq!(
            (known.status, known.text.replace("ada", "bob")),
            (403, unknown.text.replace("ada", "bob"))
        );
    }
    for name in ["Ada", "bob"] {
        assert_eq!(attempt(&replicas[0], name, PASSWORD).await.status, 429);
    }
}

#[tokio::test]
async fn a_session_holds_on_every_replica_until_sign_out_a_new_password_or_its_user_ends() {
    let install = Install::new().await;
    install.user("ada --role auditor");
    let (server, replica) = (install.serve().await, install.serve().await);
    let sign_in = async || Person::sign_in(&server, "ada").await.at(&replica);
    let (phone, laptop, borrowed) = (sign_in().await, sign_in().await, sign_in().await);

    borrowed.submit("/console/sign-out", &[]).await;
    assert!(!is_signed_in(&borrowed.at(&server)).await && is_signed_in(&phone).await);

    let change = |current| {
        let new = "a new password";
        laptop.post(
            "/console/account",
            &[("password", current), ("new_password", new), ("repeated_password", new)],
        )
    };
    assert_eq!(change("a guess").await.status, 403);
    let renewed = Person::given(&server, &change(PASSWORD).await).await;
    assert!(!is_signed_in(&phone).await && is_signed_in(&renewed).await);

    install.succeeds("user disable ada").await;
    assert!(!is_signed_in(&renewed).await);
    assert_eq!(attempt(&server, "ada", "a new password").await.status, 403);
}

#[tokio::test]
async fn a_form_past_the_limit_is_refused_by_name() {
    let install = Install::new().await;
    let server = install.serve().await;
    let refused = attempt(&server, "ada", &"a".repeat(70_000)).await;
    assert_eq!(refused.status, 413);
    assert_mentions(&refused.text, "at most 65536 bytes");
}

#[tokio::test]
async fn a_strangers_guesses_keep_out_no_browser_that_has_signed_in_and_no_other_address() {
    let install = Install::new().await;
    install.user("ada --role owner");
    let server = install.serve().await;
    let sign_in = async |from: [u8; 4], cookie: &str| {
        let client =
            reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
        let client = client.local_address(std::net::IpAddr::from(from)).build().unwrap();
        let request =
            client.post(format!("{}/console/sign-in", server.url())).header("cookie", cookie);
        let form = serde_urlencoded::to_string([("name", "ada"), ("password", PASSWORD)]).unwrap();
        request.header("origin", server.url()).body(form).send().await.unwrap()
    };
    let first = sign_in([127, 0, 0, 1], "").await;
    let device = first.headers().get_all("set-cookie").iter().next_back().unwrap();
    let device = device.to_str().unwrap().split(';').next().unwrap();
    for _ in 0..10 {
        assert_eq!(attempt(&server, "ada", "a").await.status, 403);
    }

    assert_eq!(sign_in([127, 0, 0, 1], &format!("{device}0")).await.status(), 429);
    assert_eq!(sign_in([127, 0, 0, 1], device).await.status(), 303);
    #[cfg(target_os = "linux")]
    assert_eq!(sign_in([127, 0, 0, 2], "").await.status(), 303);
}
