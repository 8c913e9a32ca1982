//! Tokens, accounts and the throttle under a fake clock.
#![allow(clippy::unwrap_used, reason = "helpers of tests")]

use browser_mcp_access::account::{Account, AdminCommand, Command, Configured, Credential, OwnerCommand, Refusal};
use browser_mcp_access::account::{LOGIN_MS, MAX_GRANTS};
use browser_mcp_access::callers::Callers;
use browser_mcp_access::grant::{ACCESS_MS, Binding, CODE_MS, Chain, Key, REFRESH_MS, Terms, Voucher};
use browser_mcp_access::throttle::{Rate, Throttle};
use browser_mcp_access::token::{Digest, Kind, Sealer, Token, pairing_string, token_in};
use serde_json::Value;

const ORIGIN: &str = "https://gw.example";

struct Keyed(&'static str);

impl Sealer for Keyed {
    fn hash(&self, text: &str) -> String {
        Digest::of(self.0, text).as_str().into()
    }
}

fn digest(text: &str) -> Digest {
    Digest::of("desk", text)
}

fn load(stored: Option<&Account>, secret: &str) -> Account {
    let text = stored.map(|account| serde_json::to_string(account).unwrap());
    Account::load(text.as_deref(), Some(Configured::Own(digest(secret)))).unwrap()
}

fn owner(account: &mut Account, command: OwnerCommand) -> Result<Value, Refusal> {
    account.apply(Command::Owner(Credential::Device(digest("secret")), command), 0)
}

fn admin(account: &mut Account, command: AdminCommand) {
    account.apply(Command::Admin(command), 0).unwrap();
}

fn opens(account: &Account, token: &str) -> bool {
    account.opens_tunnel(&Credential::Device(digest(token)))
}

fn admits(account: &mut Account, token: &str, now: u64) -> bool {
    account.admit(&Credential::Agent(digest(token)), ORIGIN, now).is_some()
}

fn voucher(token: &str) -> Voucher {
    let binding = (token == "code").then(|| Binding { challenge: "challenge".into(), redirect: digest("redirect") });
    Voucher {
        digest: digest(token),
        family: digest("family"),
        client: digest("client"),
        origin: ORIGIN.into(),
        binding,
    }
}

fn consented() -> Account {
    let mut account = load(None, "secret");
    let key = Key::OAuth(Box::new(Chain::start(voucher("code"), "client.example".into(), 0)));
    owner(&mut account, OwnerCommand::Add(Terms::default(), key)).unwrap();
    account
}

/// On success, `access{step}` and `refresh{step}` are the new tokens.
fn spend(account: &mut Account, voucher: Voucher, step: u64, now: u64) -> bool {
    let (access, refresh) = (digest(&format!("access{step}")), digest(&format!("refresh{step}")));
    account.apply(Command::Spend { voucher, access, refresh }, now).is_ok()
}

#[test]
fn a_token_is_read_only_by_its_gateway_and_only_unaltered() {
    let token = Token::mint(Kind::Code, "my.desk", [7; 32], &Keyed("ours"));
    let read = Token::read(token.expose(), &Keyed("ours")).unwrap();
    assert_eq!((read.kind, read.device.as_str(), read.digest()), (Kind::Code, "my.desk", token.digest()));
    assert!(Token::read(token.expose(), &Keyed("theirs")).is_none());
    assert!(Token::read(&token.expose().replace("code", "device"), &Keyed("ours")).is_none());
    for index in 0..token.expose().len() {
        for replacement in ["", "Z", "é", ".", "__"] {
            let mut altered = token.expose().to_owned();
            altered.replace_range(index..=index, replacement);
            assert_eq!(Token::read(&altered, &Keyed("ours")).is_some(), altered == token.expose(), "{altered}");
        }
    }
    let next = token.successor([9; 32], &Keyed("ours"));
    assert_eq!((next.kind, next.family()), (Kind::Refresh, token.family()));
    assert!(!format!("{token:?}").contains("0707"));
}

#[test]
fn a_pairing_string_gives_its_token_back() {
    for token in ["plain", "a+b/c=&d#e%20"] {
        assert_eq!(token_in(&format!(" {}\n", pairing_string(ORIGIN, "desk", token))), token);
        assert_eq!(token_in(token), token);
    }
}

#[test]
fn the_later_of_the_admin_and_the_secrets_wins() {
    let mut account = load(None, "secret");
    assert!(opens(&account, "secret") && !account.take_change());
    admin(&mut account, AdminCommand::SetToken(digest("rotated")));
    let mut account = load(Some(&account), "secret");
    assert!(opens(&account, "rotated") && !opens(&account, "secret"));
    admin(&mut account, AdminCommand::Remove);
    assert!(!load(Some(&account), "secret").status().exists);
    assert!(opens(&load(Some(&account), "new secret"), "new secret"));

    let stored = serde_json::to_string(&account).unwrap();
    assert!(!Account::load(Some(&stored), Some(Configured::Shared(digest("shared")))).unwrap().status().exists);
    assert!(Account::load(Some(&stored.replace(r#""version":1"#, r#""version":2"#)), None).is_err());
}

#[test]
fn grants_pause_with_the_device_and_end_with_its_token() {
    let mut account = consented();
    assert!(spend(&mut account, voucher("code"), 1, 0));
    admin(&mut account, AdminCommand::SetDisabled(true));
    assert!(!admits(&mut account, "access1", 0) && !spend(&mut account, voucher("refresh1"), 2, 0));
    admin(&mut account, AdminCommand::SetDisabled(false));
    assert!(admits(&mut load(Some(&account), "secret"), "access1", 0));

    let mut changed = load(Some(&account), "new secret");
    assert!(changed.take_change());
    assert!(!admits(&mut load(Some(&changed), "secret"), "access1", 0));
}

#[test]
fn codes_and_tokens_expire() {
    assert!(!spend(&mut consented(), voucher("code"), 1, CODE_MS));
    let mut account = consented();
    assert!(spend(&mut account, voucher("code"), 1, 0));
    assert!(admits(&mut account, "access1", ACCESS_MS - 1) && !admits(&mut account, "access1", ACCESS_MS));
    assert!(spend(&mut account, voucher("refresh1"), 2, REFRESH_MS - 1));
    assert!(!spend(&mut account, voucher("refresh2"), 3, 2 * REFRESH_MS));
    assert_eq!(account.status().grants, 0);
}

#[test]
fn any_spent_token_ends_the_grant() {
    for spent in ["code", "refresh1", "refresh5", "refresh9"] {
        let mut account = consented();
        assert!(spend(&mut account, voucher("code"), 1, 0));
        assert!((1..10).all(|step| spend(&mut account, voucher(&format!("refresh{step}")), step + 1, 0)));
        assert_eq!(["access8", "access9", "access10"].map(|token| admits(&mut account, token, 0)), [false, true, true]);
        assert!(!spend(&mut account, voucher(spent), 11, 0));
        assert!(!admits(&mut account, "access10", 0) && !spend(&mut account, voucher("refresh10"), 11, 0));
    }
}

#[test]
fn a_spent_token_without_its_client_and_verifier_ends_nothing() {
    let mut account = consented();
    assert!(spend(&mut account, voucher("code"), 1, 0) && spend(&mut account, voucher("refresh1"), 2, 0));
    let guess = Binding { challenge: "guess".into(), redirect: digest("redirect") };
    for stranger in [
        Voucher { binding: Some(guess), ..voucher("code") },
        Voucher { client: digest("other"), ..voucher("code") },
        Voucher { client: digest("other"), ..voucher("refresh1") },
    ] {
        assert!(!spend(&mut account, stranger, 3, 0) && admits(&mut account, "access2", 0));
    }
    assert!(spend(&mut account, voucher("refresh2"), 3, 0));
}

#[test]
fn a_code_is_bound_to_its_client_verifier_and_origin() {
    let mut account = consented();
    for wrong in [
        Voucher { client: digest("other"), ..voucher("code") },
        Voucher { origin: "https://other.example".into(), ..voucher("code") },
        Voucher { binding: None, ..voucher("code") },
    ] {
        assert!(!spend(&mut account, wrong, 1, 0));
    }
    assert!(spend(&mut account, voucher("code"), 1, 0));
    assert_eq!(account.admit(&Credential::Agent(digest("access1")), "https://other.example", 0), None);
}

#[test]
fn only_the_owner_manages_and_a_login_expires() {
    let mut account = load(None, "secret");
    for index in 0..=MAX_GRANTS {
        let added = owner(&mut account, OwnerCommand::Add(Terms::default(), Key::Plain(digest(&index.to_string()))));
        assert_eq!(matches!(added, Err(Refusal::Full(_))), index == MAX_GRANTS);
    }
    owner(&mut account, OwnerCommand::LogIn(digest("cookie"))).unwrap();
    let login = Credential::Login(digest("cookie"));
    assert_eq!(account.admit(&login, ORIGIN, 0), None);
    let mut manages = |credential, now| account.apply(Command::Owner(credential, OwnerCommand::List), now).is_ok();
    assert!(!manages(Credential::Agent(digest("1")), 0) && !manages(Credential::Device(digest("1")), 0));
    assert!(manages(login.clone(), LOGIN_MS - 1) && !manages(login, LOGIN_MS));
}

#[test]
fn a_minute_of_calls_costs_few_writes() {
    let (mut account, mut callers) = (consented(), Callers::load(None));
    assert!(spend(&mut account, voucher("code"), 1, 0) && account.take_change());
    callers.count("192.0.2.1", "g", br#"{"params":{"clientInfo":{"name":" A\u202e\nB "}}}"#, 0);
    let mut writes = 0;
    for now in (0..60_000).step_by(10) {
        assert!(admits(&mut account, "access1", now));
        writes += u32::from(account.take_change()) + u32::from(callers.count("192.0.2.1", "g", b"{}", now));
    }
    assert_eq!(writes, 12);
    assert_eq!(
        callers.list.iter().map(|caller| (caller.name.as_str(), caller.count)).collect::<Vec<_>>(),
        [("A B", 6001)]
    );
}

#[test]
fn the_throttle_blocks_guesses_by_network_for_a_window() {
    let (mut throttle, rate) = (Throttle::default(), Rate { failures: 3, window_ms: 60_000 });
    throttle.pass("2001:db8::1", &digest("known"));
    for host in 1..=3 {
        assert_eq!(throttle.wait("2001:db8::9", rate, 0), None);
        throttle.fail(&format!("2001:db8::{host}"), rate, 0);
    }
    for stranger in 0..25_000 {
        throttle.fail(&std::net::Ipv4Addr::from_bits(stranger).to_string(), rate, 1);
    }
    assert_eq!(throttle.wait("2001:db8::9", rate, 500), Some(60));
    assert_eq!(throttle.wait("2001:db8:0:1::1", rate, 500), None);
    let may_try = |token: &str, now| throttle.may_try("2001:db8::1", token, &digest(token), rate, now);
    assert!(!may_try("guess", 500) && may_try("guess", 60_000));
    assert!(may_try("known", 500) && may_try(&"x".repeat(32), 500));
}
