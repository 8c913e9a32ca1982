//! Answers MCP messages.

use crate::activity::Outcome;
use crate::browser::text_at;
use crate::host::{Caller, Relay};
use crate::pipeline::{self, Origin};
use crate::text::clip;
use crate::tool::toolset::Toolset;
use crate::{Engine, tools};
use browser_mcp_protocol::mcp::{self, INVALID_PARAMS, INVALID_REQUEST, METHOD_NOT_FOUND};
use futures::future::abortable;
use serde_json::{Value, json};
use std::rc::Rc;

/// Clients give up at 60 s and the relays need a moment.
const DEADLINE_MS: u64 = 53_000;

type Answer = Result<Value, (i64, String)>;

impl Engine {
    /// Answers one JSON-RPC message. A notification gets nothing.
    pub async fn serve(self: &Rc<Self>, mut request: Value, caller: Caller, relay: Rc<dyn Relay>) -> Option<Value> {
        let params = request.get_mut("params").map(Value::take).unwrap_or_default();
        let method = text_at(&request, "/method");
        crate::presence::heard(self, &caller);
        let Some(id) = request.get("id") else {
            if let ("notifications/cancelled", Some(id)) = (method, params.get("requestId")) {
                self.running.borrow().get(&(caller.key, id.to_string()))?.abort();
            }
            return None;
        };
        Some(match self.answer(id, method, params, caller, relay).await {
            Ok(result) => mcp::result(id, result),
            Err((code, message)) => mcp::error(id, code, &message),
        })
    }

    async fn answer(
        self: &Rc<Self>,
        id: &Value,
        method: &str,
        params: Value,
        caller: Caller,
        relay: Rc<dyn Relay>,
    ) -> Answer {
        if !(params.is_object() || params.is_null()) {
            return Err((INVALID_PARAMS, "params must be an object.".into()));
        }
        let Some(toolset) = Toolset::named(caller.toolset.as_deref()) else {
            return Err((
                INVALID_PARAMS,
                format!("Unknown toolset. Choose from: {}.", Toolset::ALL.map(Toolset::name).join(", ")),
            ));
        };
        self.note_grant(&caller).await;
        match method {
            "initialize" => Ok(mcp::initialize_result(
                params.get("protocolVersion").and_then(Value::as_str),
                &toolset.instructions(),
            )),
            "ping" => Ok(json!({})),
            "tools/list" => Ok(json!({"tools": toolset.listing(|tool| tool.missing_api(&self.browser).is_none())})),
            "tools/call" => {
                let origin = Origin { engine: self.clone(), caller, relay, deadline: self.browser.now() + DEADLINE_MS };
                self.call_tool(id, params, toolset, origin).await
            }
            "" => Err((INVALID_REQUEST, "The request names no method.".into())),
            _ => Err((METHOD_NOT_FOUND, format!("Unknown method: {}", clip(method, 80)))),
        }
    }

    async fn call_tool(&self, id: &Value, mut params: Value, toolset: Toolset, origin: Origin) -> Answer {
        let arguments = params.get_mut("arguments").map(Value::take).unwrap_or_default();
        let name = text_at(&params, "/name");
        let tool = match tools::named(name) {
            Some(tool) if toolset.holds(tool) => tool,
            Some(tool) => {
                crate::activity::turned_away(&origin.engine, &origin.caller, tool.name, Outcome::Refused);
                let hint = if origin.caller.grant.toolset.is_some() { "" } else { " Run it through batch." };
                return Err((INVALID_PARAMS, format!("{name} is not in the {} toolset.{hint}", toolset.name())));
            }
            None => return Err((INVALID_PARAMS, format!("Unknown tool: {}", clip(name, 80)))),
        };
        let key = (origin.caller.key.clone(), id.to_string());
        let (work, handle) = abortable(pipeline::call(&origin, tool, arguments));
        self.running.borrow_mut().insert(key.clone(), handle);
        let output = work.await;
        self.running.borrow_mut().remove(&key);
        self.save().await;
        Ok(output.unwrap_or_else(|_| pipeline::cancelled()).into_result())
    }
}
