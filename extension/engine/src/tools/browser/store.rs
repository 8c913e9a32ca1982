//! What agents keep for a site between sessions: notes, and scripts for `execute`.

use super::guard::site;
use super::{first_of, given};
use crate::browser::Area;
use crate::state::records::Records;
use crate::tools::prelude::*;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const MAX_KEY_CHARS: usize = 200;
const MAX_DESCRIPTION_CHARS: usize = 1000;
const MAX_ORIGIN_BYTES: usize = 5 << 20;

#[derive(Serialize, Deserialize)]
struct Entry {
    value: String,
    description: String,
}

/// A list, because browsers lose an object's key that is named `__proto__`.
#[derive(Default, Serialize, Deserialize)]
#[serde(transparent)]
struct Saved(Vec<(String, Entry)>);

choice!(
    enum StoreAction {
        Set = "set",
        Get = "get",
        List = "list",
        Delete = "delete",
        Clear = "clear",
    }
);
args!(
    struct StoreArgs {
        action: StoreAction,
        key: Option<String>,
        value: Option<String>,
        description: Option<String>,
    }
);

pub const STORE: Tool = tool! {
    name: "store",
    about: "Keep notes and scripts for the tab's origin across sessions, unseen by the page. execute runs a script by its key as script_id.",
    details: "Every agent of this browser shares them. An origin holds 5 MiB; a key has at most 200 characters and a description 1,000.",
    effect: Acts, on: Tab, needs: [], run: store(StoreArgs),
};

fn record_key(origin: &str) -> String {
    format!("store:{origin}")
}

async fn entries(call: &Call, origin: &str) -> Result<BTreeMap<String, Entry>> {
    let Saved(entries) = Records::of(&call.engine).read(Area::Local, &record_key(origin)).await?;
    Ok(entries.into_iter().collect())
}

/// The script kept under `id` for the origin of a page.
pub async fn script(call: &Call, page: &str, id: &str) -> Result<String> {
    let origin = url::Url::parse(page).map(|url| url.origin().ascii_serialization()).unwrap_or_default();
    match entries(call, &origin).await?.remove(id) {
        Some(entry) => Ok(entry.value),
        None => refuse!("No script {} is stored for this origin. Use store action=list to see them.", quote(id, 80)),
    }
}

fn looks_like_code(value: &str) -> bool {
    let has_syntax = value.contains(['(', ';', '=', '.']);
    let signs = ["return ", "return(", "await ", "=>", "function", "document.", "window.", "__args"];
    has_syntax && signs.iter().any(|sign| value.contains(sign)) && serde_json::from_str::<Value>(value).is_err()
}

fn put(Saved(entries): &mut Saved, key: &str, value: String, description: Option<String>) -> Result<()> {
    if key.chars().count() > MAX_KEY_CHARS {
        refuse!("`key` may have at most {MAX_KEY_CHARS} characters.");
    }
    if description.as_ref().is_some_and(|text| text.chars().count() > MAX_DESCRIPTION_CHARS) {
        refuse!("`description` may have at most {MAX_DESCRIPTION_CHARS} characters.");
    }
    let old = entries.iter().position(|(known, _)| known == key).map(|at| entries.remove(at).1);
    let description = description.or(old.map(|old| old.description)).unwrap_or_default();
    entries.push((key.to_owned(), Entry { value, description }));
    let size: usize = entries.iter().map(|(key, entry)| key.len() + entry.value.len() + entry.description.len()).sum();
    if size > MAX_ORIGIN_BYTES {
        refuse!("An origin may keep 5 MiB, and this would make it {size} bytes. Nothing was changed.");
    }
    Ok(())
}

async fn store(call: &Call, StoreArgs { action, key, value, description }: StoreArgs) -> Result<Output> {
    let (key, tab) = (given(key), call.which_tab().await?.id);
    let origin = site(call, None).await?.origin().ascii_serialization();
    let (records, record) = (Records::of(&call.engine), record_key(&origin));
    Ok(Output::json(match action {
        StoreAction::Set => {
            let (key, value) = (required(key, "key")?, required(value, "value")?);
            records.change(Area::Local, &record, async |saved| put(saved, &key, value, description)).await?;
            json!({"stored": true, "key": key, "tabId": tab})
        }
        StoreAction::Get => {
            let key = required(key, "key")?;
            let value = entries(call, &origin).await?.remove(&key).map(|entry| entry.value);
            json!({"key": key, "found": value.is_some(), "tabId": tab, "value": value})
        }
        StoreAction::List => {
            let entries = entries(call, &origin).await?;
            let item = |(key, entry): (&String, &Entry)| {
                let kind = if looks_like_code(&entry.value) { "script" } else { "data" };
                json!({"key": key, "type": kind, "description": entry.description, "size": entry.value.len()})
            };
            let items = first_of(call, entries.iter().map(item).collect(), usize::MAX);
            json!({"origin": origin, "items": items, "count": entries.len(), "tabId": tab})
        }
        StoreAction::Delete => {
            let key = required(key, "key")?;
            let delete = async |saved: &mut Saved| Ok(saved.0.extract_if(.., |(known, _)| *known == key).count() > 0);
            json!({"deleted": records.change(Area::Local, &record, delete).await?, "key": key, "tabId": tab})
        }
        StoreAction::Clear => {
            if key.is_some() {
                refuse!("clear takes no `key`, and nothing was erased. Use delete for one key.");
            }
            let count =
                records.change(Area::Local, &record, async |saved: &mut Saved| Ok(saved.0.drain(..).count())).await?;
            json!({"cleared": true, "count": count, "tabId": tab})
        }
    }))
}
