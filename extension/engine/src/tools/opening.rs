//! Opening a tab for a caller.

use super::prelude::*;
use crate::browser::{Area, TabInfo, parse};

/// Opens a tab in the caller's group: in the background, unless the browser was launched for agents.
pub async fn open_tab(call: &Call, url: &str) -> Result<TabInfo> {
    let browser = &call.browser;
    let in_front = browser.load(Area::Local, "launched").await?.unwrap_or(false);
    let created = match browser.call("tabs.create", json!([{"url": url, "active": in_front}])).await {
        Ok(tab) => tab,
        // On macOS a browser runs on with no window.
        Err(error) if error.message.contains("window") => {
            let window = browser.call("windows.create", json!([{"url": url, "focused": false}])).await?;
            window.pointer("/tabs/0").cloned().ok_or(error)?
        }
        Err(error) => return Err(error),
    };
    let tab: TabInfo = parse("tabs.create", created)?;
    call.with_own_tabs(|own| own.opened.push(tab.id));
    Ok(tab)
}

/// A group shows the person which tabs are an agent's. Where there are none, the tab does without.
pub async fn group(call: &Call, tab: &TabInfo) -> Result<()> {
    let browser = &call.browser;
    if let Some(group) = call.with_own_tabs(|own| own.group)
        && browser.call("tabs.group", json!([{"tabIds": [tab.id], "groupId": group}])).await.is_ok()
    {
        return Ok(());
    }
    let group = browser
        .call("tabs.group", json!([{"tabIds": [tab.id], "createProperties": {"windowId": tab.window_id}}]))
        .await?;
    call.with_own_tabs(|own| own.group = group.as_i64());
    let title = call
        .caller
        .client_name
        .as_deref()
        .map_or_else(|| "Agent".to_owned(), |name| format!("Agent: {}", clip(name, 30)));
    browser.call("tabGroups.update", json!([group, {"title": title, "color": "green"}])).await.map(drop)
}
