//! Choices: selects, checkboxes, radios and switches.

use super::prelude::*;
use super::typing::TargetArgs;
use crate::driver::Button;
use crate::page::action::Action;
use crate::page::aim::Place;
use crate::page::target::Element;
use crate::page::types::Line;
use crate::text::lines;
use serde::Deserialize;

#[derive(Deserialize)]
struct Chosen {
    line: Line,
    /// True, false or "mixed".
    checked: Option<Value>,
    #[serde(default)]
    radio: bool,
    value: Option<String>,
}

/// The state after an action, or nothing if the page has moved on from the element.
async fn chosen_after(action: &Action<'_>, element: &Element) -> Result<Option<Chosen>> {
    action.tab.watch.take();
    let chosen = match action.is_cut_short() {
        true => None,
        false => match action.tab.ask_about(element, "chosen", json!({})).await {
            Err(Error { kind: Kind::Stale | Kind::Unloaded | Kind::Dialog, .. }) => None,
            chosen => Some(chosen?),
        },
    };
    if chosen.is_none() {
        action.tab.call.note("The page moved on before the state could be read back.");
    }
    Ok(chosen)
}

args!(
    struct SelectArgs {
        r#ref: Option<String>,
        selector: Option<String>,
        text: Option<String>,
        value: Option<String>,
        index: Option<usize>,
    }
);

pub const SELECT: Tool = tool! {
    name: "select",
    about: "Choose an option of a <select> by its text, value or index. For a custom dropdown, click it and then its option.",
    details: "For a `multiple` select, `text` or `value` may list several options, with commas between or as a JSON array in the string; \
              they replace the selection. A missing option lists the choices. The choice is read back once the page has settled.",
    effect: Acts, on: Tab, needs: [], run: select(SelectArgs),
};

async fn select(call: &Call, args: SelectArgs) -> Result<Output> {
    let target = Target::required(args.r#ref, args.selector)?;
    let wanted = match (args.value, args.text.filter(|text| !text.is_empty()), args.index) {
        (Some(value), None, None) => json!({"value": value}),
        (Some(value), ..) if !value.is_empty() => json!({"value": value}),
        (_, Some(text), _) => json!({"text": text}),
        (_, _, Some(index)) => json!({"index": index}),
        _ => refuse!("Give the option's `text`, `value` or `index`."),
    };
    let tab = call.tab().await?;
    let mut action = Action::begin(&tab).await?;
    action.arm().await;
    // The page may answer the change with a dialog before it has said which option that was.
    let choose = async |element: &Element| {
        tab.about_to_change()?;
        match tab.ask_about::<Object>(element, "select", wanted.clone()).await {
            Err(Error { kind: Kind::Dialog, .. }) => crate::browser::parse("select", wanted.clone()),
            option => option,
        }
    };
    let (element, option) = action.when_ready(&target, choose).await?;
    action.settle(false).await?;
    let kept = chosen_after(&action, &element).await?.and_then(|chosen| chosen.value);
    if let Some(kept) = kept.filter(|kept| option.get("value").is_some_and(|value| value != kept)) {
        action.report(&mut Object::new()).await;
        refuse!("The page undid the choice: the value is now {}.", quote(&kept, 100));
    }
    action.finish(Value::Object([("selected".to_owned(), true.into())].into_iter().chain(option).collect())).await
}

pub const CHECK: Tool = tool! {
    name: "check",
    about: "Turn a checkbox, radio or switch on, unless it is, and verify it.",
    details: "",
    effect: Acts, on: Tab, needs: [], run: check(TargetArgs),
};

pub const UNCHECK: Tool = tool! {
    name: "uncheck",
    about: "Turn a checkbox or switch off, unless it is, and verify it.",
    details: "",
    effect: Acts, on: Tab, needs: [], run: uncheck(TargetArgs),
};

async fn check(call: &Call, args: TargetArgs) -> Result<Output> {
    set_checked(call, args, true).await
}

async fn uncheck(call: &Call, args: TargetArgs) -> Result<Output> {
    set_checked(call, args, false).await
}

async fn set_checked(call: &Call, args: TargetArgs, wanted: bool) -> Result<Output> {
    let target = Target::required(args.r#ref, args.selector)?;
    let tab = call.tab().await?;
    let mut action = Action::begin(&tab).await?;
    let read = async |element: &Element| {
        // Unlike `chosen`, this checks that the ref still means the same.
        tab.ask_about::<Line>(element, "describe", json!({})).await?;
        tab.ask_about::<Chosen>(element, "chosen", json!({})).await
    };
    let (element, before) = tab.when_ready(&target, read).await?;
    let Some(mut state) = before.checked else {
        refuse!("{} is not a checkbox, radio or switch. Use click.", lines::label(&before.line))
    };
    let already = state == wanted;
    if before.radio && !wanted && !already {
        refuse!("A radio button cannot be unchecked. Check another in its group.");
    }
    while state != wanted {
        action.click(&Place::On(target.clone()), Button::Left, 1).await?;
        if let Some(dialog) = tab.obstacle().filter(|obstacle| obstacle.kind == Kind::Dialog) {
            action.report(&mut Object::new()).await;
            refuse!("It was clicked, but its state depends on a dialog. {}", dialog.message);
        }
        let Some(after) = chosen_after(&action, &element).await?.and_then(|chosen| chosen.checked) else { break };
        // A box that starts out mixed passes through one state on its way to the other.
        if after != wanted && (state.is_boolean() || after == state) {
            action.report(&mut Object::new()).await;
            refuse!("The click did not {} it: the page left it {after}.", if wanted { "check" } else { "uncheck" });
        }
        state = after;
    }
    action.finish(json!({"checked": wanted, "already": already})).await
}
