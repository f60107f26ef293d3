use serde_json::Value;

use super::Response;

/// What came of calling a tool, in the same terms for every door.
#[derive(Debug)]
pub struct Reply {
    pub http: Response,
    /// Empty if the request was turned away before it became a call.
    pub verdict: String,
    pub receipt: Option<String>,
    /// The words meant for the model, or for whoever reads a REST error.
    pub text: String,
    pub is_error: bool,
    pub structured: Option<Value>,
    is_rest: bool,
}

impl Reply {
    pub(super) fn from_rest(http: Response) -> Self {
        let body = http.json();
        let is_error = http.status != 201;
        Self {
            verdict: text(&body["verdict"]).unwrap_or_default(),
            receipt: text(&body["receipt"]),
            text: text(&body["detail"]).unwrap_or_default(),
            is_error,
            structured: (!is_error).then_some(body),
            is_rest: true,
            http,
        }
    }

    pub(super) fn from_mcp(http: Response) -> Self {
        let result = http.json()["result"].take();
        let receipt = &result["_meta"]["doorward/receipt"];
        Self {
            verdict: text(&receipt["verdict"]).unwrap_or_default(),
            receipt: text(&receipt["id"]),
            text: text(&result["content"][0]["text"]).unwrap_or_default(),
            is_error: result.is_null() || result["isError"] == true,
            structured: result.get("structuredContent").cloned(),
            is_rest: false,
            http,
        }
    }

    /// The result of a call that must have succeeded.
    #[track_caller]
    pub fn result(&self) -> &Value {
        assert!(self.verdict == "allowed" && !self.is_error, "the call failed: {:?}", self.http);
        self.structured.as_ref().expect("the result is structured")
    }

    /// The note that a successful call wrote or read.
    #[track_caller]
    pub fn path(&self) -> String {
        text(&self.result()["path"]).unwrap()
    }

    #[track_caller]
    pub fn receipt(&self) -> &str {
        self.receipt.as_deref().unwrap_or_else(|| panic!("no receipt: {:?}", self.http))
    }

    #[track_caller]
    pub fn assert_allowed(&self) {
        assert!(self.verdict == "allowed" && !self.is_error, "the call failed: {:?}", self.http);
    }

    /// Asserts the verdict, and that the refusal has the form that its door promises.
    #[track_caller]
    pub fn assert_refused(&self, verdict: &str) {
        let http = &self.http;
        assert_eq!(self.verdict, verdict, "{http:?}");
        assert!(self.is_error && self.structured.is_none(), "{http:?}");
        if self.is_rest {
            assert_eq!(http.status, rest_status(verdict), "{http:?}");
            assert_eq!(http.header("content-type"), "application/problem+json");
        } else {
            assert_eq!(http.status, 200, "{http:?}");
            assert!(self.text.starts_with(&format!("REFUSED ({verdict}): ")), "{http:?}");
        }
    }
}

fn rest_status(verdict: &str) -> u16 {
    match verdict {
        "invalid_arguments" => 422,
        "rate_limited" => 429,
        "ledger_unavailable" | "outcome_unrecorded" => 503,
        _ => 403,
    }
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}
