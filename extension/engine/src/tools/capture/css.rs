//! An element's styles and forced pseudo-classes, through the debugger's CSS domain, which is on only while needed.

use super::coverage::Sheet;
use super::listing::items_at;
use super::sessions::{Session, send, send_to_all, set_hold};
use crate::Engine;
use crate::driver::cdp::{self, Command, Event};
use crate::page::target::Element;
use crate::state::tab::TabState;
use crate::tools::Observer;
use crate::tools::prelude::*;
use std::rc::Rc;

const MOST_RULES: usize = 20;
const MOST_DECLARATIONS: usize = 15;
const LONGEST_VALUE: usize = 200;
const MAX_SHEETS: usize = 5000;
const PSEUDO_CLASSES: [&str; 7] = ["hover", "active", "focus", "focus-visible", "focus-within", "visited", "target"];
/// extension/page/src/devtools/ops.ts puts the element there.
const TAKE_ELEMENT: &str = "globalThis.browserMcpAside.deref()";

/// An element as the protocol knows it.
#[derive(Clone, PartialEq)]
struct Node {
    session: Session,
    frame: String,
    id: i64,
}

#[derive(Default)]
pub struct Css {
    forced: Vec<Node>,
    pub is_tracking: bool,
    pub sheets: Vec<Sheet>,
}

impl Css {
    pub fn update_holds(&self, tab: &TabState) {
        set_hold(tab, "forced pseudo-classes", !self.forced.is_empty());
        set_hold(tab, "CSS coverage", self.is_tracking);
    }

    fn forget(&mut self, tab: &TabState, session: Option<&str>) {
        self.forced.retain(|node| node.session.as_deref() != session);
        self.sheets.retain(|sheet| sheet.session.as_deref() != session);
        self.update_holds(tab);
    }
}

pub fn enabling() -> [Command; 2] {
    [("DOM.enable", json!({})), ("CSS.enable", json!({}))]
}

/// Switches the domains off unless something lasts, since they report every change of the page.
pub async fn release(tab: &Tab<'_>) {
    let css = tab.state.debugger_slots.get::<Css>();
    css.borrow().update_holds(&tab.state);
    if css.borrow().forced.is_empty() && !css.borrow().is_tracking {
        let _ =
            futures::join!(send_to_all(tab, ("CSS.disable", json!({}))), send_to_all(tab, ("DOM.disable", json!({}))));
        css.borrow_mut().sheets.clear();
    }
}

pub struct Follower;

impl Observer for Follower {
    fn session_commands(&self, tab: &TabState, _: Option<&str>) -> Vec<Command> {
        let tracking = enabling().into_iter().chain([("CSS.startRuleUsageTracking", json!({}))]);
        if tab.debugger_slots.get::<Css>().borrow().is_tracking { tracking.collect() } else { Vec::new() }
    }

    fn cdp_event(&self, _: &Rc<Engine>, tab: &Rc<TabState>, event: &Event) {
        let (css, text) = (|| tab.debugger_slots.get::<Css>(), |pointer| text_at(event.params, pointer));
        match event.method {
            "CSS.styleSheetAdded" if css().borrow().sheets.len() < MAX_SHEETS => {
                css().borrow_mut().sheets.extend(Sheet::read(event));
            }
            "CSS.styleSheetRemoved" => {
                css().borrow_mut().sheets.retain(|sheet| !sheet.is(event.session, text("/styleSheetId")))
            }
            "Runtime.executionContextsCleared" => css().borrow_mut().forget(tab, event.session),
            "Target.detachedFromTarget" => css().borrow_mut().forget(tab, Some(text("/sessionId"))),
            "Page.frameNavigated" => {
                css().borrow_mut().forced.retain(|node| node.frame != text("/frame/id"));
                css().borrow().update_holds(tab);
            }
            _ => {}
        }
    }
}

