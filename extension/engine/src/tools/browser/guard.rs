//! Keeps what agents may not see out of what the browser remembers and stores.

use crate::policy::is_this_machine;
use crate::tools::prelude::*;
use url::Url;

/// Whether an address is a relay's or an extension's, or outside the owner's policy.
pub fn is_off_limits(call: &Call, address: &str) -> bool {
    call.is_own_control(address) || !call.may_see(address)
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

pub fn check_cookie_domain(call: &Call, domain: &str) -> Result<()> {
    if !call.rules()?.admits_cookie(domain) {
        refuse!("The cookies of {} reach a site that the owner's policy does not allow.", clip(domain, 100));
    }
    Ok(())
}

/// The web address that was given, or else the tab's.
pub async fn site(call: &Call, typed: Option<String>) -> Result<Url> {
    let address = match super::given(typed) {
        Some(typed) => call.destination(&typed)?.into(),
        None => call.which_tab().await?.url,
    };
    call.check_document(&address)?;
    match Url::parse(address.trim_start_matches("blob:")) {
        // The browser would read a star as a pattern, which could take in a relay.
        Ok(url) if url.host_str().is_some_and(|host| host.contains('*')) => refuse!("Name one site, with no `*`."),
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => refuse!("{} has no http or https origin. Use a tab that shows the site.", quote(&address, 80)),
    }
}
