//! A PDF can unpack to gigabytes, loop for ever or overflow a stack. So it is parsed by starting this
//! program again, under limits that the operating system enforces.

use std::io::{Read, stdin, stdout};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Stdio;
use std::time::Duration;

use async_trait::async_trait;
use pdf_extract::{Document, PlainTextOutput, output_doc_page};
use rustix::process::{Resource, Rlimit, setrlimit};
use tokio::{io::AsyncWriteExt, process::Command, sync::Semaphore, time::timeout};
use unicode_normalization::char::decompose_compatible;

use crate::adapters::support::own_program;
use crate::domain::primitives::Invalid;
use crate::ports::notes::PdfReader;

pub const SUBCOMMAND: &str = "read-pdf";
const CPU_SECONDS: u64 = 10;
const TIMEOUT: Duration = Duration::from_secs(30);
const MEMORY_BYTES: u64 = 512 << 20;
const TEXT_BYTES: usize = 8 << 20;

static AT_ONCE: Semaphore = Semaphore::const_new(2);

type PdfPages = Result<Vec<Option<String>>, String>;

pub struct ChildPdfReader;

#[async_trait]
impl PdfReader for ChildPdfReader {
    async fn pages(&self, pdf: Vec<u8>) -> Result<Vec<Option<String>>, Invalid> {
        let busy = |_| Invalid::new("too many PDFs are being read; try again shortly");
        let _turn = timeout(TIMEOUT / 2, AT_ONCE.acquire()).await.map_err(busy)?;
        let output = timeout(TIMEOUT, run_child(pdf)).await.ok().and_then(Result::ok);
        match output.and_then(|json| serde_json::from_slice::<PdfPages>(&json).ok()) {
            Some(pages) => pages.map_err(Invalid),
            None => Err(Invalid(format!(
                "the PDF is damaged, or takes over {CPU_SECONDS} s or {} MiB to read",
                MEMORY_BYTES >> 20
            ))),
        }
    }
}

async fn run_child(pdf: Vec<u8>) -> std::io::Result<Vec<u8>> {
    let mut command = Command::new(own_program());
    // What the allocator reserved before the limit is set would not count towards it.
    command.arg(SUBCOMMAND).env_clear().env("MIMALLOC_ARENA_RESERVE", "32MiB");
    command.env("TOKIO_WORKER_THREADS", "1").env("RAYON_NUM_THREADS", "1");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.kill_on_drop(true).spawn()?;
    if let Some(mut input) = child.stdin.take() {
        input.write_all(&pdf).await?;
    }
    Ok(child.wait_with_output().await?.stdout)
}

/// The child's side: a PDF on standard input, and its pages as JSON on standard output.
pub fn run() -> anyhow::Result<()> {
    for (resource, limit) in
        [(Resource::Cpu, CPU_SECONDS), (Resource::Data, MEMORY_BYTES), (Resource::Core, 0)]
    {
        setrlimit(resource, Rlimit { current: Some(limit), maximum: Some(limit) })?;
    }
    let mut pdf = Vec::new();
    stdin().read_to_end(&mut pdf)?;
    Ok(serde_json::to_writer(stdout().lock(), &pages(&pdf))?)
}

fn pages(pdf: &[u8]) -> PdfPages {
    let mut document = Document::load_mem(pdf).map_err(|_| "the file is damaged, or is no PDF")?;
    if document.is_encrypted() {
        document.decrypt("").map_err(|_| "the PDF needs a password")?;
    }
    let (mut pages, mut bytes) = (Vec::new(), 0);
    for number in document.get_pages().into_keys() {
        let mut text = String::new();
        // The parser panics at a font that it does not know.
        let read = AssertUnwindSafe(|| {
            output_doc_page(&document, &mut PlainTextOutput::new(&mut text), number)
        });
        let is_read = matches!(catch_unwind(read), Ok(Ok(())));
        bytes += text.len() + 1;
        if bytes > TEXT_BYTES {
            return Err(format!("the PDF has over {} MiB of text", TEXT_BYTES >> 20));
        }
        pages.push(is_read.then(|| without_ligatures(text.trim())));
    }
    Ok(pages)
}

/// A model would not find `office` in `oﬃce`.
fn without_ligatures(text: &str) -> String {
    let mut plain = String::new();
    for c in text.chars() {
        match c {
            'ﬀ'..='ﬆ' => decompose_compatible(c, |letter| plain.push(letter)),
            _ => plain.push(c),
        }
    }
    plain
}
