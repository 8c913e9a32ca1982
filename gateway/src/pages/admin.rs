use super::{copyable, hidden, layout, problem};
use crate::registry::{Issued, Listed, Page};
use browser_mcp_access::callers::Caller;
use maud::{Markup, html};
use qrcodegen::{QrCode, QrCodeEcc};

pub fn login(trouble: Option<&str>) -> Markup {
    let form = html! {
        (problem(trouble))
        form method="post" action="/admin" {
            label { "Admin token" input type="password" name="token" required autofocus autocomplete="current-password"; }
            button.primary name="action" value="login" { "Log in" }
        }
    };
    layout("Admin login", form)
}

pub fn devices(page: &Page<Listed>, key: &str, trouble: Option<&str>) -> Markup {
    let content = html! {
        (problem(trouble))
        @if page.devices.is_empty() { p.muted { "No devices yet." } }
        ul.rows { @for device in &page.devices { (row(device, key)) } }
        @if let Some(next) = &page.next { p { a href={ "/admin?after=" (next) } { "More devices" } } }
        h2 { "Add a device" }
        form method="post" action="/admin" {
            (hidden("key", key))
            label { "Device ID" input name="device" required maxlength="128" placeholder="my-laptop" autocapitalize="off"; }
            button.primary name="action" value="add" { "Add" }
        }
        form.footer method="post" action="/admin" {
            (hidden("key", key))
            a href="/admin" { "Refresh" }
            button name="action" value="logout" { "Log out" }
        }
    };
    layout("Devices", content)
}

fn row(device: &Listed, key: &str) -> Markup {
    let state = match (device.disabled, device.online) {
        (true, _) => "disabled",
        (_, true) => "online",
        _ => "offline",
    };
    let (toggle, label) = if device.disabled { ("enable", "Enable") } else { ("disable", "Disable") };
    html! {
        li { form method="post" action="/admin" {
            (hidden("key", key)) (hidden("device", &device.device_id))
            div.what {
                strong { (device.device_id) } " " span class={ "state " (state) } { (state) }
                p.muted { a href={ "/agents/" (device.device_id) } { "Agents: " (device.grants) } }
            }
            button name="action" value="clients" { "Clients" }
            button name="action" value=(toggle) { (label) }
            details {
                summary { "Rotate or remove" }
                p.muted { "Either disconnects the browser and revokes all of its agents." }
                button.danger name="action" value="rotate" { "Rotate token" } " "
                button.danger name="action" value="remove" { "Remove device" }
            }
        } }
    }
}

pub fn pairing(issued: &Issued) -> Markup {
    let content = html! {
        p { "Paste the pairing string under Gateway in the extension's popup. It is shown only now, and whoever holds \
             it controls that browser." }
        (copyable("Pairing string", "pairing", &issued.pairing))
        (qr_code(&issued.pairing))
        (copyable("Device token, for approving agents", "token", &issued.token))
        (copyable("MCP URL", "url", &issued.mcp_url))
        p { a href="/admin" { "Back to devices" } }
    };
    layout(&format!("Pair {}", issued.device_id), content)
}

pub fn callers(id: &str, callers: &[Caller]) -> Markup {
    let content = html! {
        @if callers.is_empty() { p.muted { "No client has called this device." } }
        ul.rows { @for caller in callers { li {
            strong { @if caller.name.is_empty() { "Unnamed client" } @else { (caller.name) } }
            p.muted { (caller.ip) " · requests: " (caller.count) " · grant " (caller.grant) }
        } } }
        p { a href="/admin" { "Back to devices" } }
    };
    layout(&format!("Clients of {id}"), content)
}

fn qr_code(text: &str) -> Markup {
    const QUIET_ZONE: i32 = 4;
    let Ok(code) = QrCode::encode_text(text, QrCodeEcc::Medium) else { return html! {} };
    let cells = (0..code.size()).flat_map(|y| (0..code.size()).map(move |x| (x, y)));
    let dark = cells.filter(|&(x, y)| code.get_module(x, y));
    let path: String = dark.map(|(x, y)| format!("M{} {}h1v1h-1z", x + QUIET_ZONE, y + QUIET_ZONE)).collect();
    let side = code.size() + 2 * QUIET_ZONE;
    html! {
        svg.qr viewBox={ "0 0 " (side) " " (side) } shape-rendering="crispEdges" role="img"
            aria-label="The pairing string as a QR code" { path d=(path) {} }
    }
}
