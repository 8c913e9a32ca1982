use super::owner::{Proof, limit_fields};
use super::{layout, problem};
use browser_mcp_access::grant::Terms;
use browser_mcp_access::oauth::{Client, Redirect};
use maud::{Markup, html};

pub struct Consent<'a> {
    pub client: &'a Client,
    pub redirect: &'a Redirect,
    pub proof: Proof<'a>,
    pub terms: &'a Terms,
}

impl Consent<'_> {
    pub fn page(&self, trouble: Option<&str>) -> Markup {
        let content = html! {
            dl {
                dt { "Client" }
                dd {
                    strong #client { bdi { (self.client.name) } }
                    p.muted {
                        @if let Some(host) = &self.client.publisher { "As described by " strong { (host) } "." }
                        @else { "It chose this name itself." }
                    }
                }
                dt { "Access goes to" }
                dd {
                    strong #redirect { (self.redirect.host()) }
                    @if self.redirect.is_local() { p.muted { "That is a program on this computer." } }
                }
            }
            p { "It will work in your browser as you, on every site where you are logged in. Allow it only if you have \
                 just asked it to connect." }
            (problem(trouble))
            form method="post" {
                (limit_fields(self.terms))
                (self.proof)
                button.primary name="action" value="allow" { "Allow" } " "
                button name="action" value="deny" formnovalidate { "Deny" }
            }
            p.muted { "The client never sees your token. You can revoke its access on the "
                a href="/agents" { "agents page" } "." }
        };
        layout("Let this agent use your browser?", content)
    }
}

pub fn bad_request(why: &str, host: &str, back: &str) -> Markup {
    layout(
        "The client's request cannot be used",
        html! { (problem(Some(why))) p { a href=(back) { "Return to " (host) } } },
    )
}
