//! Shapes and text over a page.

use super::{overlay, presentation};
use crate::page::types::Point;
use crate::tools::prelude::*;

/// Far past any screen, and within what browsers can lay out.
const MAX_LENGTH: f64 = 100_000.0;

choice!(
    enum PaintAction {
        Draw = "draw",
        Clear = "clear",
        Status = "status",
    }
);
choice!(
    enum Shape {
        Rect = "rect",
        Circle = "circle",
        Arrow = "arrow",
        Highlight = "highlight",
        Text = "text",
        Label = "label",
    }
);
args!(
    struct PaintArgs {
    action: Option<PaintAction>,
    shape: Option<Shape>,
    x: Option<f64>,
    y: Option<f64>,
    x1: Option<f64>,
    y1: Option<f64>,
    x2: Option<f64>,
    y2: Option<f64>,
    w: Option<f64>,
    h: Option<f64>,
    r: f64 = 25.0,
    text: Option<String>,
    color: String = "#ff3b30".into(),
    width: f64 = 3.0,
    size: Option<f64>,
    fill: bool = false,
    bg: String = "rgba(0,0,0,0.72)".into(),
    text_color: String = "#fff".into(),
    /// Gliding cursor and paced typing
    presentation: Option<bool>,
}
);

pub const PAINT: Tool = tool! {
    name: "paint",
    about: "Draw over the viewport, in screenshot pixels: rect, highlight (x,y,w,h), circle (x,y,r), arrow (x1,y1,x2,y2), text, label (x,y,text).",
    details: "The default action is `draw` when there is a `shape`, and otherwise `status`. `x`,`y` is a circle's centre, and the top left \
              corner of the rest. A rect is 50 by 50 and a highlight 100 by 40 by default; `size` is 24 for text and 20 for a label, which \
              takes `bg` and `text_color`. `width` is the line's. A page holds 1,000 shapes, until `clear` or a navigation. `presentation` \
              switches the gliding cursor and paced typing on or off for your calls; they are always on while you record.",
    effect: Adjusts, on: Tab, needs: [], run: paint(PaintArgs),
};

/// The page script's `Shape`, in CSS pixels. The arguments are in those of the last screenshot.
fn describe(tab: &Tab<'_>, args: &PaintArgs, shape: Shape) -> Result<Value> {
    let (scale, corner) = (tab.state.image_scale.get().unwrap_or(1.0), tab.state.image_corner.get());
    let number = |value: Option<f64>, name: &str, least: f64| match required(value, name)? {
        value if (least..=MAX_LENGTH).contains(&value) => Ok(value / scale),
        value => refuse!("`{name}` must be from {least} to {MAX_LENGTH}, not {value}."),
    };
    let across = |value, name| number(value, name, -MAX_LENGTH).map(|x| x + corner.x);
    let down = |value, name| number(value, name, -MAX_LENGTH).map(|y| y + corner.y);
    let length = |value: Option<f64>, default: f64, name| number(value.or(Some(default)), name, 0.5);
    let or_default = |colour: &str, default: &str| if colour.trim().is_empty() { default } else { colour }.to_owned();
    let mut fields = match shape {
        Shape::Rect => json!({"w": length(args.w, 50.0, "w")?, "h": length(args.h, 50.0, "h")?}),
        Shape::Highlight => json!({"w": length(args.w, 100.0, "w")?, "h": length(args.h, 40.0, "h")?}),
        Shape::Circle => json!({"r": length(None, args.r, "r")?}),
        Shape::Arrow => json!({
            "from": Point { x: across(args.x1, "x1")?, y: down(args.y1, "y1")? },
            "to": Point { x: across(args.x2, "x2")?, y: down(args.y2, "y2")? },
        }),
        Shape::Text | Shape::Label => json!({
            "text": overlay::checked_text(args.text.clone())?,
            "size": length(args.size, if shape == Shape::Text { 24.0 } else { 20.0 }, "size")?,
            "bg": or_default(&args.bg, "rgba(0,0,0,0.72)"),
            "textColor": or_default(&args.text_color, "#fff"),
        }),
    };
    if let Some(fields) = fields.as_object_mut() {
        let mut set = |name: &str, value: Value| fields.insert(name.into(), value);
        if shape != Shape::Arrow {
            set("x", across(args.x, "x")?.into());
            set("y", down(args.y, "y")?.into());
        }
        set("shape", shape.word().into());
        set("color", or_default(&args.color, "#ff3b30").into());
        set("width", number(Some(args.width), "width", if args.fill { 0.0 } else { 0.5 })?.into());
        set("fill", args.fill.into());
    }
    Ok(fields)
}

async fn paint(call: &Call, args: PaintArgs) -> Result<Output> {
    let implied = if args.shape.is_some() { PaintAction::Draw } else { PaintAction::Status };
    let tab = call.tab().await?;
    if let Some(on) = args.presentation {
        presentation::switch(call, on);
        if !on {
            presentation::hide_cursors(call).await;
        }
    }
    Ok(Output::json(match args.action.unwrap_or(implied) {
        PaintAction::Draw => {
            let shape = required(args.shape, "shape")?;
            overlay::draw(&tab, "paint", describe(&tab, &args, shape)?).await?;
            json!({"ok": true, "shape": shape, "drawn": true, "tab_id": tab.id})
        }
        PaintAction::Clear => {
            tab.ask_all::<()>("clearOverlay", json!({"layers": ["paint", "highlight"]})).await?;
            json!({"ok": true, "cleared": true, "tab_id": tab.id})
        }
        PaintAction::Status => {
            let shapes = overlay::showing(&tab).await?.shapes;
            json!({"ok": true, "shapes": shapes, "presentation": presentation::is_on(&tab), "tab_id": tab.id})
        }
    }))
}
