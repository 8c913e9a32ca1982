//! Handing an agent what its own tabs downloaded. The bytes are the saved file's: a URL may work only once.

use super::departure::Departure;
use super::gateway::Gateway;
use super::ownership::{self, Claim};
use super::store::{self, HOW_TO_ENABLE, Stored};
use super::text::{self, WINDOW_BYTES};
use crate::browser::{Patience, parse};
use crate::text::counted;
use crate::tools::browser::guard::is_off_limits;
use crate::tools::prelude::*;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde::Deserialize;
use url::Url;

const LISTED: usize = 20;
/// How long the browser may take to list a download that has begun.
const LISTED_MS: u64 = 10_000;
/// An older download is not what `wait` is waiting for.
const RECENT_MS: u64 = 5 * 60_000;
/// Kept back from the call's time for copying the file.
const COPY_MS: u64 = 8000;

choice!(
    enum DownloadAction {
        List = "list",
        Wait = "wait",
        Latest = "latest",
    }
);
choice!(
    enum Destination {
        Device = "device",
        Gateway = "gateway",
    }
);
args!(
    struct DownloadArgs {
    action: DownloadAction,
    timeout: u64 = 30_000,
    destination: Destination = Destination::Device,
    expiry_days: Option<f64>,
}
);

pub const DOWNLOAD: Tool = tool! {
    name: "download",
    about: "Get a file that your click or navigation downloaded: wait for a new one, take the latest again, or list them. Gives a file_id, and \
            short text inline.",
    details: "Only downloads of tabs that you drive; `tab_id` narrows that. `wait` gives each download once, newest first, and waits at most \
              45 s a call. The saved file is read, never its URL again. That needs the local server on the browser's machine (500 MiB a file), \
              or else Allow access to file URLs in Chromium, for a file small enough for a result. `destination=gateway` moves the file to \
              the gateway, protected, for `expiry_days` (above 0, at most 7): up to 200 MiB, and only if the debugger saw it begin in \
              the last 10 minutes.",
    effect: Reads, on: Tab, needs: ["downloads"], run: download(DownloadArgs),
};

/// The browser's record. Firefox has nulls where Chromium has empty strings.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Item {
    pub id: i64,
    pub filename: String,
    pub url: String,
    final_url: Option<String>,
    referrer: Option<String>,
    state: String,
    error: Option<String>,
    danger: Option<String>,
    mime: Option<String>,
    total_bytes: i64,
    bytes_received: i64,
    file_size: i64,
    start_time: Option<String>,
    end_time: Option<String>,
}

impl Item {
    fn is_within_policy(&self, call: &Call, claim: &Claim) -> bool {
        [&self.url, &claim.page].into_iter().chain(&self.final_url).chain(&self.referrer).all(|url| call.may_see(url))
    }

    pub fn name(&self) -> &str {
        let separators: &[char] = if self.filename.starts_with('/') { &['/'] } else { &['/', '\\'] };
        self.filename.rsplit(separators).next().unwrap_or_default()
    }

    pub fn mime(&self) -> &str {
        let told = self.mime.as_deref().filter(|mime| !mime.is_empty() && *mime != "application/octet-stream");
        told.or(mime_guess::from_path(self.name()).first_raw()).unwrap_or("application/octet-stream")
    }

    pub fn size(&self) -> u64 {
        u64::try_from(if self.file_size > 0 { self.file_size } else { self.bytes_received }).unwrap_or_default()
    }
}

async fn item_of(call: &Call, claim: &Claim) -> Result<Option<Item>> {
    let Some(id) = claim.id else { return Ok(None) };
    let found: Vec<Item> =
        parse("downloads.search", call.browser.call("downloads.search", json!([{"id": id}])).await?)?;
    Ok(found.into_iter().next())
}

async fn own_claims(call: &Call) -> Result<Vec<Claim>> {
    let mut claims = ownership::of_caller(&call.engine, &call.caller.key).await?;
    claims.retain(|claim| call.tab_id.is_none_or(|tab| tab == claim.tab));
    Ok(claims)
}

