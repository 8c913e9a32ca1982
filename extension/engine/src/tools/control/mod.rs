//! The Control family: what a page takes its device to be, touch input and passkeys.

mod authenticator;
mod devices;
mod emulation;
mod overrides;
mod touch;
mod webauthn;

use super::Family;

pub const FAMILY: Family = Family {
    title: "Control",
    tools: &[emulation::EMULATE, emulation::SET, touch::TOUCH, webauthn::WEBAUTHN],
    observers: &[&overrides::NewFrames, &authenticator::Guard],
};
