//! The web console, over HTTP and in a browser.

mod access;
mod approvals;
mod auditing;
mod browser;
mod connections;
mod ledger;
mod passkeys;
mod queue;
mod sign_in;
mod tools;
mod truthfulness;

use crate::{
    approvals::fixture::{ApprovalFixture, HeldCall},
    harness::{Person, Request, Server, captured},
};

const MARKUP: &str = "<script>alert(1)</script>\"'\u{202e}";
const MARKUP_AS_TEXT: &str = r"&#60;script&#62;alert(1)&#60;/script&#62;&#34;&#39;\u{202e}";

/// The second one's path is a folder.
const SINKS: &str = "[sinks.archive]\nkind = 'file'\npath = 'archive.jsonl'\n\
    [sinks.misplaced]\nkind = 'file'\npath = 'logs'\n";

impl ApprovalFixture {
    /// Makes a user from a name and any options of `user create`, and signs them in.
    async fn person(&self, arguments: &str) -> Person {
        self.install.user(arguments);
        Person::sign_in(&self.server, arguments.split(' ').next().unwrap()).await
    }

    async fn owner(&self) -> Person {
        self.person("olga --role owner").await
    }

    /// The page of the connection `chat`.
    async fn chat_page(&self) -> String {
        let id = self.install.list("connection list").await[0]["id"].take();
        format!("/console/connections/{}", id.as_str().unwrap())
    }
}

impl HeldCall {
    fn page(&self) -> String {
        format!("/console/approvals/{}", self.id)
    }

    fn post(&self, person: &Person, decision: &str) -> Request {
        person.post(&self.page(), &[("decision", decision), ("digest", &self.digest)])
    }
}

/// The path of the link that creates the first owner.
pub fn invitation(server: &Server) -> String {
    captured(&server.stderr(), r"(/console/welcome\S+)")
}

#[track_caller]
fn assert_omits(page: &str, part: &str) {
    assert!(!page.contains(part), "did not expect {part:?} in:\n{page}");
}