async fn download(call: &Call, args: DownloadArgs) -> Result<Output> {
    let DownloadArgs { action, timeout, destination, expiry_days } = args;
    if action == DownloadAction::List {
        return list(call).await;
    }
    let departure = (destination == Destination::Gateway).then(|| Departure::plan(call, expiry_days)).transpose()?;
    let (item, claim) = finished(call, action == DownloadAction::Wait, timeout).await?;
    if !item.is_within_policy(call, &claim) {
        ownership::mark_reported(&call.engine, item.id).await?;
        refuse!("That download came from a site that the owner's policy does not allow.");
    }
    if item.state != "complete" {
        ownership::mark_reported(&call.engine, item.id).await?;
        refuse!(
            "The download of {} failed: {}.",
            quote(&item.url, 200),
            item.error.as_deref().unwrap_or("interrupted")
        );
    }
    if [&item.url].into_iter().chain(&item.final_url).any(|url| is_off_limits(call, url)) {
        refuse!("That download came from browser-mcp's own relay, which agents cannot use.");
    }
    let result = match departure {
        Some(departure) => departure.carry_out(call, &item, &claim).await?,
        None => hand_over(call, &item).await?,
    };
    ownership::mark_reported(&call.engine, item.id).await?;
    Ok(Output::json(result.into()))
}

async fn list(call: &Call) -> Result<Output> {
    let mut downloads = Vec::new();
    for claim in own_claims(call).await?.iter().take(LISTED) {
        downloads.extend(item_of(call, claim).await?.filter(|item| item.is_within_policy(call, claim)).map(|item| {
            json!({
                "id": item.id, "filename": item.filename, "url": clip(&item.url, 300), "state": item.state,
                "totalBytes": item.total_bytes, "bytesReceived": item.bytes_received,
                "startTime": item.start_time, "endTime": item.end_time, "mime": item.mime(),
            })
        }));
    }
    Ok(Output::json(json!({"downloads": downloads})))
}

/// Waits for the caller's newest download to end, well or badly.
async fn finished(call: &Call, only_new: bool, timeout: u64) -> Result<(Item, Claim)> {
    let patience = Patience::new(&call.browser, timeout.min(call.time_left().saturating_sub(COPY_MS)));
    let mut followed = None;
    loop {
        let (all, now) = (own_claims(call).await?, call.browser.now());
        let is_recent = |claim: &Claim| now.saturating_sub(claim.at) < RECENT_MS;
        let wanted: Vec<_> = all.iter().filter(|claim| !(only_new && claim.reported)).collect();
        let mut running = None;
        // A claim that the browser never lists must not hide an earlier download for long.
        let is_due = |claim: &&&Claim| claim.id.is_some() || now.saturating_sub(claim.at) < LISTED_MS;
        match wanted.iter().find(is_due).or(wanted.first()) {
            None if !only_new => {
                refuse!("Your tabs have downloaded nothing. Use action=wait for one that is yet to start.")
            }
            None => {}
            Some(claim) => match item_of(call, claim).await? {
                None if claim.id.is_some() && !only_new => {
                    refuse!("That download was removed from the browser's list.")
                }
                None => {}
                Some(item) if item.state == "in_progress" => (followed, running) = (claim.id, Some(item)),
                Some(item) if !only_new || is_recent(claim) || followed == claim.id => {
                    let others = wanted.iter().skip(1).filter(|claim| only_new && is_recent(claim)).count();
                    if others > 0 {
                        let others = counted(others, "earlier download", "earlier downloads");
                        call.note(format!("Use action=wait again for {others}."));
                    }
                    if !is_recent(claim) {
                        call.note(format!(
                            "This download began {} minutes ago.",
                            now.saturating_sub(claim.at) / 60_000
                        ));
                    }
                    return Ok((item, (*claim).clone()));
                }
                Some(_) => {}
            },
        }
        if !patience.pause().await {
            return Err(Error::new(Kind::Timeout, why_not_finished(running, !all.is_empty(), patience.elapsed())));
        }
    }
}

fn why_not_finished(running: Option<Item>, has_earlier: bool, waited_ms: u64) -> String {
    let Some(item) = running else {
        let earlier = if has_earlier { " action=latest gives your last one." } else { "" };
        return format!("No new download began in your tabs within {waited_ms} ms.{earlier}");
    };
    let hold = match item.danger.as_deref() {
        None | Some("safe" | "accepted") if item.filename.is_empty() => {
            " The browser may be asking the person where to save it."
        }
        None | Some("safe" | "accepted") => "",
        Some(_) => " The browser holds it as unsafe until the person keeps it.",
    };
    let total = if item.total_bytes > 0 { format!(" of {}", item.total_bytes) } else { String::new() };
    format!("The download is still running, at {}{total} bytes.{hold} Use action=wait again.", item.bytes_received)
}

