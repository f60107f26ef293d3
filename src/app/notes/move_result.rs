//! What is left to do, and to say, once notes have moved.

use serde::Serialize;
use serde_json::{Value, json};

use super::brain::Brain;
use crate::domain::notes::write::{MoveFolder, MoveReport, NoteWrite, WrittenNote};
use crate::domain::primitives::Folder;
use crate::ports::notes::NoteStore;

#[derive(Serialize)]
pub struct MoveResult<'a> {
    path: &'a str,
    #[serde(flatten)]
    note: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    moved: Option<usize>,
    mended: Vec<&'a str>,
    left: Vec<&'a str>,
    #[serde(skip_serializing_if = "String::is_empty")]
    notice: String,
}

impl Brain {
    /// The notes have moved, so nothing here fails the call.
    pub(super) async fn finish_move<'a>(
        &self,
        write: &NoteWrite,
        written: &'a WrittenNote,
        report: &'a MoveReport,
    ) -> MoveResult<'a> {
        let from = match write {
            NoteWrite::MoveFolder(MoveFolder { path, .. }) => {
                // An empty confidential folder says that its notes were moved out on purpose.
                let confidential = self.backends.configured.confidential_folders.iter();
                if confidential.flat_map(Folder::ancestry).all(|it| it.key() != path.key()) {
                    self.backends.store.remove_empty_folders(path).await.ok();
                }
                path.to_string()
            }
            _ => write.paths().first().map(ToString::to_string).unwrap_or_default(),
        };
        let is_a_setting = self.backends.settings().await.is_ok_and(|it| it.depend_on(&from));
        let notices = [
            is_a_setting.then_some("The vault's settings still name the old path; tell the user."),
            // They have no label to keep their classification with. Whether there are any may be a secret.
            report.folder.as_ref().map(|_| "Any attachments stay in the old folder."),
        ];
        let notice = Vec::from_iter(notices.into_iter().flatten()).join(" ");
        let paths =
            |files: &'a [(String, _)]| files.iter().map(|(path, _)| path.as_str()).collect();
        MoveResult {
            path: report.folder.as_ref().map_or(written.path.as_str(), |(folder, _)| folder),
            note: report.folder.is_none().then(
                || json!({"classification": written.classification, "revision": written.revision}),
            ),
            moved: report.folder.as_ref().map(|(_, notes)| *notes),
            mended: paths(&report.mended),
            left: paths(&report.left),
            notice,
        }
    }
}
