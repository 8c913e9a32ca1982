//! Waiting for something that no action of the agent's started.

use super::navigation::LoadState;
use super::prelude::*;
use crate::browser::Patience;
use crate::page::frames::FRAME_ANSWER_MS;

const MAX_MS: u64 = 30_000;

choice!(
    enum Mode {
        Timeout = "timeout",
        Load = "load",
        Url = "url",
        Text = "text",
        Selector = "selector",
    }
);
args!(
    struct WaitArgs {
    mode: Option<Mode>,
    text: Option<String>,
    selector: Option<String>,
    r#ref: Option<String>,
    /// Regex or substring
    url: Option<String>,
    state: Option<LoadState>,
    /// Wait for it to disappear
    gone: bool = false,
    timeout: u64 = 10_000,
}
);

pub const WAIT: Tool = tool! {
    name: "wait",
    about: "Wait for text, a visible element, a URL, the load or a fixed time (30 s at most). Actions already wait for what they start.",
    details: "Without `mode`, it follows from the argument given, else `timeout`. Running out of time is an error. Other calls may use the tab meanwhile.",
    effect: Reads, on: Tab, needs: [], run: wait(WaitArgs),
};

enum Condition {
    Load(LoadState),
    Url(String),
    Text(String),
    Element(Target),
}

impl Condition {
    /// The result's fields, if it holds now.
    async fn look(&self, tab: &Tab<'_>) -> Result<Option<Value>> {
        Ok(match self {
            Self::Load(state) => {
                let ready = tab.page_state(TOP_FRAME).await?.1.ready_state;
                let loaded = ready == "complete" || (ready == "interactive" && *state == LoadState::DomContentLoaded);
                let is_leaving =
                    tab.state.navigation.borrow().is_pending() && tab.browser.tab(tab.id).await?.is_loading();
                (loaded && !is_leaving).then(|| json!({"loaded": true}))
            }
            Self::Url(pattern) => {
                let url = tab.browser.tab(tab.id).await?.url;
                tab.call.check_document(&url)?;
                let matches =
                    url.contains(pattern) || regex_lite::Regex::new(pattern).is_ok_and(|regex| regex.is_match(&url));
                matches.then(|| json!({"url": clip(&url, 2000), "matched": true}))
            }
            Self::Text(text) => {
                let frames = tab.ask_all::<bool>("hasText", json!({"text": text})).await?;
                frames.iter().any(|(_, found)| *found).then(|| json!({"text": text, "found": true}))
            }
            Self::Element(target) => {
                let shown = async {
                    let element = tab.element(target).await?;
                    if !tab.ask_about::<bool>(&element, "is", json!({"check": "visible"})).await? {
                        return Ok(None);
                    }
                    Ok(Some(
                        json!({"found": true, "element": tab.ask_about::<Value>(&element, "summary", json!({})).await?}),
                    ))
                };
                match shown.await {
                    Err(Error { kind: Kind::NotReady | Kind::Stale | Kind::Unloaded, .. }) => None,
                    shown => shown?,
                }
            }
        })
    }

    fn words(&self) -> String {
        match self {
            Self::Load(state) => format!("the page's {} event", state.word()),
            Self::Url(pattern) => format!("a URL matching {}", quote(pattern, 200)),
            Self::Text(text) => format!("the text {}", quote(text, 200)),
            Self::Element(target) => format!("a visible {}", clip(target.label(), 200)),
        }
    }
}

fn condition(args: WaitArgs) -> Result<Option<Condition>> {
    let filled = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
    let (text, url, target) = (filled(args.text), filled(args.url), Target::given(args.r#ref, args.selector));
    let given = [
        (text.is_some(), Mode::Text),
        (target.is_some(), Mode::Selector),
        (url.is_some(), Mode::Url),
        (args.state.is_some(), Mode::Load),
    ];
    let implied = given.into_iter().find_map(|(is_given, mode)| is_given.then_some(mode));
    Ok(Some(match args.mode.or(implied).unwrap_or(Mode::Timeout) {
        Mode::Timeout => return Ok(None),
        Mode::Load => Condition::Load(args.state.unwrap_or(LoadState::Load)),
        Mode::Url => Condition::Url(required(url, "url")?),
        Mode::Text => Condition::Text(required(text, "text")?),
        Mode::Selector => Condition::Element(required(target, "selector")?),
    }))
}

async fn wait(call: &Call, args: WaitArgs) -> Result<Output> {
    let (limit, gone) = (args.timeout.min(MAX_MS), args.gone);
    let Some(condition) = condition(args)? else {
        let tab = call.which_tab().await?;
        call.browser.sleep(limit).await;
        return Ok(Output::json(json!({"waited": limit, "tabId": tab.id})));
    };
    let tab = call.tab_out_of_turn().await?;
    let patience = Patience::new(&call.browser, limit);
    loop {
        let asked_at = patience.elapsed();
        let fields = match condition.look(&tab).await {
            // A frame that did not answer may still show it.
            Ok(None) if gone && patience.elapsed().saturating_sub(asked_at) < FRAME_ANSWER_MS => {
                Some(json!({"gone": true}))
            }
            Ok(found) => found.filter(|_| !gone),
            // The page is between documents, or busy.
            Err(Error { kind: Kind::Unloaded | Kind::Unscriptable | Kind::Stale | Kind::Timeout, .. })
                if !patience.is_spent() =>
            {
                None
            }
            Err(error) => return Err(error),
        };
        if let Some(Value::Object(mut fields)) = fields {
            fields.extend([("elapsed".into(), patience.elapsed().into()), ("tabId".into(), tab.id.into())]);
            tab.whereabouts().await?;
            tab.note_happenings().await;
            return Ok(Output::json(fields.into()));
        }
        if !patience.pause().await {
            refuse!(
                "Timed out after {limit} ms waiting for {}{}.",
                condition.words(),
                if gone { " to go" } else { "" }
            );
        }
    }
}
