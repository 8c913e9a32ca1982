//! Tools about browser-mcp itself.

use super::prelude::*;
use crate::tool::reference;

args!(
    pub struct NoArgs {}
);

pub const STATUS: Tool = tool! {
    name: "status",
    about: "Check that the browser is connected.",
    details: "Also gives the driver in use and your current tab.",
    effect: Reads, on: Browser, needs: [], run: status(NoArgs),
};

async fn status(call: &Call, _: NoArgs) -> Result<Output> {
    let message = call
        .engine
        .check_not_stopped()
        .err()
        .map_or_else(|| "The browser is connected.".to_owned(), |stopped| stopped.message);
    Ok(Output::json(json!({
        "connected": true,
        "extensions": 1,
        "message": message,
        "driver": call.engine.overview().get("driver"),
        "tab_id": call.with_own_tabs(|own| own.current()),
    })))
}

args!(
    struct HelpArgs {
        tool: Option<String>,
    }
);

pub const HELP: Tool = tool! {
    name: "help",
    about: "List every tool, or give one tool's full manual with its defaults and limits.",
    details: "",
    effect: Reads, on: Browser, needs: [], run: help(HelpArgs),
};

async fn help(call: &Call, args: HelpArgs) -> Result<Output> {
    if let Some(name) = args.tool.as_deref().map(str::trim).filter(|name| !name.is_empty()) {
        let Some(tool) = super::named(name) else {
            refuse!("There is no tool {}. Call help without `tool` for the list.", quote(name, 60))
        };
        let lack =
            tool.missing_api(&call.browser).map(|api| format!("\n\nThis browser lacks the `{api}` API that it needs."));
        return Ok(Output::text(format!("{name}: {}{}", reference::describe(tool), lack.unwrap_or_default())));
    }
    let granted = crate::tool::toolset::Toolset::named(call.caller.grant.toolset.as_deref());
    let offered = super::all()
        .filter(|tool| tool.missing_api(&call.browser).is_none() && granted.is_some_and(|toolset| toolset.holds(tool)));
    let list: String =
        offered.map(|tool| format!("{}: {}\n", tool.name, tool.about.split(". ").next().unwrap_or_default())).collect();
    Ok(Output::text(
        list + "\nhelp tool=NAME gives the arguments. batch runs any of these, listed in your toolset or not.",
    ))
}

choice!(
    enum ExtensionAction {
        State = "state",
        Reload = "reload",
        Reconnect = "reconnect",
    }
);
args!(
    struct ExtensionArgs { action: ExtensionAction = ExtensionAction::State }
);

pub const EXTENSION: Tool = tool! {
    name: "extension",
    about: "Show the extension's state and what this browser offers, or reload or reconnect it.",
    details: "Reloading ends every agent's captures and emulation, and forgets refs.",
    effect: Acts, on: Browser, needs: [], run: extension(ExtensionArgs),
};

async fn extension(call: &Call, args: ExtensionArgs) -> Result<Output> {
    /// Lets the reply leave first.
    const RELOAD_DELAY_MS: u64 = 300;
    let browser = call.browser.clone();
    Ok(Output::json(match args.action {
        ExtensionAction::State => extension_state(call).await?,
        ExtensionAction::Reconnect => {
            browser.host.reconnect();
            json!({"reconnecting": true})
        }
        ExtensionAction::Reload => {
            crate::vault::check_reload(call).await?;
            // A reload forgets the locks.
            crate::handoff::check_none_open(&call.engine, "Reloading the extension")?;
            let engine = call.engine.clone();
            call.browser.spawn(async move {
                browser.sleep(RELOAD_DELAY_MS).await;
                if !crate::handoff::any_open(&engine) {
                    browser.call("runtime.reload", json!([])).await.ok();
                }
            });
            json!({"reloading": true})
        }
    }))
}

async fn extension_state(call: &Call) -> Result<Value> {
    let manifest = call.browser.call("runtime.getManifest", json!([])).await?;
    let offscreen = call.browser.call("offscreen.hasDocument", json!([])).await.unwrap_or(Value::Bool(false));
    let links = call.engine.links.borrow().clone();
    let is_attached = |id: &_| call.engine.known_tab(*id).is_some_and(|tab| tab.attached.get());
    let visible = call.visible_tabs(json!({})).await?;
    let attached: Vec<_> = visible.iter().map(|tab| tab.id).filter(is_attached).collect();
    let vault =
        crate::vault::Vault::of(&call.engine).status().await.unwrap_or_else(|error| json!({"error": error.message}));
    let offers = |api| call.browser.offers(api);
    Ok(json!({
        "version": manifest.get("version"),
        "version_name": manifest.get("version_name").or(manifest.get("version")),
        "mode": if call.caller.via_gateway { "gateway" } else { "local" },
        "device_id": links.device_id,
        "has_token": links.has_token,
        "offscreen_ready": offscreen,
        "debugger_attached_tabs": attached,
        "network_capture_tabs": attached,
        "ws_capture_tabs": attached,
        "vault": vault,
        "bridge": "service-worker",
        "capabilities": {"offscreen": offers("offscreen"), "debugger": offers("debugger"), "tab_capture": offers("tabCapture")},
        "links": {"gateway": links.gateway_connected, "local": links.local_connected},
        "missing": call.engine.overview().get("missing"),
    }))
}
