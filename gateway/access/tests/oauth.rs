//! The parsers of OAuth requests. Nothing here opens a connection.

use browser_mcp_access::oauth::{Authorization, Client, Parameters, Redirect, Resource, challenge_of, document_url};
use serde_json::json;

const ORIGIN: &str = "https://gw.example";
const CHALLENGE: &str = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";

#[test]
fn pkce_matches_the_example_of_rfc_7636() {
    assert_eq!(challenge_of("dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk").unwrap(), CHALLENGE);
    assert!(challenge_of("short").is_err());
}

#[test]
fn redirects_match_exactly_but_for_a_loopback_port() {
    for (listed, asked, allowed) in [
        ("https://app.example/cb", "https://app.example/cb", true),
        ("cursor://vendor/cb", "cursor://vendor/cb", true),
        ("http://localhost/cb", "http://localhost:5123/cb", true),
        ("http://127.0.0.1:1", "http://127.0.0.1:2/", true),
        ("http://[::1]:1/cb?a", "http://[::1]:2/cb?a", true),
        ("http://localhost/cb", "http://127.0.0.1/cb", false),
        ("http://localhost/cb", "http://localhost:1/x/../cb", false),
        ("http://localhost/cb", "http://localhost:1/cb?next=x", false),
        ("https://localhost/cb", "https://localhost:1/cb", false),
        ("https://app.example/cb", "https://app.example:444/cb", false),
        ("https://app.example/cb", "https://app.example/cb/", false),
        ("https://app.example/cb", "https://APP.example/cb", false),
    ] {
        assert_eq!(Redirect::parse(listed).unwrap().allows(&Redirect::parse(asked).unwrap()), allowed, "{asked}");
    }
    for refused in [
        "",
        "/cb",
        "JavaScript:alert(1)",
        "data:text/html,x",
        "http://app.example/cb",
        "http://localhost.example/cb",
        "https://app.example/cb#",
        "https://good.example@bad.example/",
        "https://bad.example\\.good.example/",
        "https://app.example/\r\nx",
    ] {
        assert!(Redirect::parse(refused).is_err(), "{refused}");
    }
    assert_eq!(Redirect::parse("other://claude.ai/cb").unwrap().host(), "other://");
    let answer = Redirect::parse("https://app.example/cb?a=1").unwrap().answer(&[("code", "c")], Some("x&y"), ORIGIN);
    assert_eq!(answer, "https://app.example/cb?a=1&code=c&state=x%26y&iss=https%3A%2F%2Fgw.example");
}

#[test]
fn only_public_https_names_are_fetched() {
    assert!(document_url("https://app.example/client.json?v=1", ORIGIN).is_ok());
    for host in [
        "localhost",
        "a.localhost",
        "localhost.",
        "printer.local",
        "db.internal",
        "db.internal.",
        "intranet",
        "127.0.0.1",
        "10.0.0.1",
        "2130706433",
        "0x7f.1",
        "[::1]",
        "[::ffff:7f00:1]",
        "app.example:8443",
        "me@app.example",
        "gw.example",
    ] {
        assert!(document_url(&format!("https://{host}/client.json"), ORIGIN).is_err(), "{host}");
    }
    for url in ["http://app.example/c", "https://app.example/", "https://app.example/a/../c", "https://app.example/c#x"]
    {
        assert!(document_url(url, ORIGIN).is_err(), "{url}");
    }
}

#[test]
fn a_document_names_itself_and_a_public_client() {
    let url = document_url("https://app.example/c", ORIGIN).unwrap();
    let read = |id: &str, methods: &[&str]| {
        let document = json!({
            "client_id": id,
            "redirect_uris": ["https://app.example/cb"],
            "token_endpoint_auth_method": "private_key_jwt",
            "token_endpoint_auth_methods_supported": methods,
        });
        Client::from_document(&url, format!("\u{feff}{document}").as_bytes())
    };
    assert_eq!(read(url.as_str(), &["none"]).unwrap().publisher.as_deref(), Some("app.example"));
    assert!(read(url.as_str(), &[]).is_err() && read("https://other.example/c", &["none"]).is_err());
}

#[test]
fn a_request_needs_s256_and_a_resource_of_ours() {
    let good = format!("response_type=code&code_challenge={CHALLENGE}&code_challenge_method=S256");
    let read = |query: String| Authorization::parse(&Parameters::parse(query.as_bytes())?, ORIGIN);
    let asked = read(format!("{good}&scope=openid+browser:read&resource={ORIGIN}/mcp/desk/?tools=Core")).unwrap();
    assert!(asked.read_only);
    assert_eq!(asked.resource, Resource { device: Some("desk".into()), toolset: Some("core".into()) });
    for (query, code) in [
        (good.replace("S256", "plain"), "invalid_request"),
        (good.replace(CHALLENGE, "short"), "invalid_request"),
        (good.replace("=code", "=token"), "unsupported_response_type"),
        (format!("{good}&state=a&state=b"), "invalid_request"),
        (format!("{good}&resource={ORIGIN}.other.example/mcp/desk"), "invalid_target"),
        (format!("{good}&resource={ORIGIN}/ws/desk"), "invalid_target"),
    ] {
        assert_eq!(read(query.clone()).unwrap_err().code, code, "{query}");
    }
}

/// Seeded: whatever registers reads back from its ID, and its answers go to the host that the owner was shown.
#[test]
fn any_registration_round_trips() {
    let pieces = [
        "https://",
        "http://",
        "app:",
        "localhost",
        "a.example",
        "/",
        "?",
        "#",
        "@",
        ":",
        "80",
        "\\",
        " ",
        "é",
        "\u{202e}",
        "%2f",
        "\"",
    ];
    let mut state = 1_u64;
    let mut text = |start: &str| {
        let mut next = |bound: usize| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (state >> 33) as usize % bound
        };
        (0..next(7)).fold(start.to_owned(), |text, _| text + pieces[next(pieces.len())])
    };
    let mut registered = 0;
    for start in ["", "https://", "https://a.example", "http://localhost"].into_iter().cycle().take(8000) {
        let (name, uri) = (text(""), text(start));
        let metadata = json!({"client_name": name, "redirect_uris": [uri]}).to_string();
        let Ok(client) = Client::register(metadata.as_bytes()) else { continue };
        registered += 1;
        assert_eq!(Client::from_id(&client.id).as_ref(), Ok(&client), "{metadata}");
        let redirect = client.redirect(Some(&uri)).unwrap();
        let answer = url::Url::parse(&redirect.answer(&[], Some(&name), ORIGIN)).unwrap();
        let shown = redirect.host();
        assert!(shown == answer.authority() || shown == format!("{}://", answer.scheme()), "{uri}");
    }
    assert!(registered > 1000);
}
