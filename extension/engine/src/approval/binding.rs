//! Holds an approved call to the tab, document and elements that the owner was shown.

use super::Request;
use crate::activity::Outcome;
use crate::browser::{FrameId, TOP_FRAME, TabId, TabInfo, text_at};
use crate::call::Call;
use crate::error::{Error, Kind, Result};
use crate::page::aim::{Place, Spot};
use crate::page::target::{Element, Target};
use crate::page::types::{Doc, Line, Point};
use crate::tab::Tab;
use crate::tool::args::{Arg, take};
use crate::tool::{Effect, On};
use crate::tools::{self, Mask};
use serde::Deserialize;
use serde_json::json;
use std::rc::Rc;

/// What the page script's `identify` says of an element.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Identity {
    /// Unlike an id, this never passes to a re-rendered element.
    node: u64,
    /// The node that would take text typed at it.
    field: Option<u64>,
    pub line: Line,
    pub secret: bool,
    pub row: Option<String>,
    pub leads_to: Option<String>,
    pub origin: String,
}

pub struct Aim {
    /// What the owner's request calls it.
    pub title: &'static str,
    /// Absent for whatever has the focus.
    place: Option<Place>,
    /// Where a point lay in the viewport, since another screenshot can change what coordinates mean.
    point: Option<Point>,
    element: Element,
    pub identity: Identity,
}

#[derive(PartialEq)]
pub struct Document {
    frame: FrameId,
    id: String,
    pub url: String,
}

#[derive(Default)]
pub struct Binding {
    /// Absent when the call concerns no tab that is open already.
    pub tab: Option<TabInfo>,
    /// Why no tab was found, so that the call cannot go on to one that the owner was not shown.
    no_tab: Option<Error>,
    /// The top one, then the frame that a script is to run in.
    pub documents: Vec<Document>,
    pub aims: Vec<Aim>,
    /// The text of the dialog that is to be answered.
    pub dialog: Option<Option<String>>,
    /// The code behind a `script_id`.
    pub script: Option<String>,
}

fn given<T: Arg>(request: &Request, name: &str) -> Option<T> {
    take::<Option<T>>(request.arguments, name, None).ok().flatten()
}

fn concerns_a_tab(call: &Call, request: &Request) -> bool {
    let names = |name| given::<String>(request, name).is_some_and(|text| !text.trim().is_empty());
    match request.tool.name {
        _ if request.tool.on == On::Browser => false,
        "vault" if request.tool.action_in(request.arguments).as_deref() == Some("fill") => true,
        _ if call.tab_id.is_some() => true,
        "navigate" | "tabs" => false,
        "cookies" | "site_data" | "perms" | "vault" => !["url", "origin", "domain"].into_iter().any(names),
        _ => true,
    }
}

/// Where the call will point or type.
fn places(request: &Request) -> Vec<(&'static str, Option<Place>)> {
    let tool = request.tool;
    let place = |prefix: &str| {
        let text = |name| given(request, &format!("{prefix}{name}"));
        // These take coordinates, but send nothing to the element there.
        let aims = !matches!(tool.name, "paint" | "scroll");
        let number = |name| given(request, &format!("{prefix}{name}")).filter(|_| aims);
        Place::given(Target::given(text("ref"), text("selector")), number("x"), number("y")).ok().flatten()
    };
    let named: &[_] = match tool.name {
        "drag" => &[("From", "from_"), ("To", "to_")],
        "vault" => &[("Username", "username_"), ("Password", "password_"), ("Code", "totp_")],
        _ => &[("Element", "")],
    };
    let named: Vec<_> = named.iter().filter_map(|&(title, prefix)| Some((title, Some(place(prefix)?)))).collect();
    match tool.name {
        _ if tool.effect == Effect::Reads => Vec::new(),
        "press" | "type" | "fill" if named.is_empty() => vec![("Focused element", None)],
        _ => named,
    }
}

