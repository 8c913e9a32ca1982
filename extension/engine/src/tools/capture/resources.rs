//! What the current page has loaded, and the content of each as the browser kept it.

use super::listing::{Filter, is_open_to, items_at, newest, number_at};
use super::mask::Mask;
use super::network::LISTED_URL_CHARACTERS;
use super::sessions::{Session, debugged_tab, send, send_to_all};
use super::traffic::Traffic;
use crate::text::budget;
use crate::tools::files::store;
use crate::tools::prelude::*;
use base64::{Engine as _, engine::general_purpose::STANDARD};
use std::collections::HashSet;

const MOST_LISTED: usize = 100;
/// Base64 is of little use to a model, so only an icon's worth comes inline.
const INLINE_BINARY_BYTES: usize = 2048;

choice!(
    enum ResourcesAction {
        List = "list",
        Read = "read",
    }
);
args!(
    struct ResourcesArgs { action: ResourcesAction = ResourcesAction::List, url: Option<String>, filter: Option<String> }
);

pub const RESOURCES: Tool = tool! {
    name: "resources",
    about: "List what the page loaded, or read one response body by its url, API replies included, without fetching it again.",
    details: "Lists the newest 100. `read` takes a URL as listed and gives its latest response, unmasked but for known passwords. Text that \
              fits a result and binary content up to 2 KiB come inline; anything else goes to the file store and comes back as a `file_id`. \
              The browser keeps bodies of up to 16 MiB until the page is left. Of a page that loaded before an agent first used the tab, only \
              documents, scripts, styles, images and fonts are known.",
    effect: Reads, on: Tab, needs: ["debugger"], run: resources(ResourcesArgs),
};

