/// Below the public URL. With a request's id after it, it is the page on which a human decides.
pub const APPROVAL_PAGES: &str = "/console/approvals/";
