//! A slow or absent network for one tab.

use super::sessions::{configure, debugged_tab, set_hold};
use crate::driver::cdp::Command;
use crate::state::tab::TabState;
use crate::tools::Observer;
use crate::tools::prelude::*;

const MAX_LATENCY_MS: u64 = 600_000;

choice!(
    enum Preset {
        Offline = "offline",
        Slow3g = "slow-3g" | "slow3g" | "slow 3g",
        Fast3g = "3g",
        Fast4g = "4g",
        Wifi = "wifi",
    }
);

#[derive(Clone, Copy, Default, PartialEq)]
struct Conditions {
    offline: bool,
    latency: u64,
    /// Bytes a second; absent for no limit.
    down: Option<u64>,
    up: Option<u64>,
}

impl Conditions {
    fn of(preset: Preset) -> Self {
        let (latency, down, up) = match preset {
            Preset::Offline => return Self { offline: true, ..Self::default() },
            Preset::Slow3g => (2000, 64_000, 32_000),
            Preset::Fast3g => (500, 209_715, 96_000),
            Preset::Fast4g => (150, 1_179_648, 491_520),
            Preset::Wifi => (100, 3_932_160, 1_310_720),
        };
        Self { offline: false, latency, down: Some(down), up: Some(up) }
    }

    fn command(self) -> Command {
        let [down, up] = [self.down, self.up].map(|limit| limit.map_or(json!(-1), Value::from));
        let params = json!({"offline": self.offline, "latency": self.latency, "downloadThroughput": down, "uploadThroughput": up});
        ("Network.emulateNetworkConditions", params)
    }
}

/// Passes the conditions on to each new cross-site frame.
pub struct Keeper;

impl Observer for Keeper {
    fn session_commands(&self, tab: &TabState, _: Option<&str>) -> Vec<Command> {
        let conditions = *tab.debugger_slots.get::<Conditions>().borrow();
        (conditions != Conditions::default()).then(|| conditions.command()).into_iter().collect()
    }
}

args!(
    struct ThrottleArgs {
        preset: Option<Preset>,
        /// ms
        latency: Option<u64>,
        /// bytes/s
        download_throughput: Option<f64>,
        upload_throughput: Option<f64>,
        clear: bool = false,
    }
);

pub const THROTTLE: Tool = tool! {
    name: "throttle",
    about: "Slow the tab's network or take it offline, until clear.",
    details: "Applies in every frame. Latency in ms, then bytes a second down and up: slow-3g 2000, 64000, 32000; 3g 500, 209715, 96000; \
              4g 150, 1179648, 491520; wifi 100, 3932160, 1310720. Numbers override a preset's. A throughput of 0 or -1 is no limit, and \
              latency is at most 600,000. Each call replaces the last, and the offline setting of `set`.",
    effect: Adjusts, on: Tab, needs: ["debugger"], run: throttle(ThrottleArgs),
};

async fn throttle(call: &Call, args: ThrottleArgs) -> Result<Output> {
    let is_custom = args.latency.is_some() || args.download_throughput.is_some() || args.upload_throughput.is_some();
    let name = match args.preset {
        _ if args.clear => "none",
        _ if is_custom => "custom",
        Some(preset) => preset.word(),
        None => refuse!("Give a `preset`, a `latency` or a throughput, or `clear`."),
    };
    if args.latency.is_some_and(|latency| latency > MAX_LATENCY_MS) {
        refuse!("`latency` can be at most {MAX_LATENCY_MS} ms.");
    }
    let base = args.preset.map(Conditions::of).unwrap_or_default();
    let limit = |given: Option<f64>, preset| given.map_or(preset, |rate| (rate > 0.0).then_some(rate.ceil() as u64));
    let (down, up) = (limit(args.download_throughput, base.down), limit(args.upload_throughput, base.up));
    let wanted = Conditions { latency: args.latency.unwrap_or(base.latency), down, up, ..base };
    let wanted = if args.clear { Conditions::default() } else { wanted };

    let tab = debugged_tab(call).await?;
    if let Some(obstacle) = tab.obstacle() {
        return Err(obstacle);
    }
    tab.state.debugger_slots.get::<Conditions>().replace(wanted);
    set_hold(&tab.state, "throttling", wanted != Conditions::default());
    configure(&tab, vec![wanted.command()]).await?;
    let mut fields = Object::from_iter([("tab_id".into(), tab.id.into()), ("throttle".into(), name.into())]);
    fields.extend(wanted.command().1.as_object().cloned().unwrap_or_default());
    Ok(Output::json(fields.into()))
}
