//! Pausing a tab's requests for the agent, and standing rules that answer them at once.

use super::fetch::{self, Held, Interception};
use super::mask::Mask;
use super::network::LISTED_URL_CHARACTERS;
use super::rules::{self, Edits, Effect, Patterns, Reason, Reply, Rule};
use super::sessions::debugged_tab;
use super::traffic::header;
use crate::text::counted;
use crate::tools::prelude::*;
use futures::future::join_all;

const MAX_RULES: usize = 100;
const MOST_LISTED: usize = 50;

choice!(
    enum InterceptAction {
        Mock = "mock",
        Block = "block",
        Alter = "alter",
        Enable = "enable",
        Status = "status",
        Continue = "continue",
        Fail = "fail",
        Fulfill = "fulfill" | "fulfil",
        Stop = "stop" | "disable",
    }
);
args!(
    struct InterceptArgs {
        action: InterceptAction,
        /// URL substrings
        patterns: Vec<String> = vec![],
        method: Option<String>,
        request_id: Option<String>,
        url: Option<String>,
        status: Option<u64>,
        body: Option<String>,
        content_type: Option<String>,
        headers: Option<Object>,
        response_headers: Option<Object>,
        error_reason: Option<String>,
        rule_id: Option<u64>,
    }
);

pub const INTERCEPT: Tool = tool! {
    name: "intercept",
    about: "Add a standing rule for matching requests: mock, block, or alter headers. Or enable pausing, then continue, fail or fulfill each. stop ends all.",
    details: "Patterns are case-blind URL substrings in which `*` is anything; `enable` without any pauses every request. All frames are covered, \
              and caches and service workers are bypassed meanwhile. A rule needs `patterns` or `url`, and may name a `method`. `mock` replies \
              with `status` (200), `body` (8 MiB), `content_type` and `headers`, and allows the page's origin by CORS. `alter` sets the request's \
              `headers` and `response_headers`; an empty value removes one. The newest mock or block wins, then pausing, then every alter. A tab \
              has at most 100 rules; `stop` with `rule_id` removes one. A paused request is chosen by `request_id`, or as the oldest whose URL \
              contains `url`; past 200, more fail. `fulfill` needs `status`, and `continue` takes `headers`. A `body` is taken as base64 if it \
              is that and decodes to text, or its type is binary. `error_reason` is Failed (default), Aborted, TimedOut, AccessDenied, \
              ConnectionClosed, ConnectionReset, ConnectionRefused, ConnectionAborted, ConnectionFailed, NameNotResolved, InternetDisconnected, \
              AddressUnreachable or BlockedByClient. A paused document, script or stylesheet ends a waiting `navigate` with an error that names it.",
    effect: Acts, on: Tab, needs: ["debugger"], run: intercept(InterceptArgs),
};

fn filled(text: Option<&String>) -> Option<&str> {
    text.map(|text| text.trim()).filter(|text| !text.is_empty())
}

impl InterceptArgs {
    fn patterns(&self) -> Patterns {
        Patterns(
            self.patterns.iter().chain(&self.url).filter_map(|text| filled(Some(text))).map(str::to_owned).collect(),
        )
    }

    fn reason(&self) -> Result<Reason> {
        let given = Object::from_iter([("error_reason".into(), json!(self.error_reason))]);
        crate::tool::args::take(&given, "error_reason", Some(Reason::Failed))
    }

    fn reply(&self, call: &Call, status: u64) -> Result<Reply> {
        let mut headers = Edits::read(self.headers.clone())?;
        headers.0.extend(Edits::read(self.response_headers.clone())?.0);
        check_redirect(call, &headers)?;
        let reply =
            Reply::new(status, self.body.as_deref().unwrap_or_default(), self.content_type.as_deref(), headers)?;
        if reply.was_base64 {
            call.note("`body` was taken as base64, and decoded.");
        }
        Ok(reply)
    }