async fn hand_over(call: &Call, item: &Item) -> Result<Object> {
    let (name, mime, url) = (item.name(), item.mime(), clip(&item.url, 300));
    let unreadable = |error: Error| {
        error.reword(|why| format!("The download was saved as {}, but {why}.", quote(&item.filename, 500)))
    };
    let mut result = Object::new();
    let mut put = |field: &str, value: Value| result.insert(field.to_owned(), value);
    put("filename", name.into());
    put("mime", mime.into());
    if store::has_local(call) {
        let file = copy_to_store(call, item).await.map_err(unreadable)?;
        put("file_id", file.id.as_str().into());
        put("size", file.size.into());
        put("sha256", file.sha256.into());
        put("source_url", url.into());
        if file.size <= WINDOW_BYTES
            && let Some(content) = text::whole(&store::read(call, &file.id, 0, file.size).await?.1, mime)
        {
            put("content", content.into());
        }
        return Ok(result);
    }
    let other_way = Gateway::for_results(call).map_or("", |_| " Or use destination=gateway.");
    let too_large =
        || Error::refused(format!("it is too large for a result. To get a file store, {HOW_TO_ENABLE}.{other_way}"));
    if item.size() > WINDOW_BYTES {
        return Err(unreadable(too_large()));
    }
    let bytes = read_saved(call, item).await.map_err(unreadable)?;
    let (content, base64) = (text::whole(&bytes, mime), BASE64_STANDARD.encode(&bytes));
    put("size", bytes.len().into());
    put("url", url.into());
    put("note", "There is no file store, so the file comes inline.".into());
    if text::fits(&format!("{}{base64}", content.as_deref().unwrap_or_default())) {
        put("content_base64", base64.into());
    } else if content.is_none() {
        return Err(unreadable(too_large()));
    }
    result.extend(content.map(|content| ("content".to_owned(), content.into())));
    Ok(result)
}

async fn copy_to_store(call: &Call, item: &Item) -> Result<Stored> {
    let failure = match store::import(call, &item.filename, item.name(), item.mime(), item.size()).await {
        Ok(file) => return Ok(file),
        Err(failure) => failure,
    };
    // The server may not see the browser's folders, as when either runs in a sandbox.
    match read_saved(call, item).await {
        Ok(bytes) => store::keep_locally(call, item.name(), item.mime(), &bytes).await,
        Err(_) => Err(failure.reword(|why| format!("it could not be copied. {why}"))),
    }
}

pub async fn readable_url(call: &Call, item: &Item) -> Result<Url> {
    let allowed = call.browser.call("extension.isAllowedFileSchemeAccess", json!([])).await;
    let (Ok(Value::Bool(true)), Some(url)) = (allowed, file_url(&item.filename)) else {
        refuse!(
            "the extension cannot read it. To enable that, {HOW_TO_ENABLE}, or in Chrome and Edge to turn on \"Allow access to file URLs\" in the extension's details"
        )
    };
    Ok(url)
}

async fn read_saved(call: &Call, item: &Item) -> Result<Vec<u8>> {
    let url = readable_url(call, item).await?;
    let read = call.browser.call("fetch.base64", json!([url.as_str()])).await;
    let read =
        read.map_err(|error| error.reword(|why| format!("it cannot be read, and may have been moved ({why})")))?;
    let bytes = store::decode(text_at(&read, ""))?;
    if bytes.len() as u64 != item.size() {
        refuse!("it has changed since");
    }
    Ok(bytes)
}

/// `Url::from_file_path` does not exist on wasm.
fn file_url(path: &str) -> Option<Url> {
    let path = if path.starts_with('/') { path.to_owned() } else { path.replace('\\', "/") };
    let mut url = Url::parse("file:///").ok()?;
    url.path_segments_mut().ok()?.clear().extend(path.split('/').filter(|part| !part.is_empty()));
    Some(url)
}

#[cfg(test)]
mod tests {
    use super::file_url;

    #[test]
    fn a_path_keeps_its_odd_characters_as_a_url() {
        assert_eq!(file_url("/tmp/50% #1?.csv").unwrap().as_str(), "file:///tmp/50%25%20%231%3F.csv");
        assert_eq!(file_url(r"C:\Users\Zoë\a.csv").unwrap().as_str(), "file:///C:/Users/Zo%C3%AB/a.csv");
    }
}
