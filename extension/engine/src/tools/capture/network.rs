//! The list of a tab's requests.

use super::listing::{Filter, ViewAction, cleared, newest};
use super::mask::Mask;
use super::sessions::debugged_tab;
use super::traffic::{Entry, Traffic};
use crate::text::counted;
use crate::tools::prelude::*;

const MOST_LISTED: usize = 200;
pub const LISTED_URL_CHARACTERS: usize = 500;
pub const NOTHING_YET: &str = "Capture begins when an agent first uses a tab. To see this page load, reload it.";

args!(
    struct NetworkArgs { action: ViewAction = ViewAction::View, filter: Option<String> }
);

pub const NETWORK: Tool = tool! {
    name: "network",
    about: "List the tab's requests with status and timing, the page load included. For headers and posted data use har.",
    details: "Capture runs from an agent's first use of the tab, in all frames and across navigations. It keeps 1,000 requests or 8 MiB, \
              and lists the newest 200 answered ones. Each redirect is an entry. `filter` is a case-blind substring of the URL, method, \
              type, status or error. `size` is the bytes transferred. Credentials in URLs show as `***`. Requests of workers are not seen.",
    effect: Reads, on: Tab, needs: ["debugger"], run: network(NetworkArgs),
};

/// The entry's masked URL, if the filter admits it.
pub fn admitted_url(Entry { exchange, hop, .. }: &Entry, filter: &Filter, mask: &Mask) -> Option<String> {
    let status = hop.response.as_ref().map(|response| response.status.to_string()).unwrap_or_default();
    let url = mask.url(&hop.url);
    filter
        .admits(&[&url, &hop.method, &exchange.kind, &status, hop.error.as_deref().unwrap_or_default()])
        .then_some(url)
}

fn row(Entry { exchange, hop, .. }: &Entry, url: &str) -> Value {
    let response = hop.response.as_ref();
    let mut row = json!({
        "url": clip(url, LISTED_URL_CHARACTERS),
        "method": hop.method,
        "resourceType": exchange.kind,
        "startedAt": hop.started_at as u64,
        "ts": (hop.started_at + hop.duration_ms()) as u64,
        "status": response.map_or(0, |response| response.status),
        "statusText": response.map(|response| clip(&response.status_text, 100)),
        "mimeType": response.map(|response| clip(&response.mime, 100)),
        "size": hop.transferred,
        "duration": hop.duration_ms().round() as u64,
        "errorText": hop.error,
    });
    row.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    row
}

async fn network(call: &Call, args: NetworkArgs) -> Result<Output> {
    let tab = debugged_tab(call).await?;
    let traffic = tab.state.slots.get::<Traffic>();
    if args.action == ViewAction::Clear {
        traffic.borrow_mut().clear();
        return Ok(cleared());
    }
    let (mask, filter) = (Mask::of(&tab).await, Filter::new(args.filter.as_deref()));
    let traffic = traffic.borrow();
    if traffic.of_this_page(call).is_empty() {
        call.note(NOTHING_YET);
    }
    let entries = traffic.entries(call);
    let admitted = entries.iter().filter_map(|entry| Some((entry, admitted_url(entry, &filter, &mask)?)));
    let (answered, waiting): (Vec<_>, Vec<_>) = admitted.partition(|(entry, _)| entry.hop.is_answered());
    if let Some((_, url)) = waiting.last() {
        let count = counted(waiting.len(), "request has", "requests have");
        call.note(format!("{count} had no answer; the newest is {}.", quote(url, 200)));
    }
    let rows =
        newest(call, answered.iter().map(|(entry, url)| row(entry, url)).collect(), MOST_LISTED, traffic.dropped);
    Ok(Output::json(json!({"count": rows.len(), "requests": rows})))
}
