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
        assert!([200, 303].contains(&response.status), "{response:?}");
        let cookie = response.cookie("doorward_session");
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

    /// Posts the fields that [`form_fields`] found, with some changed or added.
    pub fn post_form(
        &self,
        path: &str,
        form: &[(String, String)],
        changes: &[(&str, &str)],
    ) -> Request {
        let kept = form.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let kept = kept.filter(|(name, _)| changes.iter().all(|(changed, _)| changed != name));
        self.post(path, &kept.chain(changes.iter().copied()).collect::<Vec<_>>())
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

/// What a browser would send of the first form that has a control called `name`, less its buttons.
#[track_caller]
pub fn form_fields(page: &str, name: &str) -> Vec<(String, String)> {
    let forms = page.split("<form").skip(1).map(|rest| rest.split("</form>").next().unwrap());
    let form = forms.into_iter().find(|form| form.contains(&format!(r#"name="{name}""#))).unwrap();
    let controls = [
        r#"<input (?:type="(?:hidden|number)" )?name="(\w+)"[^>]*? value="([^"]*)""#,
        r#"<input type="radio" name="(\w+)" value="([^"]*)" checked"#,
        r#"(?s)<textarea name="(\w+)"[^>]*>(.*?)</textarea>"#,
    ];
    let found = controls.map(|pattern| {
        let pattern = Regex::new(pattern).unwrap();
        Vec::from_iter(pattern.captures_iter(form).map(|it| (it[1].to_owned(), it[2].to_owned())))
    });
    found.concat()
}