async fn node_of(tab: &Tab<'_>, element: &Element) -> Result<Node> {
    tab.ask_about::<Value>(element, "setAside", json!({})).await?;
    let (world, _) = cdp::context_of(tab, &element.doc).await?;
    let command = async |method, params| send(tab, &world.session, method, params).await;
    for (method, params) in enabling() {
        command(method, params).await?;
    }
    let found = command("Runtime.evaluate", json!({"expression": TAKE_ELEMENT, "contextId": world.id})).await?;
    let object = json!({"objectId": found.pointer("/result/objectId")});
    let request = async || {
        let reply = command("DOM.requestNode", object.clone()).await.ok()?;
        reply.get("nodeId").and_then(Value::as_i64).filter(|id| *id != 0)
    };
    let mut id = request().await;
    // Asking for the document renumbers the nodes and undoes what was forced, so it is done only when it must be.
    if id.is_none() {
        command("DOM.getDocument", json!({"depth": 0})).await?;
        id = request().await;
    }
    command("Runtime.releaseObject", object.clone()).await.ok();
    let id = id.ok_or_else(|| Error::new(Kind::Stale, "The element left the page."))?;
    Ok(Node { session: world.session.clone(), frame: world.frame.clone(), id })
}

/// What was written, where there is a source; the protocol also lists the longhands that follow from it.
fn declarations(style: &Value) -> Vec<Value> {
    let all = items_at(style, "/cssProperties");
    let has_source = all.iter().any(|property| property.get("range").is_some());
    let applies = |property: &&Value| {
        let is = |flag: &str, value: bool| property.get(flag).is_some_and(|given| *given == value);
        (!has_source || property.get("range").is_some()) && !is("disabled", true) && !is("parsedOk", false)
    };
    let word = |property: &Value| json!({"name": clip(text_at(property, "/name"), LONGEST_VALUE), "value": clip(text_at(property, "/value"), LONGEST_VALUE)});
    all.iter().filter(applies).map(word).collect()
}

async fn matched_rules(tab: &Tab<'_>, element: &Element) -> Result<Vec<Value>> {
    let node = node_of(tab, element).await?;
    let matched = send(tab, &node.session, "CSS.getMatchedStylesForNode", json!({"nodeId": node.id})).await?;
    let inline = matched.get("inlineStyle").map(|style| ("element.style", "inline", style));
    let rules = items_at(&matched, "/matchedCSSRules").iter().rev().filter_map(|found| {
        Some((text_at(found, "/rule/selectorList/text"), text_at(found, "/rule/origin"), found.pointer("/rule/style")?))
    });
    let mut rules: Vec<_> = (inline.into_iter().chain(rules))
        .map(|(selector, origin, style)| (selector, origin, declarations(style)))
        .filter(|(.., declarations)| !declarations.is_empty())
        .collect();
    if rules.len() > MOST_RULES || rules.iter().any(|(.., declarations)| declarations.len() > MOST_DECLARATIONS) {
        tab.call.note(format!("Cut to {MOST_RULES} rules of {MOST_DECLARATIONS} declarations."));
    }
    rules.iter_mut().for_each(|(.., declarations)| declarations.truncate(MOST_DECLARATIONS));
    let word = |(selector, origin, declarations)| json!({"selector": clip(selector, LONGEST_VALUE), "origin": origin, "declarations": declarations});
    Ok(rules.into_iter().take(MOST_RULES).map(word).collect())
}

args!(
    struct StylesArgs {
        r#ref: Option<String>,
        selector: Option<String>,
        property: Option<String>,
    }
);

pub const STYLES: Tool = tool! {
    name: "styles",
    about: "Get an element's computed styles, or one property, and the CSS rules that match it.",
    details: "A selector means its first visible match, in any frame or shadow root. Without `property`, about 60 usual ones are computed. \
              `matched_rules` has the inline style and then the rules from strongest to weakest, at most 20 of 15 declarations. It is empty \
              without the debugger.",
    effect: Reads, on: Tab, needs: [], run: styles(StylesArgs),
};