async fn document_in(call: &Call, tab: TabId, frame: FrameId) -> Document {
    let found = call.browser.call("webNavigation.getFrame", json!([{"tabId": tab, "frameId": frame}])).await;
    let found = found.unwrap_or_default();
    // Where documents have no ids, the tab's count of them stands in.
    let id = match text_at(&found, "/documentId") {
        "" => call.engine.tab_state(tab).navigation.borrow().commits.to_string(),
        id => id.to_owned(),
    };
    Document { frame, id, url: text_at(&found, "/url").to_owned() }
}

fn dialog_in(call: &Call, tab: TabId) -> Option<String> {
    call.engine.tab_state(tab).dialog.borrow().as_ref().map(|dialog| format!("{}: {}", dialog.kind, dialog.message))
}

fn element_of(doc: &Doc, line: &Line) -> Result<Element> {
    let id = line.id.ok_or_else(|| Error::refused("There is no element there."))?;
    Ok(Element { doc: doc.clone(), id })
}

async fn identify(tab: &Tab<'_>, element: &Element, guard: bool) -> Result<Identity> {
    tab.ask_about(element, "identify", json!({"guard": guard})).await
}

async fn locate(tab: &Tab<'_>, title: &'static str, place: Option<Place>) -> Result<Aim> {
    let (element, point) = match &place {
        Some(Place::On(target)) => {
            let (element, identity) =
                tab.when_ready(target, async |element| identify(tab, element, false).await).await?;
            return Ok(Aim { title, place, point: None, element, identity });
        }
        Some(Place::At(point)) => {
            let spot = tab.spot_at(tab.unscaled(*point)).await?;
            (element_of(&spot.doc, &spot.line)?, Some(spot.top))
        }
        None => tab.focused().await.and_then(|(doc, line)| Ok((element_of(&doc, &line)?, None)))?,
    };
    Ok(Aim { title, place, point, identity: identify(tab, &element, false).await?, element })
}

impl Binding {
    /// Finds what the call would act on, and changes nothing. A call that could not work fails here, unasked.
    pub(super) async fn survey(call: &Call, request: &Request<'_>) -> Result<Self> {
        let mut binding = Self::default();
        if !concerns_a_tab(call, request) {
            return Ok(binding);
        }
        let (places, runs_script) = (places(request), request.tool.name == "execute");
        if places.is_empty() && !runs_script {
            match call.tab_to_leave().await {
                Ok(info) => {
                    binding.documents.push(document_in(call, info.id, TOP_FRAME).await);
                    binding.dialog = (request.tool.name == "dialog").then(|| dialog_in(call, info.id));
                    binding.tab = Some(info);
                }
                Err(error) if call.tab_id.is_some() => return Err(error),
                Err(error) => binding.no_tab = Some(error),
            }
            return Ok(binding);
        }
        let tab = call.tab().await?;
        for (title, place) in places {
            binding.aims.push(locate(&tab, title, place).await?);
        }
        binding.documents.push(document_in(call, tab.id, TOP_FRAME).await);
        if runs_script {
            let frame = tab.named_frame(given::<String>(request, "frame_id").as_deref()).await?;
            if frame != TOP_FRAME {
                binding.documents.push(document_in(call, tab.id, frame).await);
            }
            let has_code = given::<String>(request, "code").is_some_and(|code| !code.is_empty());
            if let Some(id) = given::<String>(request, "script_id").filter(|_| !has_code) {
                binding.script = Some(tools::stored_script(call, &tab.info.url, &id).await?);
            }
        }
        // This makes the page's passwords known, so that the request can hide them.
        Mask::of(&tab).await;
        binding.tab = Some(call.browser.tab(tab.id).await?);
        Ok(binding)
    }
}

fn changed(call: &Call, what: &str) -> Error {
    call.trail.conclude(Outcome::Changed);
    let effect = if call.dispatched.get() { "It was not finished" } else { "Nothing was done" };
    let message = format!("The owner approved this call, but {what} since they were asked. {effect}. Look again.");
    Error::new(Kind::Unapproved, message)
}

