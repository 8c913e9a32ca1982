//! The relay core under a fake clock.
#![cfg(test)]

mod faults;
mod requests;
mod rig;
mod simulation;