async fn styles(call: &Call, args: StylesArgs) -> Result<Output> {
    let target = Target::required(args.r#ref, args.selector)?;
    let tab = call.tab().await?;
    let element = tab.element(&target).await?;
    let property = args.property.as_deref().map(str::trim).filter(|name| !name.is_empty());
    let query = json!({"property": "styles", "styleProperty": property});
    let read: Value = tab.ask_about(&element, "get", query).await.map_err(|error| target.explain(error))?;
    let computed = property.map_or_else(|| json!(read.get("styles")), |name| json!({name: read.get("value")}));
    let mut rules = Vec::new();
    if tab.is_debugging() {
        let matched = matched_rules(&tab, &element).await;
        release(&tab).await;
        rules = matched.map_err(|error| target.explain(error))?;
    }
    Ok(Output::json(
        json!({"tab_id": tab.id, "selector": target.label(), "computed": computed, "matched_rules": rules}),
    ))
}

choice!(
    enum PseudoAction {
        Force = "force",
        Clear = "clear",
    }
);
args!(
    struct PseudoArgs {
        action: PseudoAction = PseudoAction::Force,
        r#ref: Option<String>,
        selector: Option<String>,
        states: Vec<String> = vec!["hover".into()],
    }
);

pub const PSEUDO: Tool = tool! {
    name: "pseudo",
    about: "Force CSS states such as hover, active or focus on an element, for styling only: no events fire.",
    details: "The states are hover, active, focus, focus-visible, focus-within, visited and target. They replace those forced on the element \
              before, and last until `clear` or a navigation. `clear` without an element clears the whole tab.",
    effect: Adjusts, on: Tab, needs: ["debugger"], run: pseudo(PseudoArgs),
};

async fn force(tab: &Tab<'_>, node: Node, states: &[String]) -> Result<()> {
    let forced =
        send(tab, &node.session, "CSS.forcePseudoState", json!({"nodeId": node.id, "forcedPseudoClasses": states}))
            .await;
    let css = tab.state.debugger_slots.get::<Css>();
    css.borrow_mut().forced.retain(|other| *other != node);
    css.borrow_mut().forced.extend((forced.is_ok() && !states.is_empty()).then_some(node));
    forced.map(drop)
}

async fn pseudo(call: &Call, args: PseudoArgs) -> Result<Output> {
    let (target, states) = match args.action {
        PseudoAction::Force => (Some(Target::required(args.r#ref, args.selector)?), args.states),
        PseudoAction::Clear => (Target::given(args.r#ref, args.selector), Vec::new()),
    };
    let states: Vec<_> = states.iter().map(|state| state.trim().trim_start_matches(':').to_ascii_lowercase()).collect();
    if let Some(unknown) = states.iter().find(|state| !PSEUDO_CLASSES.contains(&state.as_str())) {
        refuse!("{} cannot be forced. The states are {}.", quote(unknown, 60), PSEUDO_CLASSES.join(", "));
    }
    let tab = call.tab().await?;
    tab.require_debugger()?;
    let outcome = async {
        let Some(target) = &target else {
            let forced = tab.state.debugger_slots.get::<Css>().borrow().forced.clone();
            for node in forced {
                // The browser refuses an element that has left the page, which has nothing to clear.
                force(&tab, node, &[])
                    .await
                    .or_else(|error| if error.kind == Kind::Refused { Ok(()) } else { Err(error) })?;
            }
            return Ok(());
        };
        let node = node_of(&tab, &tab.element(target).await?).await.map_err(|error| target.explain(error))?;
        force(&tab, node, &states).await
    };
    let outcome = outcome.await;
    release(&tab).await;
    outcome?;
    let selector = target.as_ref().map(Target::label);
    Ok(Output::json(json!({"tab_id": tab.id, "selector": selector, "forced_pseudo_classes": states})))
}
