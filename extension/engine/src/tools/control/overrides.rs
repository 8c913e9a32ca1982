//! What the debugger makes a tab pretend, kept so that each new cross-site frame pretends the same.

use crate::driver::cdp::{self, Command};
use crate::state::tab::TabState;
use crate::tools::Observer;
use crate::tools::prelude::*;
use futures::future::join_all;
use std::collections::BTreeMap;

/// A frame that hangs takes the command when it wakes, and must not hold up the call.
const FRAME_MS: u64 = 2000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Aspect {
    Screen,
    Touch,
    UserAgent,
    Location,
    Offline,
    Headers,
    Media,
}

impl Aspect {
    /// The name of what a detach would undo.
    fn hold(self) -> &'static str {
        match self {
            Self::Screen => "the emulated viewport",
            Self::Touch => "emulated touch",
            Self::UserAgent => "the emulated user agent",
            Self::Location => "the emulated location",
            Self::Offline => "offline mode",
            Self::Headers => "extra headers",
            Self::Media => "emulated media features",
        }
    }

    /// The command that sets this, or with no parameters undoes it.
    fn command(self, params: Option<Value>) -> Command {
        let (method, undo) = match self {
            Self::Screen if params.is_none() => ("Emulation.clearDeviceMetricsOverride", json!({})),
            Self::Screen => ("Emulation.setDeviceMetricsOverride", Value::Null),
            Self::Touch => ("Emulation.setTouchEmulationEnabled", json!({"enabled": false})),
            Self::UserAgent => ("Emulation.setUserAgentOverride", json!({"userAgent": ""})),
            Self::Location if params.is_none() => ("Emulation.clearGeolocationOverride", json!({})),
            Self::Location => ("Emulation.setGeolocationOverride", Value::Null),
            Self::Offline => ("Network.emulateNetworkConditions", connection(false)),
            Self::Headers => ("Network.setExtraHTTPHeaders", json!({"headers": {}})),
            Self::Media => ("Emulation.setEmulatedMedia", json!({"features": []})),
        };
        (method, params.unwrap_or(undo))
    }

    /// The browser itself applies the others to the whole tab.
    fn is_per_frame(self) -> bool {
        !matches!(self, Self::Screen | Self::Location)
    }
}

pub fn connection(offline: bool) -> Value {
    json!({"offline": offline, "latency": 0, "downloadThroughput": -1, "uploadThroughput": -1})
}

#[derive(Default)]
struct InForce(BTreeMap<Aspect, Value>);

pub fn current(tab: &TabState, aspect: Aspect) -> Option<Value> {
    tab.debugger_slots.get::<InForce>().borrow().0.get(&aspect).cloned()
}

/// Sets one aspect in the tab and all its frames. `None` undoes it.
pub async fn apply(tab: &Tab<'_>, aspect: Aspect, params: Option<Value>) -> Result<()> {
    tab.require_debugger()?;
    if params.is_none() && current(&tab.state, aspect).is_none() {
        return Ok(());
    }
    let (method, sent) = aspect.command(params.clone());
    tab.cdp(method, sent.clone()).await?;
    let in_force = tab.state.debugger_slots.get::<InForce>();
    if let Some(params) = params {
        in_force.borrow_mut().0.insert(aspect, params);
        tab.state.holds.borrow_mut().insert(aspect.hold().into());
    } else {
        in_force.borrow_mut().0.remove(&aspect);
        tab.state.holds.borrow_mut().remove(aspect.hold());
    }
    if aspect == Aspect::Screen {
        tab.state.image_scale.take();
        tab.state.image_corner.take();
        cdp::expect_zoom(&tab.state);
    }
    let frames: Vec<_> = cdp::sessions(&tab.state).into_iter().flatten().filter(|_| aspect.is_per_frame()).collect();
    let told = frames.iter().map(|frame| cdp::send(tab.browser, tab.id, Some(frame), method, sent.clone()));
    tab.browser.within(FRAME_MS, join_all(told)).await;
    Ok(())
}

pub async fn clear(tab: &Tab<'_>) -> Result<()> {
    let aspects: Vec<_> = tab.state.debugger_slots.get::<InForce>().borrow().0.keys().copied().collect();
    for aspect in aspects {
        apply(tab, aspect, None).await?;
    }
    Ok(())
}

pub struct NewFrames;

impl Observer for NewFrames {
    fn session_commands(&self, tab: &TabState, _session: Option<&str>) -> Vec<Command> {
        let in_force = tab.debugger_slots.get::<InForce>().borrow().0.clone();
        let per_frame = in_force.into_iter().filter(|(aspect, _)| aspect.is_per_frame());
        per_frame.map(|(aspect, params)| aspect.command(Some(params))).collect()
    }
}
