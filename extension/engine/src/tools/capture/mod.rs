//! The DevTools family: what a tab requests and logs, and how its requests and styles are altered.

mod auth;
mod console;
mod coverage;
mod css;
mod fetch;
mod har;
mod intercept;
mod listing;
mod mask;
mod network;
mod remote_object;
mod resources;
mod rules;
mod sessions;
mod sockets;
mod throttle;
mod traffic;

pub use mask::{Mask, passwords_in_addresses, remember_password};
pub use throttle::forget_throttling;

use super::Family;

pub const FAMILY: Family = Family {
    title: "DevTools",
    tools: &[
        console::CONSOLE,
        console::ERRORS,
        network::NETWORK,
        har::HAR,
        sockets::WS,
        resources::RESOURCES,
        intercept::INTERCEPT,
        auth::AUTH,
        throttle::THROTTLE,
        css::STYLES,
        css::PSEUDO,
        coverage::COVERAGE,
    ],
    observers: &[
        &traffic::Recorder,
        &sockets::Recorder,
        &console::Recorder,
        &fetch::Gate,
        &throttle::Keeper,
        &css::Follower,
    ],
};