struct Resource {
    url: String,
    kind: String,
    mime: String,
    size: u64,
    duration: Option<u64>,
    session: Session,
    /// The command that gives its content.
    source: (&'static str, Value),
}

fn add_from_tree(call: &Call, tree: &Value, session: &Session, found: &mut Vec<Resource>) {
    let frame = tree.get("frame").unwrap_or(&Value::Null);
    if !call.may_see(text_at(frame, "/url")) {
        return;
    }
    let loaded = items_at(tree, "/resources").iter().filter(|item| item.get("failed").is_none());
    found.extend(std::iter::once(frame).chain(loaded).map(|item| Resource {
        url: text_at(item, "/url").to_owned(),
        kind: item.get("type").and_then(Value::as_str).unwrap_or("Document").to_owned(),
        mime: text_at(item, "/mimeType").to_owned(),
        size: number_at(item, "/contentSize").unwrap_or_default() as u64,
        duration: None,
        session: session.clone(),
        source: ("Page.getResourceContent", json!({"frameId": frame.get("id"), "url": item.get("url")})),
    }));
    items_at(tree, "/childFrames").iter().for_each(|child| add_from_tree(call, child, session, found));
}

/// What the page holds, then what was captured, oldest first. An address may come several times.
async fn loaded(tab: &Tab<'_>) -> Result<Vec<Resource>> {
    let (call, mut found) = (tab.call, Vec::new());
    if let Some(why) = tab.state.held_up.borrow().as_ref().filter(|_| tab.state.navigation.borrow().is_pending()) {
        refuse!("{why}");
    }
    for (session, reply) in send_to_all(tab, ("Page.getResourceTree", json!({}))).await? {
        add_from_tree(call, reply.get("frameTree").unwrap_or(&Value::Null), &session, &mut found);
    }
    found.retain(|resource| resource.url.starts_with("http") && is_open_to(call, &resource.url, &[]));
    let traffic = tab.state.slots.get::<Traffic>();
    found.extend(traffic.borrow().of_this_page(call).into_iter().filter_map(|entry| {
        let is_final = entry.exchange.hops.last().is_some_and(|last| std::ptr::eq(last, entry.hop));
        let response = entry.hop.response.as_ref().filter(|_| is_final && entry.exchange.kind != "Preflight")?;
        Some(Resource {
            url: entry.hop.url.clone(),
            kind: entry.exchange.kind.clone(),
            mime: response.mime.clone(),
            size: entry.hop.size,
            duration: Some(entry.hop.duration_ms().round() as u64),
            session: entry.exchange.session.clone(),
            source: ("Network.getResponseBody", json!({"requestId": entry.exchange.id})),
        })
    }));
    Ok(found)
}

async fn resources(call: &Call, args: ResourcesArgs) -> Result<Output> {
    let wanted = (args.action == ResourcesAction::Read).then(|| required(args.url, "url")).transpose()?;
    let tab = debugged_tab(call).await?;
    let (all, mask) = (loaded(&tab).await?, Mask::of(&tab).await);
    let listed_url = |resource: &Resource| clip(&mask.url(&resource.url), LISTED_URL_CHARACTERS);
    let Some(wanted) = wanted else {
        let (filter, mut seen) = (Filter::new(args.filter.as_deref()), HashSet::new());
        let latest = all.iter().rev().filter(|resource| seen.insert(&resource.url));
        let mut rows: Vec<_> = latest
            .map(|resource| (resource, listed_url(resource)))
            .filter(|(resource, url)| filter.admits(&[url, &resource.kind]))
            .map(|(resource, url)| json!({"url": url, "type": resource.kind, "size": resource.size, "duration": resource.duration}))
            .collect();
        rows.reverse();
        let rows = newest(call, rows, MOST_LISTED, 0);
        return Ok(Output::json(json!({"count": rows.len(), "resources": rows})));
    };
    let wanted = wanted.trim();
    let absolute =
        url::Url::parse(&tab.info.url).and_then(|page| page.join(wanted)).map(String::from).unwrap_or_default();
    let exact = all.iter().rfind(|resource| absolute.split('#').next() == Some(&resource.url));
    let Some(resource) = exact.or_else(|| all.iter().rfind(|resource| listed_url(resource) == wanted)) else {
        refuse!("This page has not loaded {}. Use action=list for what it has.", quote(&mask.url(wanted), 200));
    };
    let held = all.iter().find(|other| other.url == resource.url && other.duration.is_none());
    let fetch = async |from: &Resource| send(&tab, &from.session, from.source.0, from.source.1.clone()).await;
    let reply = match (fetch(resource).await, held) {
        (Err(_), Some(held)) => fetch(held).await,
        (reply, _) => reply,
    };
    let reply = reply.map_err(|error| match error.kind {
        Kind::Refused => error.reword(|why| {
            format!(
                "The browser does not hold that body: it is still loading, unread by the page, or too large. {why}."
            )
        }),
        _ => error,
    })?;
    deliver(call, resource, &listed_url(resource), &reply, &mask).await
}

async fn deliver(call: &Call, resource: &Resource, url: &str, reply: &Value, mask: &Mask) -> Result<Output> {
    let given = reply.get("body").or_else(|| reply.get("content")).and_then(Value::as_str).unwrap_or_default();
    let is_binary = reply.get("base64Encoded").is_some_and(|flag| flag == true);
    let content = if is_binary { given.to_owned() } else { crate::vault::scrub(&call.engine, &mask.passwords(given)) };
    let bytes = match is_binary {
        true => STANDARD
            .decode(given)
            .map_err(|cause| Error::refused(format!("The browser gave a damaged body: {cause}")))?,
        false => content.clone().into_bytes(),
    };
    let (size, start) = (bytes.len(), budget::prefix(&content, budget::PAGE_TOKENS));
    let fits = start.len() == content.len();
    if !(fits && (!is_binary || size <= INLINE_BINARY_BYTES)) && store::is_available(call) {
        let path = url.split('?').next().unwrap_or_default();
        let name = path.rsplit('/').next().filter(|name| !name.is_empty()).unwrap_or("resource");
        let mime = if resource.mime.is_empty() { "application/octet-stream" } else { &resource.mime };
        let file = store::keep(call, name, mime, &bytes).await?;
        let stored = json!({"url": url, "size": size, "file_id": file.id, "filename": file.name, "mimetype": file.mimetype, "sha256": file.sha256});
        return Ok(Output::json(stored));
    }
    if is_binary && !fits {
        refuse!(
            "That resource has {size} bytes of binary content, which needs a file store: {}.",
            store::HOW_TO_ENABLE
        );
    }
    if !fits {
        call.note(format!(
            "These are the first {} of {size} bytes. With the local server, the whole goes to a file.",
            start.len()
        ));
    }
    Ok(Output::json(json!({"url": url, "base64_encoded": is_binary, "size": size, "content": start})))
}