    fn alteration(&self, call: &Call) -> Result<Effect> {
        let (request, response) =
            (Edits::read_for_request(self.headers.clone())?, Edits::read(self.response_headers.clone())?);
        if (request.0.is_empty() && response.0.is_empty()) || self.body.is_some() || self.status.is_some() {
            refuse!("alter takes `headers` or `response_headers`. For another status or body, use mock.");
        }
        check_redirect(call, &response)?;
        Ok(Effect::Alter { request, response })
    }
}

/// A relative address stays on its own site, for which any base will do.
fn check_redirect(call: &Call, headers: &Edits) -> Result<()> {
    let resolved = header(&headers.0, "location")
        .and_then(|target| url::Url::parse("http://base.invalid").ok()?.join(target).ok());
    let elsewhere = resolved.filter(|target| target.host_str() != Some("base.invalid"));
    elsewhere.map_or(Ok(()), |target| call.destination(target.as_str()).map(drop))
}

async fn intercept(call: &Call, args: InterceptArgs) -> Result<Output> {
    let tab = debugged_tab(call).await?;
    let fields = match args.action {
        InterceptAction::Mock => {
            add_rule(&tab, &args, Effect::Mock(args.reply(call, args.status.unwrap_or(200))?)).await?
        }
        InterceptAction::Block => add_rule(&tab, &args, Effect::Block(args.reason()?)).await?,
        InterceptAction::Alter => add_rule(&tab, &args, args.alteration(call)?).await?,
        InterceptAction::Enable => {
            change(&tab, |state| Ok(state.pausing.replace(args.patterns()))).await?;
            overview(&tab, false)
        }
        InterceptAction::Stop => stop(&tab, args.rule_id).await?,
        InterceptAction::Status => overview(&tab, true),
        InterceptAction::Continue | InterceptAction::Fail | InterceptAction::Fulfill => decide(&tab, &args).await?,
    };
    let mut result = Object::from_iter([("tab_id".into(), tab.id.into())]);
    result.extend(fields.as_object().cloned().unwrap_or_default());
    Ok(Output::json(result.into()))
}

async fn change<T>(tab: &Tab<'_>, edit: impl FnOnce(&mut Interception) -> Result<T>) -> Result<T> {
    if let Some(obstacle) = tab.obstacle() {
        return Err(obstacle);
    }
    let outcome = edit(&mut tab.state.debugger_slots.get::<Interception>().borrow_mut())?;
    fetch::apply(tab).await?;
    Ok(outcome)
}

fn overview(tab: &Tab<'_>, with_paused: bool) -> Value {
    let state = tab.state.debugger_slots.get::<Interception>();
    let state = state.borrow();
    let patterns = state.pausing.clone().unwrap_or_default().0;
    let mut fields = vec![
        ("intercepting", json!(state.pausing.is_some() || !state.rules.is_empty())),
        ("patterns", json!(patterns)),
    ];
    if with_paused {
        let row = |Held { request, .. }: &Held| {
            let url = clip(&Mask::default().url(&request.url), LISTED_URL_CHARACTERS);
            json!({"request_id": request.id, "url": url, "method": request.method})
        };
        let is_listed = |held: &&Held| held.challenge.is_none() && tab.call.may_see(&held.request.url);
        let rows: Vec<_> = state.held.iter().filter(is_listed).map(row).collect();
        if rows.len() > MOST_LISTED {
            tab.call.note(format!("These are the oldest {MOST_LISTED} of {} paused requests.", rows.len()));
        }
        fields.push(("paused", rows.into_iter().take(MOST_LISTED).collect()));
    }
    fields.extend((!state.rules.is_empty()).then(|| ("rules", state.rules.iter().map(Rule::summary).collect())));
    fields.into_iter().collect()
}