/// Refuses an approved call whose tab has moved on. Other calls pass.
pub async fn check_page(call: &Call) -> Result<()> {
    let Some(binding) = call.bound().filter(|_| !call.dispatched.get()) else { return Ok(()) };
    let Some(tab) = &binding.tab else { return Ok(()) };
    for document in &binding.documents {
        if document_in(call, tab.id, document.frame).await != *document {
            return Err(changed(call, "the tab has left that page"));
        }
    }
    match &binding.dialog {
        Some(dialog) if *dialog != dialog_in(call, tab.id) => Err(changed(call, "the dialog has changed")),
        _ => Ok(()),
    }
}

impl Call {
    fn bound(&self) -> Option<Rc<Binding>> {
        self.binding.borrow().clone()
    }

    /// The tab that the owner was shown, which stays the one meant whatever becomes current or active.
    pub fn approved_tab(&self) -> Result<Option<TabId>> {
        let Some(binding) = self.bound() else { return Ok(None) };
        binding.no_tab.clone().map_or(Ok(binding.tab.as_ref().map(|tab| tab.id)), Err)
    }
}

/// Each of these passes at once for a call that needed no approval.
impl Tab<'_> {
    async fn confirm(&self, aim: &Aim, element: &Element, guard: bool) -> Result<()> {
        let another = || changed(self.call, "the element has changed or given way to another");
        if (&element.doc, element.id) != (&aim.element.doc, aim.element.id) {
            return Err(another());
        }
        let (then, now) = match identify(self, element, guard).await {
            Err(Error { kind: Kind::Stale | Kind::Unloaded, .. }) => return Err(another()),
            now => (&aim.identity, now?),
        };
        let reads_the_same = (&now.line.text, &now.row, &now.leads_to, now.secret)
            == (&then.line.text, &then.row, &then.leads_to, then.secret);
        // The call's own input may change how its element reads.
        if now.node == then.node && (reads_the_same || self.call.dispatched.get()) { Ok(()) } else { Err(another()) }
    }

    pub async fn check_approved_target(&self, target: &Target, element: &Element) -> Result<()> {
        let Some(binding) = self.call.bound() else { return Ok(()) };
        let named = |aim: &&Aim| matches!(&aim.place, Some(Place::On(own)) if own.label() == target.label());
        match binding.aims.iter().find(named) {
            Some(aim) => self.confirm(aim, element, false).await,
            None => Ok(()),
        }
    }

    /// With `guard`, the page also swallows a press that would land on anything else.
    pub async fn check_approved_point(&self, given: Point, spot: &Spot, guard: bool) -> Result<()> {
        let Some(binding) = self.call.bound() else { return Ok(()) };
        match binding.aims.iter().find(|aim| matches!(aim.place, Some(Place::At(own)) if own == given)) {
            Some(aim) if aim.point != Some(spot.top) => Err(changed(self.call, "those coordinates have moved")),
            Some(aim) => self.confirm(aim, &element_of(&spot.doc, &spot.line)?, guard).await,
            None => Ok(()),
        }
    }

    /// Like [`Tab::focused`], for sending keys there.
    pub async fn approved_focus(&self) -> Result<(Doc, Line)> {
        let (doc, line) = self.focused().await?;
        if let Some(aim) = self.call.bound().as_ref().and_then(|binding| binding.aims.first()) {
            let element = element_of(&doc, &line)?;
            if !self.call.dispatched.get() {
                self.confirm(aim, &element, false).await?;
            } else {
                let node = identify(self, &element, false).await?.node;
                if doc != aim.element.doc || ![Some(aim.identity.node), aim.identity.field].contains(&Some(node)) {
                    return Err(changed(self.call, "the focus has left that field"));
                }
            }
        }
        Ok((doc, line))
    }

    pub async fn check_approved_script(&self, code: &str) -> Result<()> {
        if self.call.bound().is_some_and(|binding| binding.script.as_ref().is_some_and(|shown| shown != code)) {
            return Err(changed(self.call, "the stored script has changed"));
        }
        check_page(self.call).await
    }
}
