use regex::Regex;
use url::form_urlencoded::Serializer;

use super::{Agent, Request, Response, Server};

/// Of every user that [`super::Install::user`] makes.
pub const PASSWORD: &str = " correct horse & é ";

/// Someone at the console, with a cookie and the token that their pages carry.
#[derive(Clone)]
pub struct Person {
    browser: Agent,
    pub cookie: String,
    pub form_token: String,
}

impl Person {
    pub fn signed_out(server: &Server) -> Self {
        Self { browser: server.stranger(), cookie: String::new(), form_token: String::new() }
    }

    pub async fn sign_in(server: &Server, name: &str) -> Self {
        let fields = [("name", name), ("password", PASSWORD)];
        Self::given(server, &Self::signed_out(server).post("/console/sign-in", &fields).await).await
    }

    /// The holder of the session that this response opened.
    pub async fn given(server: &Server, response: &Response) -> Self {
        assert_eq!(response.status, 303, "{response:?}");
        let cookie = response.header("set-cookie").split(';').next().unwrap().to_owned();
        let person = Self { cookie, ..Self::signed_out(server) };
        let form_token = hidden_field(&person.page("/console/account").await, "form_token");
        Self { form_token, ..person }
    }

    /// The same browser, at another replica.
    pub fn at(&self, server: &Server) -> Self {
        Self { browser: server.stranger(), ..self.clone() }
    }

    pub fn get(&self, path: &str) -> Request {
        self.browser.post(path).method("GET").header("cookie", &self.cookie)
    }

    /// A page that must open.
    pub async fn page(&self, path: &str) -> String {
        let response = self.get(path).await;
        assert_eq!(response.status, 200, "{path}: {response:?}");
        response.text
    }

    pub fn post(&self, path: &str, fields: &[(&str, &str)]) -> Request {
        let mut form = Serializer::new(String::new());
        form.extend_pairs(fields).append_pair("form_token", &self.form_token);
        let request = self.get(path).method("POST").body(form.finish());
        request.header("content-type", "application/x-www-form-urlencoded")
    }

    /// Posts a form that must be taken, and returns the page that it leads to.
    pub async fn submit(&self, path: &str, fields: &[(&str, &str)]) -> String {
        let response = self.post(path, fields).await;
        assert_eq!(response.status, 303, "{path}: {response:?}");
        self.page(response.header("location")).await
    }
}

#[track_caller]
pub fn hidden_field(page: &str, name: &str) -> String {
    captured(page, &format!(r#"name="{name}" value="([^"]*)""#))
}

/// What the first group of `pattern` matches.
#[track_caller]
pub fn captured(text: &str, pattern: &str) -> String {
    let found = Regex::new(pattern).unwrap().captures(text);
    found.unwrap_or_else(|| panic!("expected {pattern} in:\n{text}"))[1].to_owned()
}
