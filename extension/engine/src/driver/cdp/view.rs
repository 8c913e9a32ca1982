//! Pages measure from the corner of their viewport, and input from the corner of what is on the screen. The two part
//! on a page that is zoomed in by a pinch, or is wider than an emulated phone.

use crate::error::Result;
use crate::page::types::Point;
use crate::state::tab::TabState;
use crate::tab::Tab;
use serde::Deserialize;
use serde_json::json;

/// What is on the screen, in CSS pixels.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct View {
    offset_x: f64,
    offset_y: f64,
    #[serde(rename = "clientWidth")]
    pub width: f64,
    #[serde(rename = "clientHeight")]
    pub height: f64,
    pub scale: f64,
}

impl View {
    pub async fn of(tab: &Tab<'_>) -> Result<Self> {
        let metrics = tab.cdp("Page.getLayoutMetrics", json!({})).await?;
        crate::browser::parse("Page.getLayoutMetrics", metrics.get("cssVisualViewport").cloned().unwrap_or_default())
    }

    /// Where a point of the viewport lies on the screen.
    pub fn place(&self, point: Point) -> Point {
        Point { x: point.x - self.offset_x, y: point.y - self.offset_y }
    }
}

/// Other tabs are spared the question before each input.
#[derive(Default)]
struct MayBeZoomed(bool);

pub fn expect_zoom(tab: &TabState) {
    tab.slots.get::<MayBeZoomed>().replace(MayBeZoomed(true));
}

pub fn may_be_zoomed(tab: &TabState) -> bool {
    tab.slots.get::<MayBeZoomed>().borrow().0
}

pub async fn on_screen(tab: &Tab<'_>, point: Point) -> Result<Point> {
    Ok(if may_be_zoomed(&tab.state) { View::of(tab).await?.place(point) } else { point })
}
