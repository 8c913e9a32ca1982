//! A page's localStorage and sessionStorage.

use super::first_of;
use crate::tools::prelude::*;

choice!(
    enum StorageAction {
        Get = "get",
        Set = "set",
        Remove = "remove",
        Clear = "clear",
    }
);
choice!(
    enum Area {
        Local = "local" | "localStorage",
        Session = "session" | "sessionStorage",
    }
);
args!(
    struct StorageArgs { action: StorageAction, r#type: Area = Area::Local, key: Option<String>, value: Option<String> }
);

pub const STORAGE: Tool = tool! {
    name: "storage",
    about: "Read or change the page's localStorage or sessionStorage. get without key lists all.",
    details: "A listing cuts each value at 1,000 characters; `get` with its key gives more.",
    effect: Acts, on: Tab, needs: [], run: storage(StorageArgs),
};

const LISTED_CHARS: usize = 1000;

async fn storage(call: &Call, StorageArgs { action, r#type: area, key, value }: StorageArgs) -> Result<Output> {
    let key = key.filter(|key| !key.is_empty());
    match (action, &key) {
        (StorageAction::Set, _) => required(key.as_ref(), "key").and(required(value.as_ref(), "value")).map(drop)?,
        (StorageAction::Remove, _) => required(key.as_ref(), "key").map(drop)?,
        (StorageAction::Clear, Some(_)) => {
            refuse!("clear takes no `key`, and nothing was erased. Use remove for one key.")
        }
        _ => {}
    }
    let tab = call.tab().await?;
    if (action, &key) == (StorageAction::Get, &None) {
        // One character more than is shown tells that a value was cut.
        let request = json!({"area": area, "maxChars": (LISTED_CHARS + 1) * 2});
        let (_, entries): (_, Vec<(String, String)>) = tab.ask(TOP_FRAME, "listStorage", request).await?;
        let pairs = entries.iter().map(|(key, value)| json!([key, clip(value, LISTED_CHARS)])).collect();
        let item = |pair: &Value| (text_at(pair, "/0").to_owned(), text_at(pair, "/1").into());
        let items: Object = first_of(call, pairs, usize::MAX).iter().map(item).collect();
        return Ok(Output::json(json!({"items": items, "count": entries.len()})));
    }
    let request = json!({"area": area, "action": action, "key": key, "value": value});
    Ok(Output::json(tab.ask(TOP_FRAME, "useStorage", request).await?.1))
}
