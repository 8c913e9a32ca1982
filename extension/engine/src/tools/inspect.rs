//! Single facts about an element, and the page's frames.

use super::meta::NoArgs;
use super::prelude::*;
use crate::browser::{FrameInfo, parse};
use crate::page::types::Rect;

choice!(
    enum Property {
        Text = "text",
        Html = "html",
        Value = "value",
        Attribute = "attribute",
        Url = "url",
        Title = "title",
        Count = "count",
        Box = "box",
        Styles = "styles",
    }
);
args!(
    struct GetArgs {
        property: Property,
        r#ref: Option<String>,
        selector: Option<String>,
        attr: Option<String>,
        style_property: Option<String>,
    }
);

pub const GET: Tool = tool! {
    name: "get",
    about: "Read one property of an element, count a selector's matches, or get the page's url or title.",
    details: "A selector means its first visible match. `box` is in the coordinates that click takes. Text is cut at 20,000 characters and \
              HTML at 50,000. A password's value is never given.",
    effect: Reads, on: Tab, needs: [], run: get(GetArgs),
};

async fn get(call: &Call, args: GetArgs) -> Result<Output> {
    let tab = call.tab().await?;
    let mut fields = Object::from_iter([("exists".into(), true.into())]);
    let word = args.property.word();
    if matches!(args.property, Property::Url | Property::Title) {
        fields.insert(word.into(), json!(if args.property == Property::Url { &tab.info.url } else { &tab.info.title }));
        return Ok(Output::json(fields.into()));
    }
    let target = Target::required(args.r#ref, args.selector)?;
    match (args.property, &target) {
        (Property::Count, Target::Selector(selector)) => {
            let count = tab.matches(selector).await?.count;
            return Ok(Output::json(json!({"exists": count > 0, "count": count})));
        }
        (Property::Count, Target::Ref(_)) => {
            tab.read_target::<Value>(&target, "summary", json!({})).await?;
            fields.insert("count".into(), 1.into());
        }
        (Property::Attribute, _) if args.attr.is_none() => refuse!("property=attribute needs `attr`."),
        _ => {
            let mut query = Object::from_iter([("property".into(), word.into())]);
            query.extend(args.attr.map(|attr| ("attr".into(), attr.into())));
            query.extend(args.style_property.map(|name| ("styleProperty".into(), name.into())));
            fields.extend(tab.read_target::<Object>(&target, "get", query.into()).await?);
        }
    }
    if let Some(area) = fields.get_mut("box") {
        let Rect { x, y, width, height } =
            tab.box_in_viewport(&tab.element(&target).await?, parse("get", area.take())?, false).await?;
        let pixels = |css: f64| (css * tab.state.image_scale.get().unwrap_or(1.0)).round() as i64;
        let corner = tab.state.image_corner.get();
        *area = json!({"x": pixels(x - corner.x), "y": pixels(y - corner.y), "width": pixels(width), "height": pixels(height)});
    }
    Ok(Output::json(fields.into()))
}

choice!(
    enum Check {
        Visible = "visible",
        Hidden = "hidden",
        Enabled = "enabled",
        Disabled = "disabled",
        Checked = "checked",
        Unchecked = "unchecked",
        Editable = "editable",
        Readonly = "readonly",
        Focused = "focused",
    }
);
args!(
    struct IsArgs {
        check: Check,
        r#ref: Option<String>,
        selector: Option<String>,
    }
);

pub const IS: Tool = tool! {
    name: "is",
    about: "Test an element's state now; gives true or false.",
    details: "A missing element is an error, even for `hidden`.",
    effect: Reads, on: Tab, needs: [], run: is(IsArgs),
};

async fn is(call: &Call, args: IsArgs) -> Result<Output> {
    let target = Target::required(args.r#ref, args.selector)?;
    Ok(Output::json(call.tab().await?.read_target(&target, "is", json!({"check": args.check})).await?))
}

pub const FRAMES: Tool = tool! {
    name: "frames",
    about: "List the tab's frames, for the frame_id of execute and extract. Other tools reach into frames by themselves.",
    details: "",
    effect: Reads, on: Tab, needs: [], run: frames(NoArgs),
};

async fn frames(call: &Call, _: NoArgs) -> Result<Output> {
    let tab = call.tab().await?;
    let mut frames = tab.frames().await?;
    frames.sort_by_key(|frame| frame.frame_id);
    let children = futures::future::join_all(frames.iter().map(|frame| tab.children(&frames, frame.frame_id))).await;
    let children: Vec<_> = children.into_iter().flatten().flatten().collect();
    let parent = |frame: &FrameInfo| {
        frames.iter().find(|other| other.frame_id == frame.parent_frame_id && frame.frame_id != TOP_FRAME)
    };
    let entry = |frame: &FrameInfo| {
        json!({
            "frameId": frame.frame_id.to_string(),
            "parentFrameId": parent(frame).map(|parent| parent.frame_id.to_string()),
            "url": clip(&frame.url, 300),
            "name": children.iter().find(|child| child.frame == frame.frame_id).map_or_else(String::new, |child| clip(&child.name, 100)),
            "securityOrigin": url::Url::parse(&frame.url).ok().map(|url| url.origin().ascii_serialization()),
            "depth": std::iter::successors(parent(frame), |frame| parent(frame)).take(frames.len()).count(),
        })
    };
    Ok(Output::json(json!({"frames": frames.iter().map(entry).collect::<Vec<_>>()})))
}
