//! Takes a finished recording to the browser's downloads and the file store.

use super::camera::Recording;
use super::offscreen;
use crate::Engine;
use crate::browser::{Browser, Patience};
use crate::tools::files::store;
use crate::tools::prelude::*;
use base64::prelude::{BASE64_STANDARD, Engine as _};

pub const MIME: &str = "video/webm";
const CHUNK_BYTES: usize = 1 << 20;
const DOWNLOAD_MS: u64 = 15_000;
/// Kept for the reply.
const SPARE_MS: u64 = 3000;
const MAX_NAME_BYTES: usize = 200;

/// A name that every system takes, ending in `.webm`. Folders are dropped.
pub fn file_name(given: &str) -> Option<String> {
    let last = given.rsplit(['/', '\\']).next().unwrap_or_default().trim();
    let stem = last.rsplit_once('.').filter(|(_, end)| end.eq_ignore_ascii_case("webm")).map_or(last, |(stem, _)| stem);
    let is_unsafe = |letter: char| {
        letter.is_control()
            || "<>:\"|?*~".contains(letter)
            || matches!(letter, '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}')
    };
    let stem = stem.replace(is_unsafe, "_");
    let stem = stem.get(..stem.floor_char_boundary(MAX_NAME_BYTES))?.trim_matches(['.', ' ']);
    (!stem.is_empty()).then(|| format!("{stem}.webm"))
}

/// Ends a recording. Gives its last state, and a URL of its file.
pub async fn finish(engine: &Engine, owner: &str) -> Result<(Recording, String)> {
    offscreen::ask(engine, "finish", json!({"owner": owner})).await
}

async fn release(engine: &Engine, owner: &str) {
    offscreen::ask_if_open::<Value>(engine, "release", &json!({"owner": owner})).await.ok();
}

/// Gives the name that the file got, which differs when the folder has one of that name.
async fn download(browser: &Browser, url: &str, filename: &str, save_as: bool) -> Result<String> {
    let saved = async {
        let options = json!({"url": url, "filename": filename, "saveAs": save_as});
        let id = browser.call("downloads.download", json!([options])).await?;
        let patience = Patience::new(browser, u64::MAX);
        loop {
            let found = browser.call("downloads.search", json!([{"id": id}])).await?;
            match text_at(&found, "/0/state") {
                "complete" => {
                    break Ok(text_at(&found, "/0/filename").rsplit(['/', '\\']).next().unwrap_or(filename).into());
                }
                "in_progress" => patience.pause().await,
                _ => refuse!("the download was interrupted ({})", text_at(&found, "/0/error")),
            };
        }
    };
    let late =
        || Err(Error::refused("the download has not finished; the browser may be asking the person where to save it"));
    browser.within(DOWNLOAD_MS, saved).await.unwrap_or_else(late)
}

async fn keep(call: &Call, recording: &Recording) -> Result<store::Stored> {
    let mut writer = store::Writer::new(call, &recording.filename, MIME).await?;
    for offset in (0..recording.bytes).step_by(CHUNK_BYTES) {
        let part = json!({"owner": recording.owner, "offset": offset, "length": CHUNK_BYTES});
        let base64: String = offscreen::ask(&call.engine, "read", part).await?;
        writer.write(&BASE64_STANDARD.decode(base64).map_err(|error| Error::refused(error.to_string()))?).await?;
    }
    writer.finish().await
}

/// The result of a stop. The recording is let go only once it is safe somewhere.
pub async fn deliver(call: &Call, recording: &Recording, url: &str) -> Result<Value> {
    let stored = async {
        let late = || Err(Error::refused("The transfer ran out of time."));
        call.browser.within(call.time_left().saturating_sub(SPARE_MS), keep(call, recording)).await.unwrap_or_else(late)
    };
    let (on_device, stored) =
        futures::join!(download(&call.browser, url, &recording.filename, recording.save_as), stored);
    if let Err(error) = &on_device {
        call.note(format!("It is not in the browser's downloads: {}.", error.message.trim_end_matches('.')));
    }
    if let Err(error) = &stored {
        call.note(format!("It has no file_id. {}", error.message));
    }
    let store = stored.as_ref().ok().map(|file| if file.page_url.is_some() { "gateway" } else { "server" });
    let saved_to: Vec<_> = [on_device.is_ok().then_some("device"), store].into_iter().flatten().collect();
    if saved_to.is_empty() {
        refuse!("The recording has ended, but could not be saved. It is kept for 10 minutes: use action=stop again.");
    }
    release(&call.engine, &recording.owner).await;
    Ok(json!({
        "recording": false,
        "mode": recording.mode,
        "mime": MIME,
        "size_bytes": recording.bytes,
        "elapsed_ms": recording.elapsed_ms,
        "filename": on_device.as_ref().unwrap_or(&recording.filename),
        "saved_to": saved_to,
        "file_id": stored.ok().map(|file| file.id),
    }))
}

/// Saves a recording that its owner never came for.
pub async fn rescue(engine: &Engine, owner: &str) {
    if let Ok((recording, url)) = finish(engine, owner).await {
        download(&engine.browser, &url, &recording.filename, false).await.ok();
    }
    release(engine, owner).await;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_name_is_made_safe() {
        for (given, name) in [
            ("demo", Some("demo.webm")),
            (" Démo 東京.WEBM ", Some("Démo 東京.webm")),
            ("../../up/v1.2", Some("v1.2.webm")),
            ("C:\\films\\a:b?\n.webm", Some("a_b__.webm")),
            ("..", None),
            ("folder/", None),
        ] {
            assert_eq!(file_name(given).as_deref(), name, "{given}");
        }
        assert_eq!(file_name(&"東".repeat(500)).unwrap().len(), 198 + ".webm".len());
    }
}
