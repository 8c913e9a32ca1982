//! The agent token in the printed configuration. Unlike the device token, it can be revoked and opens only MCP.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{DEVICE_ID, tokens::Tokens};

const TIMEOUT_SECONDS: u64 = 120;

/// The admin page can disable, rotate or remove the device, and the browser would then never connect.
pub fn ensure_device_works(origin: &str, tokens: &Tokens) -> Result<()> {
    let answer = send(minreq::get(format!("{origin}/ws/{DEVICE_ID}")), &tokens.device)?;
    ensure!(
        answer.status_code != 401,
        "the device {DEVICE_ID} was disabled, rotated or removed on the gateway's admin page; to start afresh, \
         delete the folder gateway in the state folder"
    );
    Ok(())
}

/// The saved token while the gateway accepts it, or else a new one.
pub fn token(origin: &str, tokens: &mut Tokens) -> Result<String> {
    if let Some(saved) = &tokens.agent {
        let ping = json!({ "jsonrpc": "2.0", "id": 0, "method": "ping" });
        if send(post(format!("{origin}/mcp/{DEVICE_ID}"), &ping), saved)?.status_code != 401 {
            return Ok(saved.clone());
        }
    }
    let request = post(format!("{origin}/agents/{DEVICE_ID}/grants"), &json!({ "name": "Printed by scripts/run" }));
    let answer: Value = serde_json::from_slice(send(request, &tokens.device)?.as_bytes())?;
    let minted = answer.get("token").and_then(Value::as_str);
    let minted = minted.with_context(|| format!("the gateway made no agent token: {answer}"))?;
    tokens.agent = Some(minted.into());
    tokens.save()?;
    Ok(minted.into())
}

fn post(url: String, body: &Value) -> minreq::Request {
    minreq::post(url).with_header("Content-Type", "application/json").with_body(body.to_string())
}

fn send(request: minreq::Request, token: &str) -> Result<minreq::Response> {
    let request = request.with_header("Authorization", format!("Bearer {token}"));
    request.with_timeout(TIMEOUT_SECONDS).send().context("the gateway did not answer")
}
