//! The browser's cookies.

use super::guard::{check_cookie_domain, is_relay_host, site};
use super::{fetch_list, first_of, given};
use crate::tools::prelude::*;
use url::Url;

/// As seconds this is in the year 5138, so a larger time is in milliseconds.
const LARGEST_SECONDS: f64 = 1e11;

choice!(
    enum CookiesAction {
        GetAll = "getAll" | "get_all" | "list",
        Get = "get",
        Set = "set",
        Remove = "remove",
    }
);
choice!(
    enum SameSite {
        Strict = "strict",
        Lax = "lax",
        None = "none" | "no_restriction",
        Unspecified = "unspecified",
    }
);
args!(
    struct CookiesArgs {
        action: CookiesAction,
        url: Option<String>,
        domain: Option<String>,
        name: Option<String>,
        value: Option<String>,
        path: Option<String>,
        secure: Option<bool>,
        http_only: Option<bool>,
        same_site: Option<SameSite>,
        /// Unix seconds
        expiration_date: Option<f64>,
    }
);

pub const COOKIES: Tool = tool! {
    name: "cookies",
    about: "Read, set or remove cookies, HttpOnly too, of a url or domain, by default the tab's. set needs url.",
    details: "`domain` takes in its subdomains. `name` and `path` narrow what is read or removed. Without `expiration_date` a cookie lasts for \
              the session. `same_site` none implies `secure`. Partitioned cookies are left out.",
    effect: Acts, on: Tab, needs: ["cookies"], run: cookies(CookiesArgs),
};

fn present<const N: usize>(fields: [(&str, Value); N]) -> Object {
    fields.into_iter().filter(|(_, value)| !value.is_null()).map(|(name, value)| (name.to_owned(), value)).collect()
}

/// Containers and private windows have cookie jars of their own. Null is the default one.
pub async fn jar(call: &Call, uses_tab: bool) -> Result<Value> {
    if !uses_tab && call.tab_id.is_none() {
        return Ok(Value::Null);
    }
    let tab = json!(call.which_tab().await?.id);
    let jars = fetch_list(call, "cookies.getAllCookieStores", json!([])).await.unwrap_or_default();
    let holds_tab = |jar: &&Value| jar.get("tabIds").and_then(Value::as_array).is_some_and(|tabs| tabs.contains(&tab));
    Ok(json!(jars.iter().find(holds_tab).and_then(|jar| jar.get("id"))))
}

pub async fn matching(call: &Call, filter: &Object) -> Result<Vec<Value>> {
    let mut found = fetch_list(call, "cookies.getAll", json!([filter])).await?;
    found.retain(|cookie| !is_relay_host(call, text_at(cookie, "/domain")));
    Ok(found)
}

async fn admitted(call: &Call, filter: &Object) -> Result<Vec<Value>> {
    let mut found = matching(call, filter).await?;
    found.retain(|cookie| check_cookie_domain(call, text_at(cookie, "/domain")).is_ok());
    Ok(found)
}

/// Removes exactly this cookie. `cookies.remove` goes by URL, and so may take a namesake with a shorter path.
pub async fn erase(call: &Call, cookie: &Value) -> Result<()> {
    let field = |name: &'static str| (name, json!(cookie.get(name)));
    let is = |flag| cookie.get(flag) == Some(&Value::Bool(true));
    let (domain, path) = (text_at(cookie, "/domain"), text_at(cookie, "/path"));
    let url =
        json!(format!("{}://{}{path}", if is("secure") { "https" } else { "http" }, domain.trim_start_matches('.')));
    let identity = || present([field("name"), field("storeId"), field("partitionKey")]);
    let with = |more: Object| Value::Object(identity().into_iter().chain(more).collect());
    let expired = present([
        ("url", url.clone()),
        ("domain", json!((!is("hostOnly")).then_some(domain))),
        ("value", json!("expired")),
        ("expirationDate", json!(1)),
        field("path"),
        field("secure"),
        field("httpOnly"),
    ]);
    // Some browsers report the expired cookie as a failure, so the jar is what tells.
    call.browser.call("cookies.set", json!([with(expired)])).await.ok();
    let remains = async || -> Result<bool> {
        let left = fetch_list(call, "cookies.getAll", json!([with(present([field("domain"), field("path")]))])).await?;
        Ok(left.iter().any(|left| ["domain", "partitionKey"].iter().all(|key| left.get(key) == cookie.get(key))))
    };
    if remains().await? {
        call.browser.call("cookies.remove", json!([with(present([("url", url)]))])).await?;
        if remains().await? {
            refuse!("The browser did not remove the cookie {}.", quote(text_at(cookie, "/name"), 80));
        }
    }
    Ok(())
}

/// The host in a domain as people type it: with a leading dot, a port or a scheme.
fn host_in(typed: &str) -> Result<String> {
    let bare = typed.trim().rsplit("://").next().unwrap_or_default().trim_start_matches(['*', '.']);
    let host = Url::parse(&format!("http://{bare}")).ok().and_then(|url| url.host_str().map(str::to_owned));
    host.ok_or_else(|| Error::refused(format!("{} is not a domain.", quote(typed, 100))))
}

