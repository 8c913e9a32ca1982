//! Keeps the relays and the extension's own pages out of what the browser remembers and stores.

use crate::policy::is_this_machine;
use crate::tools::prelude::*;
use url::Url;

/// Whether an address is a relay's or an extension's. Such an address may hold a credential.
pub fn is_off_limits(call: &Call, address: &str) -> bool {
    let address = address.trim_start_matches("view-source:").trim_start_matches("blob:");
    Url::parse(address).is_ok_and(|url| {
        url.scheme().ends_with("-extension") || crate::policy::is_relay(&url, &call.engine.links.borrow().relay_origins)
    })
}

/// Cookies know no ports, so a relay's whole host is closed. Loopback is not: every site under development shares it.
pub fn is_relay_host(call: &Call, host: &str) -> bool {
    let links = call.engine.links.borrow();
    let mut relays = links.relay_origins.iter().filter_map(|origin| Url::parse(origin).ok());
    relays.any(|relay| {
        let same = |own: &str| own.trim_matches('.').eq_ignore_ascii_case(host.trim_matches('.'));
        !is_this_machine(&relay) && relay.host_str().is_some_and(same)
    })
}

/// The web address that was given, or else the tab's.
pub async fn site(call: &Call, typed: Option<String>) -> Result<Url> {
    let address = match super::given(typed) {
        Some(typed) => call.engine.destination(&typed)?.into(),
        None => call.which_tab().await?.url,
    };
    call.engine.check_document(&address)?;
    match Url::parse(address.trim_start_matches("blob:")) {
        // The browser would read a star as a pattern, which could take in a relay.
        Ok(url) if url.host_str().is_some_and(|host| host.contains('*')) => refuse!("Name one site, with no `*`."),
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => refuse!("{} has no http or https origin. Use a tab that shows the site.", quote(&address, 80)),
    }
}
