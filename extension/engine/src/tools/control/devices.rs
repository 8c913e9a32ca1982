//! The devices that `set` knows by name.

use crate::tools::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum System {
    Desktop,
    /// With the words that name the device in its user agent.
    Apple(&'static str),
    /// With the model.
    Android(&'static str),
}

pub struct Device {
    pub name: &'static str,
    pub width: u64,
    pub height: u64,
    pub pixel_ratio: f64,
    pub system: System,
}

const fn device(name: &'static str, width: u64, height: u64, pixel_ratio: f64, system: System) -> Device {
    Device { name, width, height, pixel_ratio, system }
}

const DEVICES: &[Device] = &[
    device("Desktop Chrome", 1280, 720, 1.0, System::Desktop),
    device("iPhone 13", 390, 844, 3.0, System::Apple("iPhone; CPU iPhone OS")),
    device("iPhone 14", 390, 844, 3.0, System::Apple("iPhone; CPU iPhone OS")),
    device("Pixel 5", 393, 851, 2.75, System::Android("Pixel 5")),
    device("iPad Pro", 1024, 1366, 2.0, System::Apple("iPad; CPU OS")),
    device("Galaxy S21", 360, 800, 3.0, System::Android("SM-G991B")),
];

pub fn named(name: &str) -> Result<&'static Device> {
    let squash = |name: &str| name.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "");
    DEVICES.iter().find(|device| squash(device.name) == squash(name)).ok_or_else(|| {
        let known: Vec<_> = DEVICES.iter().map(|device| device.name).collect();
        Error::refused(format!("Unknown device {}. Use emulate, or one of: {}.", quote(name, 60), known.join(", ")))
    })
}

impl Device {
    /// The device's user agent and client hints. An Android device runs the same Chrome as `own_agent` names.
    pub fn identity(&self, own_agent: &str) -> Option<Value> {
        match self.system {
            System::Desktop => None,
            System::Apple(device) => Some(json!({"userAgent": format!(
                "Mozilla/5.0 ({device} 18_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.5 Mobile/15E148 Safari/604.1"
            )})),
            System::Android(model) => {
                let after = own_agent.split_once("Chrome/").map_or("", |(_, after)| after);
                let major = after.split('.').next().and_then(|major| major.parse::<u32>().ok()).unwrap_or(140);
                Some(json!({
                    "userAgent": format!(
                        "Mozilla/5.0 (Linux; Android 14; {model}) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{major}.0.0.0 Mobile Safari/537.36"
                    ),
                    "userAgentMetadata": {
                        "brands": [{"brand": "Chromium", "version": major.to_string()}],
                        "platform": "Android", "platformVersion": "14.0.0", "architecture": "", "model": model, "mobile": true,
                    },
                }))
            }
        }
    }
}