async fn cookies(call: &Call, mut args: CookiesArgs) -> Result<Output> {
    let (url, name) = (given(args.url.take()), given(args.name.take()));
    let domain = given(args.domain.take()).map(|typed| host_in(&typed)).transpose()?;
    if args.action == CookiesAction::Set {
        required(url.as_ref(), "url")?;
    }
    if args.action != CookiesAction::GetAll {
        required(name.as_ref(), "name")?;
    }
    let jar = jar(call, url.is_none() && domain.is_none()).await?;
    let url = if url.is_some() || domain.is_none() { Some(site(call, url).await?) } else { None };
    if url.iter().filter_map(Url::host_str).chain(domain.as_deref()).any(|host| is_relay_host(call, host)) {
        refuse!("Those are the cookies of browser-mcp's own relay, which agents cannot use.");
    }
    url.iter().filter_map(Url::host_str).try_for_each(|host| check_cookie_domain(call, host))?;
    if let Some(domain) = &domain {
        let with_subdomains = check_cookie_domain(call, &format!(".{domain}"));
        // A listing leaves out what is not allowed, but a cookie that is set goes to every subdomain.
        let is_set = args.action == CookiesAction::Set;
        with_subdomains.or_else(|error| if is_set { Err(error) } else { check_cookie_domain(call, domain) })?;
    }
    let filter = present([
        ("url", json!(url.map(String::from))),
        ("domain", json!(domain)),
        ("name", json!(name)),
        ("path", json!(given(args.path.take()))),
        ("storeId", jar),
    ]);
    Ok(Output::json(match args.action {
        CookiesAction::GetAll => {
            let found = admitted(call, &filter).await?;
            let count = found.len();
            json!({"cookies": first_of(call, found, usize::MAX), "count": count})
        }
        CookiesAction::Get => json!({"cookie": admitted(call, &filter).await?.first()}),
        CookiesAction::Set => json!({"cookie": set(call, filter, args).await?}),
        CookiesAction::Remove => {
            let found = admitted(call, &filter).await?;
            for cookie in &found {
                erase(call, cookie).await?;
            }
            json!({"removed": !found.is_empty(), "name": name})
        }
    }))
}

async fn set(call: &Call, mut details: Object, args: CookiesArgs) -> Result<Value> {
    let value = required(args.value, "value")?;
    if value.contains(|letter: char| letter == ';' || letter.is_control()) {
        refuse!("A cookie's `value` cannot hold a semicolon or a control character. Percent-encode it.");
    }
    let expires = args.expiration_date.map(|time| if time > LARGEST_SECONDS { time / 1000.0 } else { time });
    // Exports write 0 or -1 for a session cookie.
    let expires = expires.filter(|time| *time > 0.0);
    if expires.is_some_and(|time| time * 1000.0 <= call.browser.now() as f64) {
        refuse!("`expiration_date` is in the past. It counts seconds since 1970; to delete a cookie, use remove.");
    }
    let same_site = args.same_site.filter(|rule| *rule != SameSite::Unspecified);
    let is_cross_site = same_site == Some(SameSite::None);
    let name = details.get("name").and_then(Value::as_str).unwrap_or_default();
    let must_be_secure = is_cross_site || name.starts_with("__Secure-") || name.starts_with("__Host-");
    details.extend(present([
        ("value", json!(value)),
        ("secure", json!(args.secure.or(must_be_secure.then_some(true)))),
        ("httpOnly", json!(args.http_only)),
        ("sameSite", if is_cross_site { json!("no_restriction") } else { json!(same_site) }),
        ("expirationDate", json!(expires)),
    ]));
    // The browser answers with whichever namesake it would send to the URL, so that must lie on the cookie's path.
    if let (Some(Value::String(path)), Some(Value::String(url))) =
        (details.get("path").cloned(), details.get_mut("url"))
    {
        if !path.starts_with('/') {
            refuse!("A cookie's `path` must start with a slash.");
        }
        if let Ok(mut parsed) = Url::parse(url) {
            parsed.set_path(&path);
            *url = parsed.into();
        }
    }
    const RULES: &str =
        "`domain` must cover the URL's host, a secure cookie needs https, and name and value may have 4096 bytes";
    match call.browser.call("cookies.set", json!([details])).await {
        Ok(Value::Null) => refuse!("The browser did not keep the cookie: {RULES}."),
        Ok(mut cookie) => {
            // The answer may be a namesake, whose value was not asked for.
            if let Some(shown) = cookie.get_mut("value").filter(|shown| shown.as_str() != Some(&value)) {
                *shown = "***".into();
            }
            Ok(cookie)
        }
        Err(error) => Err(error.reword(|why| format!("{why}. {RULES}."))),
    }
}
