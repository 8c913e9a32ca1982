//! `rmcp-client URL initialize|discover TOOL ARGUMENTS` lists the tools, calls one, and prints both results as JSON.

use rmcp::model::{CallToolRequestParams, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt};
use rmcp::transport::StreamableHttpClientTransport;
use serde_json::json;
use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(run())
}

async fn run() -> Result<(), Box<dyn Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [url, opening, tool, arguments] = args.as_slice() else {
        return Err("usage: rmcp-client URL initialize|discover TOOL ARGUMENTS".into());
    };
    let lifecycle = match opening.as_str() {
        "discover" => ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] },
        _ => ClientLifecycleMode::Initialize,
    };
    let client = ().serve_with_lifecycle(StreamableHttpClientTransport::from_uri(url.as_str()), lifecycle).await?;
    let tools = client.list_all_tools().await?;
    let call = CallToolRequestParams::new(tool.clone()).with_arguments(serde_json::from_str(arguments)?);
    println!("{}", json!({"tools": tools, "result": client.call_tool(call).await?}));
    client.cancel().await?;
    Ok(())
}
