//! Asks the owner whether one call may go ahead. The policy decides when to ask, and keeps the answer "always".
#![allow(dead_code)]

use crate::Engine;
use crate::call::Call;
use crate::error::{Result, refuse};
use crate::tool::{Tool, args::Object};
use serde_json::Value;
use std::rc::Rc;

pub struct Request<'a> {
    pub tool: &'static Tool,
    /// As the tool will read them. They are masked here.
    pub arguments: &'a Object,
    /// Why the policy asks, as a sentence for the owner.
    pub reason: String,
    /// The origin that the call concerns. With one, the owner is also offered "always for this site".
    pub site: Option<String>,
    /// Whether the policy lets the MCP client put the question.
    pub may_elicit: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Approved {
    Once,
    /// For `Request::site`.
    Always,
}

/// Waits for the owner, and binds `call` to the tab, document and element that they were shown.
/// Anything but a yes is an error. Call it before the tool's handler, holding no tab's turn.
pub async fn ask(_call: &Call, request: Request<'_>) -> Result<Approved> {
    refuse!("{} needs the owner's approval, and there is no way to ask for it.", request.tool.name)
}

pub async fn owner(_engine: &Rc<Engine>, _message: Value) -> std::result::Result<Value, String> {
    Ok(Value::Array(Vec::new()))
}
