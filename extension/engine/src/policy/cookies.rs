//! Keeps scripts from showing cookie values unasked. A script that is written to hide its aim gets past this.

use super::class::Intent;
use crate::browser::{FrameId, text_at};
use crate::call::Call;
use crate::tab::Tab;
use browser_mcp_rules::Preset;
use serde_json::{Value, json};

/// A shorter value is a setting, and would blot out ordinary text.
const SHORTEST_TOKEN: usize = 16;

fn reads_cookies(code: &str) -> bool {
    let assigns = |rest: &str| rest.trim_start().strip_prefix('=').is_some_and(|value| !value.starts_with('='));
    let goes_on = |rest: &str| rest.starts_with(|letter: char| letter.is_alphanumeric() || "_-".contains(letter));
    let is_selector = |before: &str| before.trim_end_matches(' ').ends_with(['\'', '"', '`', '(', ',', '>']);
    let mut mentions =
        code.match_indices(".cookie").filter_map(|(at, word)| code.get(..at).zip(code.get(at + word.len()..)));
    mentions.any(|(before, rest)| !is_selector(before) && !goes_on(rest) && !assigns(rest))
        || ["cookieStore", "['cookie']", "[\"cookie\"]", "[`cookie`]"].iter().any(|sign| code.contains(sign))
}

pub(super) async fn script_names_cookies(call: &Call, intent: &Intent) -> bool {
    let stored =
        async |id: String| crate::tools::stored_script(call, &call.which_tab().await.ok()?.url, &id).await.ok();
    match (intent.text("code"), intent.text("script_id")) {
        (Some(code), _) => reads_cookies(&code),
        (None, Some(id)) => stored(id).await.is_some_and(|code| reads_cookies(&code)),
        (None, None) => false,
    }
}

/// Blots a frame's cookie values out of the call's result, unless the owner has allowed them.
pub async fn hide_cookie_values(tab: &Tab<'_>, frame: FrameId) {
    let call = tab.call;
    if call.footing.may_show_cookies.get() || call.rules().is_ok_and(|rules| rules.preset == Preset::Open) {
        return;
    }
    let frames = call.browser.frames(tab.id).await.unwrap_or_default();
    let own = frames.iter().find(|info| info.frame_id == frame && info.url.starts_with("http"));
    let filter = json!([{"url": own.map_or(&tab.info.url, |info| &info.url)}]);
    if let Ok(Value::Array(cookies)) = call.browser.call("cookies.getAll", filter).await {
        let values = cookies.iter().map(|cookie| text_at(cookie, "/value").to_owned());
        call.secrets.borrow_mut().extend(values.filter(|value| value.len() >= SHORTEST_TOKEN));
    }
}

#[cfg(test)]
mod tests {
    use super::reads_cookies;

    #[test]
    fn setting_a_cookie_or_finding_its_banner_is_not_reading_one() {
        for code in [
            "return document.cookie",
            "document\n  .cookie",
            "document.cookie == ''",
            "cookieStore.getAll()",
            "document['cookie']",
        ] {
            assert!(reads_cookies(code), "{code}");
        }
        for code in [
            "document.cookie = 'a=b'",
            "$('.cookie-banner')",
            "$('.cookie button, .cookie')",
            "navigator.cookieEnabled",
        ] {
            assert!(!reads_cookies(code), "{code}");
        }
    }
}
