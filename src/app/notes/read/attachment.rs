use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::reading::{MAX_CHOICES, NoteReading, only_choice};
use crate::app::notes::backends::off_runtime;
use crate::app::notes::brain::Brain;
use crate::app::notes::error::BrainError;
use crate::domain::access::Classification;
use crate::domain::identity::Caller;
use crate::domain::notes::ShownNote;
use crate::domain::notes::links::{LinkTarget, LinkTargets, NoteReference};
use crate::domain::notes::vault::{MAX_ATTACHMENT_BYTES, PDF, image_type, media_type};
use crate::domain::primitives::{Invalid, NotePath, key_of};
use crate::ports::notes::{FileContent, NoteStore};

const NO_ATTACHMENT: &str =
    "there is no attachment at that path or by that name; give it as a note links to it";
/// No further page is given once the result has this much text.
const FULL_AT_BYTES: usize = 64 << 10;

#[derive(Deserialize)]
pub struct AttachmentArguments {
    path: NoteReference,
    page: Option<usize>,
}

struct OpenAttachment {
    path: NotePath,
    classification: Classification,
    content: Result<AttachmentContent, Invalid>,
}

enum AttachmentContent {
    Pages(Vec<Option<String>>),
    Text(String),
    Binary(Vec<u8>),
}

#[derive(Serialize)]
struct AttachmentResult<'a> {
    path: &'a NotePath,
    classification: Classification,
    media_type: &'static str,
    #[serde(flatten)]
    pdf: Option<PdfText>,
}

#[derive(Serialize)]
struct PdfText {
    text: String,
    pages: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_page: Option<usize>,
}

impl Brain {
    /// With the block of content that carries a picture or a file.
    pub async fn attachment(
        &self,
        caller: &Arc<Caller>,
        asked: AttachmentArguments,
        by_name: bool,
    ) -> Result<(NoteReading, Option<Value>), BrainError> {
        let NoteReference::Link(link, fragment) = asked.path else {
            return Err(Invalid::new("that is a note; read it with brain_read").into());
        };
        self.finder(caller).await?;
        let (all, name) = (self.backends.store.list_attachments().await?, link.name());
        let is_named = |path: &NotePath| key_of(path.file_name()) == name;
        let mut namesakes =
            self.backends.visible_attachments(&self.indexer, caller, all, is_named).await?;
        // What a file holds can hide it too, and another of that name then fits best.
        let (mut choices, mut opened) = (Vec::new(), None);
        while choices.is_empty() {
            let targets = LinkTargets::from_iter(namesakes.iter().cloned());
            let mut best = targets.all_named(&link);
            if best.is_empty() {
                break;
            }
            best.sort_by_key(|(path, _)| path.as_str() != link.target);
            for (path, classification) in best {
                namesakes.retain(|it| it.path != *path);
                let file = self
                    .open_attachment(LinkTarget::of_attachment(path.clone(), classification))
                    .await?;
                let Some(file) = file.filter(|it| caller.may_hold(it.classification)) else {
                    continue;
                };
                choices.push((file.path.clone(), file.classification));
                opened = Some(file);
                if path.as_str() == link.target || choices.len() == MAX_CHOICES {
                    break;
                }
            }
        }
        let is_exact = choices.iter().all(|(path, _)| path.as_str() == link.target);
        only_choice(
            choices.iter().map(|(path, level)| (path, *level)).collect(),
            by_name || is_exact,
            NO_ATTACHMENT,
        )?;
        let file = opened.ok_or_else(|| Invalid::new(NO_ATTACHMENT))?;
        let linked_page = fragment.and_then(|it| it.strip_prefix("page=")?.parse().ok());
        off_runtime(move || file.answer(asked.page.or(linked_page).unwrap_or(1))).await?
    }

    async fn open_attachment(
        &self,
        LinkTarget { path, classification, .. }: LinkTarget,
    ) -> Result<Option<OpenAttachment>, BrainError> {
        let content = match self.backends.store.read_attachment(&path, MAX_ATTACHMENT_BYTES).await?
        {
            None => return Ok(None),
            Some(FileContent::TooLarge) => Err(Invalid(format!(
                "the file is over {} MiB, or too large for its store to send",
                MAX_ATTACHMENT_BYTES >> 20
            ))),
            Some(FileContent::Bytes(pdf)) if media_type(&path) == PDF => {
                self.backends.pdf_reader.pages(pdf).await.map(AttachmentContent::Pages)
            }
            Some(FileContent::Bytes(bytes)) => Ok(String::from_utf8(bytes).map_or_else(
                |other| AttachmentContent::Binary(other.into_bytes()),
                AttachmentContent::Text,
            )),
        };
        let policy = self.backends.policy();
        let classify = move || {
            let floor = match &content {
                Ok(AttachmentContent::Pages(pages)) => {
                    pages.iter().flatten().map(|it| policy.content_floor(&path, it)).max()
                }
                Ok(AttachmentContent::Text(text)) => Some(policy.content_floor(&path, text)),
                Ok(AttachmentContent::Binary(bytes)) => Some(policy.secret_floor(bytes)),
                Err(_) => None,
            };
            OpenAttachment {
                classification: floor.map_or(classification, |it| it.max(classification)),
                path,
                content,
            }
        };
        Ok(Some(off_runtime(classify).await?))
    }
}

impl OpenAttachment {
    fn answer(self, first_page: usize) -> Result<(NoteReading, Option<Value>), BrainError> {
        let Self { path, classification, content } = self;
        let shown = vec![ShownNote::without_text(path.clone(), classification)];
        let fault = |why| BrainError::WithChoices(why, shown.clone());
        let content = content.map_err(fault)?;
        let image =
            if let AttachmentContent::Binary(bytes) = &content { image_type(bytes) } else { None };
        let media_type = image.unwrap_or(media_type(&path));
        let resource = |form: &str, body: String| {
            let uri = format!("brain:///{}", utf8_percent_encode(path.as_str(), NON_ALPHANUMERIC));
            json!({"type": "resource", "resource": {"uri": uri, "mimeType": media_type, form: body}})
        };
        let (pdf, file) = match content {
            AttachmentContent::Pages(pages) if first_page > pages.len() => {
                return Err(fault(Invalid(format!("the PDF ends at page {}", pages.len()))));
            }
            AttachmentContent::Pages(pages) => (Some(PdfText::new(&pages, first_page)), None),
            AttachmentContent::Text(text) => (None, Some(resource("text", text))),
            AttachmentContent::Binary(bytes) => {
                let data = BASE64_STANDARD.encode(bytes);
                let picture =
                    image.map(|it| json!({"type": "image", "mimeType": it, "data": data}));
                (None, Some(picture.unwrap_or_else(|| resource("blob", data))))
            }
        };
        let result = json!(AttachmentResult { path: &path, classification, media_type, pdf });
        Ok((NoteReading { result, shown }, file))
    }
}

impl PdfText {
    fn new(pages: &[Option<String>], first: usize) -> Self {
        let (mut text, mut rest) =
            (String::new(), (1..).zip(pages).skip(first.saturating_sub(1)).peekable());
        while let Some((number, page)) = rest.next_if(|_| text.len() < FULL_AT_BYTES) {
            text += &match page.as_deref() {
                Some("") => format!("[Page {number} has no text; it may be a scan.]\n\n"),
                Some(page) => format!("[Page {number}]\n{page}\n\n"),
                None => format!("[Page {number} cannot be read.]\n\n"),
            };
        }
        Self { text, pages: pages.len(), next_page: rest.next().map(|(number, _)| number) }
    }
}
