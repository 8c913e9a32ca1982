//! Puts a vault entry into the fields of a page.
//!
//! A value goes to one element of one document, never to whatever has the focus, which a page can move.

use super::prelude::*;
use super::typing::{await_focus, press_and_settle};
use crate::browser::Patience;
use crate::keys::Key;
use crate::page::action::Action;
use crate::page::target::{Element, READY_MS};
use crate::page::types::{Doc, ElementId};
use crate::vault::{self, Entry, Vault, origin_of};
use serde::Deserialize;

/// A code with less time left could expire on its way, so the next one is waited for.
const CODE_MARGIN_MS: u64 = 2000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Username,
    Password,
    Code,
}

const PARTS: [Part; 3] = [Part::Username, Part::Password, Part::Code];

/// For the username, the password and the one-time code.
pub type Selectors = [Option<Target>; 3];

impl Part {
    fn word(self) -> &'static str {
        match self {
            Self::Username => "username",
            Self::Password => "password",
            Self::Code => "totp",
        }
    }

    fn is_in(self, entry: &Entry) -> bool {
        !match self {
            Self::Username => &entry.username,
            Self::Password => &entry.password,
            Self::Code => &entry.totp,
        }
        .is_empty()
    }
}

#[derive(Deserialize)]
struct Form {
    origin: String,
    username: Option<ElementId>,
    password: Option<ElementId>,
    totp: Option<ElementId>,
    /// Several forms could be the one.
    ambiguous: bool,
}

impl Form {
    fn fields(&self, doc: &Doc) -> Vec<(Part, Element)> {
        let ids = PARTS.into_iter().zip([self.username, self.password, self.totp]);
        ids.filter_map(|(part, id)| Some((part, Element { doc: doc.clone(), id: id? }))).collect()
    }
}

fn wrong_origin(found: &str, entry: &Entry) -> Error {
    let found = if found == "null" { "a frame with no origin".to_owned() } else { clip(found, 200) };
    Error::refused(format!("The field belongs to {found}, but this entry is for {}. Nothing was filled.", entry.origin))
}

/// The browser's word on a frame, beside the page script's. A blank or `srcdoc` frame has the origin of its maker.
async fn check_frame(tab: &Tab<'_>, doc: &Doc, entry: &Entry) -> Result<()> {
    let frames = tab.frames().await?;
    let Some(frame) = frames.iter().find(|frame| frame.frame_id == doc.frame) else {
        refuse!("The field's frame is gone, so nothing was filled.")
    };
    match origin_of(frame.url.trim_start_matches("blob:")) {
        Ok(origin) if origin != entry.origin => Err(wrong_origin(&origin, entry)),
        _ => Ok(()),
    }
}

/// One look at the page. What may yet change fails as not ready.
async fn guess(tab: &Tab<'_>, entry: &Entry) -> Result<Vec<(Part, Element)>> {
    let mut forms = tab.ask_all::<Form>("loginForm", json!({})).await?;
    forms.retain(|(doc, form)| form.ambiguous || !form.fields(doc).is_empty());
    forms.sort_by_key(|(_, form)| (form.password.is_none() && !form.ambiguous, form.origin != entry.origin));
    let not_ready = |message: String| Err(Error::new(Kind::NotReady, message));
    let Some((doc, form)) = forms.iter().find(|(_, form)| form.origin == entry.origin) else {
        return match forms.first() {
            Some((_, form)) if form.password.is_some() => Err(wrong_origin(&form.origin, entry)),
            Some((_, form)) => not_ready(wrong_origin(&form.origin, entry).message),
            None => not_ready("No login field is visible. Open the form, or name its fields with selectors.".into()),
        };
    };
    if form.ambiguous {
        refuse!("Several fields could take the password, so nothing was filled. Name the fields with selectors.");
    }
    let (fields, lacking): (Vec<_>, Vec<_>) = form.fields(doc).into_iter().partition(|(part, _)| part.is_in(entry));
    match lacking.last() {
        Some((part, _)) if fields.is_empty() => {
            refuse!("The page asks for the {}, which this entry lacks.", part.word())
        }
        Some((part, _)) => {
            tab.call.note(format!("The page also asks for the {}, which this entry lacks.", part.word()))
        }
        None => {}
    }
    Ok(fields)
}

