use super::{copyable, hidden, layout, problem};
use crate::driver::CATALOGUE;
use browser_mcp_access::grant::{Listed, Terms};
use maud::{Markup, Render, html};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use std::collections::BTreeMap;
use worker::js_sys::Date;

/// The fields with which an owner proves who they are.
pub struct Proof<'a> {
    pub device: &'a str,
    /// The device is not the person's to choose.
    pub is_fixed: bool,
    pub needs_gateway_token: bool,
}

impl Render for Proof<'_> {
    fn render(&self) -> Markup {
        html! {
            label {
                "Device ID"
                input name="device" value=(self.device) readonly[self.is_fixed] required autocomplete="username" autocapitalize="off";
            }
            label { "Device token" input type="password" name="token" required autocomplete="current-password"; }
            @if self.needs_gateway_token {
                label { "Gateway token" input type="password" name="gateway_token" required autocomplete="off"; }
            }
        }
    }
}

pub fn limit_fields(terms: &Terms) -> Markup {
    #[derive(Default, Deserialize)]
    struct Catalogue {
        toolsets: BTreeMap<String, IgnoredAny>,
    }
    let mut toolsets = serde_json::from_str::<Catalogue>(CATALOGUE).unwrap_or_default().toolsets;
    // The browser may know a toolset that this gateway's build does not.
    toolsets.extend(terms.toolset.clone().map(|name| (name, IgnoredAny)));
    html! {
        label {
            "Toolset"
            select name="toolset" {
                option value="" { "Any toolset" }
                @for name in toolsets.keys() {
                    option value=(name) selected[terms.toolset.as_ref() == Some(name)] { "Only " (name) }
                }
            }
        }
        p.muted { "An agent that is limited to a toolset can run no other tool, not even through batch. \
                   With core it can still click, type and run scripts." }
        label.check {
            input type="checkbox" name="read_only" checked[terms.read_only];
            "Reading only: it can see pages, but not act on them"
        }
    }
}

pub fn login(proof: &Proof, trouble: Option<&str>) -> Markup {
    let form = html! {
        p { "Log in to see and revoke the agents that can use your browser." }
        (problem(trouble))
        form method="post" action="/agents" { (proof) button.primary name="action" value="login" { "Log in" } }
    };
    layout("Owner login", form)
}

pub fn grants(id: &str, mcp_url: &str, grants: &[Listed], key: &str) -> Markup {
    let content = html! {
        @if grants.is_empty() { p.muted { "No agent has been given access." } }
        ul.rows { @for grant in grants { (row(grant, key)) } }
        (copyable("MCP URL, for an agent that signs in with OAuth", "url", mcp_url))
        h2 { "Or make an agent token" }
        form method="post" {
            (hidden("key", key))
            label { "Name" input name="name" required maxlength="80" placeholder="Cursor at work"; }
            (limit_fields(&Terms::default()))
            button.primary name="action" value="add" { "Make token" }
        }
        form.footer method="post" { (hidden("key", key)) button name="action" value="logout" { "Log out" } }
    };
    layout(&format!("Agents of {id}"), content)
}

fn row(grant: &Listed, key: &str) -> Markup {
    html! {
        li { form method="post" {
            (hidden("key", key)) (hidden("grant", &grant.id))
            div.what {
                strong { bdi { (grant.name) } }
                p.muted {
                    @if let Some(host) = &grant.redirect_host { "OAuth, through " (host) } @else { "Agent token" }
                    " · " @if let Some(toolset) = &grant.toolset { "only " (toolset) } @else { "any toolset" }
                    @if grant.read_only { " · reading only" }
                }
                p.muted {
                    "Added " (time(grant.created_at)) " · "
                    @if let Some(at) = grant.last_used_at { "last used " (time(at)) } @else { "never used" }
                }
            }
            button.danger name="action" value="revoke" { "Revoke" }
        } }
    }
}

pub fn new_token(id: &str, mcp_url: &str, grant: &Listed, token: &str) -> Markup {
    let server = json!({"type": "http", "url": mcp_url, "headers": {"Authorization": format!("Bearer {token}")}});
    let content = html! {
        p { "It is shown only now." }
        (copyable("Agent token", "token", token))
        (copyable("Client configuration", "configuration", &format!("{:#}", json!({"mcpServers": {"browser": server}}))))
        p { a href={ "/agents/" (id) } { "Back to agents" } }
    };
    layout(&format!("Token for {}", grant.name), content)
}

fn time(ms: u64) -> String {
    let iso = String::from(Date::new(&(ms as f64).into()).to_iso_string());
    format!("{} UTC", iso.get(..16).unwrap_or_default().replace('T', " "))
}
