//! Marks the visible controls with their refs, for a screenshot.

use super::overlay;
use crate::page::frames::ChildFrame;
use crate::page::types::{ElementId, Point, Rect};
use crate::tools::prelude::*;
use futures::future::join_all;
use serde::Deserialize;

#[derive(Deserialize)]
struct Control {
    id: ElementId,
    r#box: Rect,
}

/// A box in the tab's viewport, unless its middle is covered or cut off outside its frame.
async fn exposed(tab: &Tab<'_>, ancestry: &[ChildFrame], mut area: Rect) -> Option<Rect> {
    for ChildFrame { parent, element, .. } in ancestry {
        let (x, y) = (area.x + area.width / 2.0, area.y + area.height / 2.0);
        let (middle, mapped) = futures::join!(
            tab.ask_in::<Point>(parent, "through", json!({"id": element, "x": x, "y": y, "scroll": false})),
            tab.ask_in(parent, "boxThrough", json!({"id": element, "box": area, "scroll": false})),
        );
        area = middle.and(mapped).ok()?;
    }
    Some(area)
}

/// All are drawn in the top frame, where no frame's edge cuts them off.
pub async fn show(tab: &Tab<'_>) -> Result<()> {
    let mut labels = Vec::new();
    for (doc, controls) in tab.ask_all::<Vec<Control>>("boxes", json!({})).await? {
        let Ok(ancestry) = tab.ancestry(doc.frame).await else { continue };
        let areas = join_all(controls.iter().map(|control| exposed(tab, &ancestry, control.r#box))).await;
        labels.extend(controls.iter().zip(areas).filter_map(|(control, area)| {
            area.map(|area| json!({"text": format!("e{}", tab.reference(&doc, control.id)), "box": area}))
        }));
    }
    overlay::draw(tab, "labels", json!({"labels": labels})).await
}

pub async fn hide(tab: &Tab<'_>) {
    overlay::erase(tab, "labels").await.ok();
}
