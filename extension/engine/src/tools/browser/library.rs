//! History and bookmarks.

use super::guard::is_off_limits;
use super::{fetch_list, first_of, given};
use crate::handoff::hides_visit;
use crate::tools::prelude::*;

const MAX_PAGES: usize = 200;
const MAX_VISITS: usize = 100;
const MAX_TREE: usize = 300;
const MAX_FOUND: usize = 50;
const URL_CHARS: usize = 1000;
const TITLE_CHARS: usize = 200;

choice!(
    enum HistoryAction {
        Search = "search",
        Visits = "visits",
        Clear = "clear",
    }
);
args!(
    struct HistoryArgs { action: HistoryAction, query: Option<String>, url: Option<String>, max_results: usize = 50 }
);

pub const HISTORY: Tool = tool! {
    name: "history",
    about: "Search the person's browsing history by query, or list the visits to a url. clear erases that url, or with none ALL history.",
    details: "Newest first: at most 200 pages or 100 visits. An empty `query` matches every page. Times are milliseconds since 1970.",
    effect: Acts, on: Browser, needs: ["history"], run: history(HistoryArgs),
};

fn time_at(item: &Value, key: &str) -> u64 {
    item.get(key).and_then(Value::as_f64).unwrap_or_default() as u64
}

async fn history(call: &Call, args: HistoryArgs) -> Result<Output> {
    let url = given(args.url).map(|typed| call.destination(&typed).map(String::from)).transpose()?;
    Ok(Output::json(match args.action {
        HistoryAction::Search => {
            // Asking for more than is wanted keeps the count from telling whether a hidden address matched.
            let query = json!({"text": required(args.query, "query")?, "startTime": 0, "maxResults": MAX_PAGES * 2});
            let found = fetch_list(call, "history.search", json!([query])).await?;
            let entry = |page: &Value| {
                json!({
                    "url": clip(text_at(page, "/url"), URL_CHARS), "title": clip(text_at(page, "/title"), TITLE_CHARS),
                    "visit_count": page.get("visitCount"), "last_visit_time": time_at(page, "lastVisitTime"),
                })
            };
            let open = found.iter().filter(|page| !is_off_limits(call, text_at(page, "/url")));
            let open = open
                .filter(|page| !hides_visit(&call.engine, text_at(page, "/url"), time_at(page, "lastVisitTime"), 0));
            json!({"history": first_of(call, open.take(args.max_results).map(entry).collect(), MAX_PAGES)})
        }
        HistoryAction::Visits => {
            let url = required(url, "url")?;
            let mut visits = fetch_list(call, "history.getVisits", json!([{"url": url}])).await?;
            visits.retain(|visit| !hides_visit(&call.engine, &url, time_at(visit, "visitTime"), 0));
            visits.sort_by_key(|visit| std::cmp::Reverse(time_at(visit, "visitTime")));
            let entry = |visit: &Value| json!({"visit_time": time_at(visit, "visitTime"), "transition": visit.get("transition")});
            json!({"url": url, "visits": first_of(call, visits.iter().map(entry).collect(), MAX_VISITS)})
        }
        HistoryAction::Clear => {
            if given(args.query).is_some() {
                refuse!("clear takes no `query`, and nothing was erased. Give a `url` to erase one page.");
            }
            match &url {
                Some(url) => call.browser.call("history.deleteUrl", json!([{"url": url}])).await?,
                None => call.browser.call("history.deleteAll", json!([])).await?,
            };
            url.map_or_else(|| json!({"cleared": true}), |url| json!({"cleared": true, "url": url}))
        }
    }))
}

choice!(
    enum BookmarksAction {
        Tree = "tree",
        Create = "create",
        Search = "search",
    }
);
args!(
    struct BookmarksArgs {
    action: BookmarksAction = BookmarksAction::Tree,
    parent_id: Option<String>,
    title: Option<String>,
    url: Option<String>,
    query: Option<String>,
}
);

pub const BOOKMARKS: Tool = tool! {
    name: "bookmarks",
    about: "List the bookmark tree, search it by query, or create a bookmark (a folder, without url) under parent_id.",
    details: "`tree` gives at most 300, and only one folder's with `parent_id`. `search` gives at most 50.",
    effect: Acts, on: Browser, needs: ["bookmarks"], run: bookmarks(BookmarksArgs),
};

fn bookmark(call: &Call, node: &Value) -> Option<Object> {
    let url = node.get("url").and_then(Value::as_str);
    if text_at(node, "/type") == "separator" || url.is_some_and(|url| is_off_limits(call, url)) {
        return None;
    }
    let fields = [
        ("id", json!(node.get("id"))),
        ("title", json!(clip(text_at(node, "/title"), TITLE_CHARS))),
        ("url", json!(url.map(|url| clip(url, URL_CHARS)))),
        ("folder", json!(url.is_none())),
    ];
    Some(fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect())
}

fn flatten(call: &Call, roots: &[Value]) -> Vec<Value> {
    let mut flat = Vec::new();
    let mut pending: Vec<_> = roots.iter().rev().map(|root| (root, 0)).collect();
    while let Some((node, depth)) = pending.pop() {
        if let Some(mut entry) = bookmark(call, node) {
            entry.extend([("parent_id".into(), json!(node.get("parentId"))), ("depth".into(), depth.into())]);
            flat.push(entry.into());
        }
        let children = node.get("children").and_then(Value::as_array).into_iter().flatten();
        pending.extend(children.rev().map(|child| (child, depth + 1)));
    }
    flat
}

async fn bookmarks(call: &Call, args: BookmarksArgs) -> Result<Output> {
    let parent = given(args.parent_id);
    if let Some(id) = &parent {
        let found = fetch_list(call, "bookmarks.get", json!([id])).await.unwrap_or_default();
        if found.first().is_none_or(|node| !text_at(node, "/url").is_empty()) {
            refuse!("There is no bookmark folder {}. Use action=tree to see their ids.", quote(id, 60));
        }
    }
    Ok(Output::json(match args.action {
        BookmarksAction::Tree => {
            let roots = match parent {
                Some(id) => fetch_list(call, "bookmarks.getSubTree", json!([id])).await?,
                None => fetch_list(call, "bookmarks.getTree", json!([])).await?,
            };
            json!({"bookmarks": first_of(call, flatten(call, &roots), MAX_TREE)})
        }
        BookmarksAction::Search => {
            let found = fetch_list(call, "bookmarks.search", json!([required(given(args.query), "query")?])).await?;
            let found = found.iter().filter_map(|node| bookmark(call, node)).map(Value::from).collect();
            json!({"bookmarks": first_of(call, found, MAX_FOUND)})
        }
        BookmarksAction::Create => {
            let url = given(args.url).map(|typed| call.destination(&typed).map(String::from)).transpose()?;
            let title = required(given(args.title).or(url.clone()), "title")?;
            let details = [("title", Some(title)), ("url", url), ("parentId", parent)];
            let details: Object =
                details.into_iter().filter_map(|(name, value)| Some((name.into(), value?.into()))).collect();
            json!({"bookmark": bookmark(call, &call.browser.call("bookmarks.create", json!([details])).await?)})
        }
    }))
}
