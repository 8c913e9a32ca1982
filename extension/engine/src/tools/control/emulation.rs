//! Makes a tab pass for another device, place or connection.

use super::devices::{self, System};
use super::overrides::{self, Aspect, apply};
use crate::tools::prelude::*;

const MAX_SIDE: u64 = 10_000;
const MAX_PIXEL_RATIO: f64 = 10.0;
/// The network stack writes these itself, and drops or fails on a request's own.
const RESERVED_HEADERS: &[&str] =
    &["connection", "content-length", "cookie2", "host", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade"];

struct Screen {
    width: Option<u64>,
    height: Option<u64>,
    pixel_ratio: f64,
    mobile: bool,
    touch: Option<bool>,
}

impl Screen {
    /// A side that is not given stays as it is. Gives the result's fields.
    async fn show(&self, tab: &Tab<'_>) -> Result<Object> {
        if [self.width, self.height].into_iter().flatten().any(|side| !(1..=MAX_SIDE).contains(&side)) {
            refuse!("width and height must be from 1 to {MAX_SIDE}.");
        }
        if !(0.1..=MAX_PIXEL_RATIO).contains(&self.pixel_ratio) {
            refuse!("device_scale_factor must be from 0.1 to {MAX_PIXEL_RATIO}.");
        }
        let now = match overrides::current(&tab.state, Aspect::Screen) {
            Some(emulated) => emulated,
            None => value_of(tab, "({width: innerWidth, height: innerHeight})").await?,
        };
        let side = |given: Option<u64>, name| given.or_else(|| now.get(name)?.as_u64());
        let mut fields = Object::from_iter([
            ("width".into(), side(self.width, "width").into()),
            ("height".into(), side(self.height, "height").into()),
            ("deviceScaleFactor".into(), number(self.pixel_ratio)),
            ("mobile".into(), self.mobile.into()),
        ]);
        apply(tab, Aspect::Screen, Some(fields.clone().into())).await?;
        let touch = self.touch.unwrap_or(self.mobile);
        emulate_touch(tab, touch).await?;
        fields.insert("touch".into(), touch.into());
        Ok(fields)
    }
}

/// Written without a fraction where it has none.
fn number(value: f64) -> Value {
    if value.fract() == 0.0 { json!(value as i64) } else { json!(value) }
}

async fn value_of(tab: &Tab<'_>, expression: &str) -> Result<Value> {
    let reply = tab.cdp("Runtime.evaluate", json!({"expression": expression, "returnByValue": true})).await?;
    Ok(reply.pointer("/result/value").cloned().unwrap_or_default())
}

async fn emulate_touch(tab: &Tab<'_>, on: bool) -> Result<()> {
    apply(tab, Aspect::Touch, on.then(|| json!({"enabled": true, "maxTouchPoints": 5}))).await
}

fn note_reload(tab: &Tab<'_>) {
    if tab.info.url.starts_with("http") {
        tab.call.note("This page was loaded under the former user agent; reload to see what the site serves now.");
    }
}

choice!(
    enum EmulateAction {
        Set = "set",
        Clear = "clear" | "reset",
    }
);
args!(
    struct EmulateArgs {
        action: EmulateAction = EmulateAction::Set,
        width: Option<u64>,
        height: Option<u64>,
        device_scale_factor: Option<f64>,
        is_mobile: Option<bool>,
        has_touch: Option<bool>,
        user_agent: Option<String>,
    }
);

pub const EMULATE: Tool = tool! {
    name: "emulate",
    about: "Emulate a screen, touch or user agent in a tab. clear undoes this and all of set.",
    details: "Sides are 1 to 10,000 CSS pixels; one that is left out stays as it is. `device_scale_factor` is 0.1 to 10, by default 1. `has_touch` \
              follows `is_mobile` unless given. A user agent alone leaves the screen as it is, and an empty one restores the browser's. \
              Emulation lasts across navigations, until it is cleared or the debugger detaches.",
    effect: Adjusts, on: Tab, needs: ["debugger"], run: emulate(EmulateArgs),
};

async fn emulate(call: &Call, args: EmulateArgs) -> Result<Output> {
    let tab = call.tab().await?;
    if args.action == EmulateAction::Clear {
        overrides::clear(&tab).await?;
        return Ok(Output::json(json!({"tabId": tab.id, "emulation": "cleared"})));
    }
    let agent = args.user_agent.as_deref().map(str::trim);
    if agent.is_some_and(|agent| agent.contains(char::is_control)) {
        refuse!("user_agent must be one line of text.");
    }
    let EmulateArgs { width, height, device_scale_factor, is_mobile, has_touch: touch, .. } = args;
    let mut fields = Object::new();
    if width.or(height).is_some() || device_scale_factor.is_some() || is_mobile.is_some() {
        let (pixel_ratio, mobile) = (device_scale_factor.unwrap_or(1.0), is_mobile.unwrap_or(false));
        fields = Screen { width, height, pixel_ratio, mobile, touch }.show(&tab).await?;
    } else if let Some(touch) = touch {
        emulate_touch(&tab, touch).await?;
        fields.insert("touch".into(), touch.into());
    } else if agent.is_none() {
        refuse!("Give width and height, device_scale_factor, is_mobile, has_touch or user_agent; or action=clear.");
    }
    if let Some(agent) = agent {
        apply(&tab, Aspect::UserAgent, (!agent.is_empty()).then(|| json!({"userAgent": agent}))).await?;
        fields.insert("userAgent".into(), agent.into());
        note_reload(&tab);
    }
    Ok(Output::json(json!({"tabId": tab.id, "emulation": fields})))
}

choice!(
    enum Property {
        Viewport = "viewport",
        Device = "device",
        Geo = "geo" | "geolocation",
        Offline = "offline",
        Headers = "headers",
        Media = "media",
    }
);
choice!(
    enum ColorScheme {
        Light = "light",
        Dark = "dark",
        NoPreference = "no-preference",
    }
);
choice!(
    enum Motion {
        Reduce = "reduce" | "true",
        NoPreference = "no-preference" | "false",
    }
);
args!(
    struct SetArgs {
        property: Property,
        width: Option<u64>,
        height: Option<u64>,
        device_scale_factor: f64 = 1.0,
        is_mobile: bool = false,
        has_touch: Option<bool>,
        device_name: Option<String>,
        latitude: Option<f64>,
        longitude: Option<f64>,
        offline: bool = false,
        headers: Option<Object>,
        color_scheme: Option<ColorScheme>,
        reduced_motion: Option<Motion>,
    }
);

pub const SET: Tool = tool! {
    name: "set",
    about: "Override one property of a tab: viewport, a named device such as iPhone 14, location, offline, extra request headers or media features.",
    details: "Devices: Desktop Chrome, iPhone 13, iPhone 14, Pixel 5, iPad Pro, Galaxy S21; each sets the screen, touch and user agent. `geo` \
              grants no permission: use perms. `headers` replaces the earlier ones, `{}` removes them, and they go to every host that the tab \
              and its frames ask. `media` keeps a feature that is left out. emulate action=clear undoes everything.",
    effect: Adjusts, on: Tab, needs: ["debugger"], run: set(SetArgs),
};

async fn set(call: &Call, args: SetArgs) -> Result<Output> {
    let tab = call.tab().await?;
    Ok(Output::json(match args.property {
        Property::Viewport => {
            required(args.width.or(args.height), "width")?;
            let SetArgs { width, height, device_scale_factor: pixel_ratio, is_mobile: mobile, .. } = args;
            let screen = Screen { width, height, pixel_ratio, mobile, touch: args.has_touch };
            json!({"tabId": tab.id, "viewport": screen.show(&tab).await?})
        }
        Property::Device => set_device(&tab, &required(args.device_name, "device_name")?, args.has_touch).await?,
        Property::Geo => {
            let (latitude, longitude) = (required(args.latitude, "latitude")?, required(args.longitude, "longitude")?);
            if latitude.abs() > 90.0 || longitude.abs() > 180.0 {
                refuse!("latitude must be from -90 to 90, and longitude from -180 to 180.");
            }
            let place = json!({"latitude": latitude, "longitude": longitude, "accuracy": 10});
            apply(&tab, Aspect::Location, Some(place)).await?;
            call.note("A site sees this only if it has the geolocation permission, which perms can grant.");
            json!({"tabId": tab.id, "geolocation": {"latitude": latitude, "longitude": longitude}})
        }
        Property::Offline => {
            // Sent in either case, since throttle can also have taken the tab offline.
            apply(&tab, Aspect::Offline, Some(overrides::connection(args.offline))).await?;
            if !args.offline {
                apply(&tab, Aspect::Offline, None).await?;
            }
            json!({"tabId": tab.id, "offline": args.offline})
        }
        Property::Headers => {
            let headers = checked_headers(required(args.headers, "headers")?)?;
            apply(&tab, Aspect::Headers, (!headers.is_empty()).then(|| json!({"headers": headers}))).await?;
            json!({"tabId": tab.id, "headers": headers.keys().collect::<Vec<_>>()})
        }
        Property::Media => set_media(&tab, args.color_scheme, args.reduced_motion).await?,
    }))
}

async fn set_device(tab: &Tab<'_>, name: &str, touch: Option<bool>) -> Result<Value> {
    let device = devices::named(name)?;
    let (width, height, mobile) = (Some(device.width), Some(device.height), device.system != System::Desktop);
    let viewport = Screen { width, height, pixel_ratio: device.pixel_ratio, mobile, touch }.show(tab).await?;
    let former = overrides::current(&tab.state, Aspect::UserAgent);
    apply(tab, Aspect::UserAgent, None).await?;
    let identity = device.identity(text_at(&value_of(tab, "navigator.userAgent").await?, ""));
    if identity != former {
        note_reload(tab);
    }
    apply(tab, Aspect::UserAgent, identity).await?;
    Ok(json!({"tabId": tab.id, "device": device.name, "viewport": viewport}))
}

async fn set_media(tab: &Tab<'_>, scheme: Option<ColorScheme>, motion: Option<Motion>) -> Result<Value> {
    if scheme.is_none() && motion.is_none() {
        refuse!("Give color_scheme, reduced_motion or both.");
    }
    let former = overrides::current(&tab.state, Aspect::Media).unwrap_or_default();
    // An empty value leaves a feature to the system.
    let scheme = scheme.map_or(text_at(&former, "/features/0/value"), |scheme| scheme.word());
    let motion = motion.map_or(text_at(&former, "/features/1/value"), |motion| motion.word());
    let features =
        json!([{"name": "prefers-color-scheme", "value": scheme}, {"name": "prefers-reduced-motion", "value": motion}]);
    apply(tab, Aspect::Media, Some(json!({"features": features}))).await?;
    let given = [("colorScheme", scheme), ("reducedMotion", motion)].into_iter().filter(|(_, value)| !value.is_empty());
    let media: Object = given.map(|(name, value)| (name.into(), value.into())).collect();
    Ok(json!({"tabId": tab.id, "media": media}))
}

fn checked_headers(given: Object) -> Result<Object> {
    let is_token = |letter: char| letter.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(letter);
    let checked = |(name, value): (String, Value)| {
        let (name, lower) = (name.trim(), name.trim().to_lowercase());
        if name.is_empty() || !name.chars().all(is_token) {
            refuse!("{} is not a header name.", quote(name, 60));
        }
        if RESERVED_HEADERS.contains(&lower.as_str()) || lower.starts_with("proxy-") {
            refuse!("The browser does not let the header {name} be set.");
        }
        let value = match value {
            Value::String(text) => text.trim().to_owned(),
            Value::Number(_) | Value::Bool(_) => value.to_string(),
            _ => refuse!("The value of the header {name} must be a string."),
        };
        if value.contains(|letter: char| letter.is_control() && letter != '\t') {
            refuse!("The value of the header {name} must be one line of text.");
        }
        Ok((name.to_owned(), value.into()))
    };
    given.into_iter().map(checked).collect()
}