async fn find_fields(tab: &Tab<'_>, entry: &Entry, selectors: &Selectors) -> Result<Vec<(Part, Element)>> {
    let patience = Patience::new(tab.browser, READY_MS);
    while selectors.iter().all(Option::is_none) {
        match guess(tab, entry).await {
            Err(Error { kind: Kind::NotReady | Kind::Unloaded, .. }) if patience.pause().await => {}
            outcome => return outcome,
        }
    }
    let mut fields = Vec::new();
    for (part, target) in PARTS.into_iter().zip(selectors).filter_map(|(part, target)| Some((part, target.as_ref()?))) {
        if !part.is_in(entry) {
            refuse!("This entry has no {}, so nothing was filled.", part.word());
        }
        let look = async |element: &Element| {
            tab.ask_about::<String>(element, "loginField", json!({"part": part.word()})).await
        };
        match tab.when_ready(target, look).await? {
            (element, origin) if origin == entry.origin => fields.push((part, element)),
            (_, origin) => return Err(wrong_origin(&origin, entry)),
        }
    }
    Ok(fields)
}

async fn value_of(tab: &Tab<'_>, entry: &Entry, part: Part) -> Result<String> {
    let secret = match (part, entry.generator()?) {
        (Part::Username, _) => return Ok(entry.username.clone()),
        (Part::Code, Some(totp)) => {
            let now = tab.browser.now();
            let wait = Some(totp.lasts_ms(now)).filter(|left| *left < CODE_MARGIN_MS).unwrap_or_default();
            tab.browser.sleep(wait).await;
            totp.code(now + wait)
        }
        (Part::Code, None) => refuse!("This entry has no totp."),
        (Part::Password, _) => entry.password.clone(),
    };
    vault::remember(tab, &secret).await?;
    Ok(secret)
}

pub async fn fill(call: &Call, origin: &str, name: Option<&str>, selectors: Selectors, submit: bool) -> Result<Output> {
    let tab = call.tab().await?;
    // Read only now, since the vault may have locked while the call waited for its turn.
    let entries = Vault::of(&call.engine).entries().await?;
    let entry = Entry::pick(&entries, origin, name)?;
    let mut action = Action::begin(&tab).await?;
    let fields = find_fields(&tab, entry, &selectors).await?;
    for (_, element) in &fields {
        check_frame(&tab, &element.doc, entry).await?;
    }
    action.arm().await;
    let mut filled = Vec::new();
    for (part, element) in &fields {
        let put = async {
            vault::seal(&tab, &element.doc).await?;
            let args = json!({"part": part.word(), "origin": origin, "text": value_of(&tab, entry, *part).await?});
            action.enter(&element.doc).await?;
            tab.about_to_change()?;
            tab.ask_about::<Value>(element, "fillLogin", args).await
        };
        put.await.map_err(|error| match filled.as_slice() {
            [] => error,
            done => error.reword(|why| format!("{why}. Filled before that: {}.", done.join(", "))),
        })?;
        filled.push(part.word());
    }
    let has = |wanted| fields.iter().any(|(part, _)| *part == wanted);
    action.settle(false).await?;
    if let (true, Some((_, last))) = (submit, fields.last()) {
        if action.is_cut_short() {
            call.note("The page moved on by itself, so Enter was not pressed.");
        } else {
            await_focus(&tab, &last.doc).await?;
            press_and_settle(&mut action, &Key::parse("Enter", &[])?).await?;
            filled.push("submit");
        }
    }
    let note = match (has(Part::Password), has(Part::Code)) {
        (false, false) => "Only the username went in. When the page asks for the password, call fill again.",
        (true, false) if Part::Code.is_in(entry) => "If the page asks for a one-time code, call fill again.",
        _ => "The values are not shown.",
    };
    let fields = json!({"username": has(Part::Username), "password": has(Part::Password), "totp": has(Part::Code)});
    action.finish(json!({"origin": origin, "name": entry.name, "filled": filled, "fields": fields, "note": note})).await
}