async fn add_rule(tab: &Tab<'_>, args: &InterceptArgs, effect: Effect) -> Result<Value> {
    let (patterns, method) = (args.patterns(), filled(args.method.as_ref()).map(str::to_ascii_uppercase));
    if patterns.0.is_empty() {
        refuse!("A rule needs `patterns`. Use [\"*\"] for every request.");
    }
    change(tab, |state| {
        if state.rules.len() >= MAX_RULES {
            refuse!("A tab can have at most {MAX_RULES} rules. Remove some with action=stop.");
        }
        state.rules_made += 1;
        let rule = Rule { id: state.rules_made, patterns, method, effect, hits: 0 };
        let summary = rule.summary();
        state.rules.push(rule);
        Ok(summary)
    })
    .await
}

async fn stop(tab: &Tab<'_>, rule_id: Option<u64>) -> Result<Value> {
    if let Some(id) = rule_id {
        change(tab, |state| match state.rules.iter().position(|rule| rule.id == id) {
            Some(index) => Ok(state.rules.remove(index)),
            None => refuse!("This tab has no rule {id}. Use action=status to list them."),
        })
        .await?;
        return Ok(overview(tab, false));
    }
    if let Some(obstacle) = tab.obstacle() {
        return Err(obstacle);
    }
    let paused = {
        let state = tab.state.debugger_slots.get::<Interception>();
        let mut state = state.borrow_mut();
        (state.pausing, state.rules) = (None, Vec::new());
        state.take(&tab.state, |held| held.challenge.is_none())
    };
    join_all(paused.iter().map(|held| fetch::resolve(tab, held, held.request.proceed(&Edits::default(), false)))).await;
    fetch::apply(tab).await?;
    if !paused.is_empty() {
        tab.call.note(format!("{} let through.", counted(paused.len(), "paused request was", "paused requests were")));
        fetch::let_load(tab).await;
    }
    Ok(overview(tab, false))
}

fn choose(state: &Interception, args: &InterceptArgs) -> Result<Held> {
    let mut paused = state.held.iter().filter(|held| held.challenge.is_none());
    let count = paused.clone().count();
    let chosen = match (filled(args.request_id.as_ref()), filled(args.url.as_ref())) {
        _ if count == 0 => {
            refuse!("No request is paused. To answer requests as they come, use action=mock, block or alter.")
        }
        (Some(id), _) => paused.find(|held| held.request.id == id),
        (None, Some(part)) => {
            paused.find(|held| Patterns(vec![part.trim_end_matches('…').to_owned()]).matches(&held.request.url))
        }
        (None, None) if count == 1 => paused.next(),
        (None, None) => refuse!("{count} requests are paused. Choose one by `request_id` or `url`."),
    };
    chosen.cloned().ok_or_else(|| Error::refused("No paused request matches. Use action=status to list them."))
}

async fn decide(tab: &Tab<'_>, args: &InterceptArgs) -> Result<Value> {
    let state = tab.state.debugger_slots.get::<Interception>();
    let held = choose(&state.borrow(), args)?;
    let request = &held.request;
    tab.call.check_document(&request.url)?;
    let (command, fields) = match args.action {
        InterceptAction::Fail => (request.fail(args.reason()?), json!({"failed": true, "reason": args.reason()?})),
        InterceptAction::Fulfill => {
            let reply = args.reply(tab.call, required(args.status, "status")?)?;
            (request.fulfill(&reply), json!({"fulfilled": true, "status": reply.status}))
        }
        _ if args.body.is_some() || args.response_headers.is_some() => {
            refuse!("continue can change only the request's `headers`. Use fulfill, or an alter rule.")
        }
        _ => {
            let edits = Edits::read_for_request(args.headers.clone())?;
            (rules::release(&mut state.borrow_mut().rules, request, edits), json!({"continued": true}))
        }
    };
    state.borrow_mut().take(&tab.state, |other| other.request.id == request.id);
    if let Err(error) = fetch::resolve(tab, &held, command).await {
        fetch::resolve(tab, &held, request.fail(Reason::Failed)).await.ok();
        return Err(error);
    }
    if state.borrow().held.is_empty() || held.is_document() {
        fetch::let_load(tab).await;
    }
    Ok(fields)
}
