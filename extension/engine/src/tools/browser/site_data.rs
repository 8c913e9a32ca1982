//! Clearing what one site keeps in the browser.

use super::guard::{check_cookie_domain, is_relay_host, site};
use super::{cookies, given};
use crate::tools::prelude::*;
use url::Url;

args!(
    struct SiteDataArgs {
        origin: Option<String>,
        cookies: Option<bool>,
        local_storage: Option<bool>,
        cache: Option<bool>,
        indexed_db: Option<bool>,
        service_workers: Option<bool>,
    }
);

pub const SITE_DATA: Tool = tool! {
    name: "site_data",
    about: "Erase the flagged data of an origin, by default the tab's. With no flag, its cookies, which logs the person out.",
    details: "Cookies are those that the host receives, on any port or path. `cache` is the Cache API, and in Chromium the HTTP cache too. \
              Firefox needs a tab on the origin for `cache`, and Safari for all but cookies.",
    effect: Acts, on: Tab, needs: ["cookies"], run: site_data(SiteDataArgs),
};

async fn site_data(call: &Call, args: SiteDataArgs) -> Result<Output> {
    let flags = [
        ("cookies", args.cookies),
        ("localStorage", args.local_storage),
        ("cache", args.cache),
        ("indexedDB", args.indexed_db),
        ("serviceWorkers", args.service_workers),
    ];
    let mut kinds: Vec<_> = flags.iter().filter(|(_, flag)| *flag == Some(true)).map(|(kind, _)| *kind).collect();
    if flags.iter().all(|(_, flag)| flag.is_none()) {
        kinds.push("cookies");
    }
    if kinds.is_empty() {
        refuse!("No flag is true, so there is nothing to clear.");
    }
    let typed = given(args.origin);
    let jar = cookies::jar(call, typed.is_none()).await?;
    let url = site(call, typed).await?;
    if is_relay_host(call, url.host_str().unwrap_or_default()) {
        refuse!("That is the host of browser-mcp's own relay, which agents cannot use.");
    }
    let stored: Vec<_> = kinds.iter().copied().filter(|kind| *kind != "cookies").collect();
    let host = url.host_str().unwrap_or_default();
    let received = if kinds.contains(&"cookies") { cookies_of(call, host, jar).await? } else { Vec::new() };
    received.iter().try_for_each(|cookie| check_cookie_domain(call, text_at(cookie, "/domain")))?;
    if !stored.is_empty() {
        clear_storage(call, &url, &stored).await?;
    }
    // `browsingData` would also log the person out of every sibling of the host.
    for cookie in &received {
        cookies::erase(call, cookie).await?;
    }
    Ok(Output::json(json!({"origin": url.origin().ascii_serialization(), "cleared": kinds})))
}

async fn cookies_of(call: &Call, host: &str, jar: Value) -> Result<Vec<Value>> {
    let plain = Object::from_iter((!jar.is_null()).then(|| ("storeId".to_owned(), jar)));
    let partitioned = plain.clone().into_iter().chain([("partitionKey".to_owned(), json!({}))]).collect();
    let all = match cookies::matching(call, &partitioned).await {
        Ok(all) => all,
        Err(_) => cookies::matching(call, &plain).await?,
    };
    Ok(all.into_iter().filter(|cookie| reaches(text_at(cookie, "/domain"), host)).collect())
}

/// A leading dot marks a cookie that subdomains get too.
fn reaches(domain: &str, host: &str) -> bool {
    domain.trim_start_matches('.') == host || (domain.starts_with('.') && host.ends_with(domain))
}

async fn clear_storage(call: &Call, url: &Url, kinds: &[&str]) -> Result<()> {
    let browser = &call.browser;
    if !browser.offers("browsingData") {
        return clear_in_page(call, url, kinds).await;
    }
    let mut types: Object = kinds.iter().map(|kind| ((*kind).to_owned(), true.into())).collect();
    types.insert("cacheStorage".into(), kinds.contains(&"cache").into());
    let by_origin = json!([{"origins": [url.origin().ascii_serialization()]}, types]);
    match browser.call("browsingData.remove", by_origin).await {
        Err(error) if error.message.contains("origins") => clear_by_host(call, url, kinds).await,
        outcome => outcome.map(drop),
    }
}

/// Firefox knows hosts, not origins. Asked to clear a host's cache, it succeeds and may keep the entries.
async fn clear_by_host(call: &Call, url: &Url, kinds: &[&str]) -> Result<()> {
    if kinds.contains(&"cache") {
        clear_in_page(call, url, &["cache"]).await?;
    }
    let host = url.host_str().unwrap_or_default();
    for kind in kinds.iter().copied().filter(|kind| *kind != "cache") {
        // It files localStorage and IndexedDB under host and port.
        let port = url.port().filter(|_| kind != "serviceWorkers");
        let name = port.map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"));
        call.browser.call("browsingData.remove", json!([{"hostnames": [name]}, {kind: true}])).await?;
    }
    Ok(())
}

async fn clear_in_page(call: &Call, url: &Url, kinds: &[&str]) -> Result<()> {
    if !Url::parse(&call.which_tab().await?.url).is_ok_and(|shown| shown.origin() == url.origin()) {
        refuse!("This browser clears {} only through a tab that shows the site. Open it first.", kinds.join(", "));
    }
    let request = json!({"origin": url.origin().ascii_serialization(), "kinds": kinds});
    call.tab().await?.ask::<Value>(TOP_FRAME, "clearSiteData", request).await?;
    if kinds.contains(&"cache") {
        call.note("Only the Cache API was cleared: this browser cannot clear one site's HTTP cache.");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::reaches;

    #[test]
    fn only_cookies_that_the_host_receives_are_cleared() {
        for domain in ["mail.example.com", ".mail.example.com", ".example.com"] {
            assert!(reaches(domain, "mail.example.com"), "{domain}");
        }
        for domain in ["example.com", "docs.example.com", ".a.mail.example.com", ".ample.com"] {
            assert!(!reaches(domain, "mail.example.com"), "{domain}");
        }
    }
}
