//! The owner's list of files, and the page behind a shared link. Both act through the API, by `page.js`.

use super::ledger::{Command, Listing, Record, Status};
use super::{Files, file_id, iso_time};
use crate::incoming::{Failure, Outcome};
use crate::pages::{self, layout};
use crate::runtime::respond;
use browser_mcp_protocol::http;
use maud::{Markup, html};
use worker::Method;

const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; base-uri 'none'; \
                      frame-ancestors 'none'; form-action 'none'";

impl Files<'_, '_> {
    pub async fn page(&self, path: &[&str]) -> Outcome {
        self.incoming.require_method(Method::Get)?;
        match path {
            [] => self.owner_page().await,
            ["page.js"] => {
                let script = http::Response { body: include_str!("page.js").into(), ..http::Response::empty(200) };
                Ok(respond(script.with_header("content-type", "text/javascript; charset=utf-8"))?)
            }
            [id] => self.shared_page(file_id(id)?).await,
            _ => Err(Failure::not_found()),
        }
    }

    async fn owner_page(&self) -> Outcome {
        let shelf = self.own_shelf().await?;
        let Listing { files, bytes } = shelf.ask(Command::List).await?;
        let limits = &self.limits;
        let days = limits.max_expiry_ms as f64 / 86_400_000.0;
        let content = html! {
            p.muted {
                (files.len()) " of " (limits.max_files) " files · " (size(bytes)) " of " (size(limits.max_total_bytes))
            }
            ul.rows { @for file in &files { (row(file)) } }
            h2 { "Add a file of up to " (size(limits.max_upload_bytes)) }
            form {
                label { "File" input type="file" name="file" required; }
                label { "Days to keep it" input type="number" name="days" step="any" min="0" max=(days) placeholder=(days); }
                label { "Key" input name="key" autocomplete="off" placeholder="Without one, anyone with the link can download"; }
                button.primary value="upload" { "Upload" }
            }
        };
        show(&format!("Files of {}", shelf.device), content)
    }

    async fn shared_page(&self, id: &str) -> Outcome {
        let (file, device) = self.locate(id).await?;
        let link = format!("/api/files/{id}");
        match self.require_reader(&file, &device).await {
            Ok(()) => show(&file.name, html! { (facts(&file)) p { a href=(link) { "Download" } } }),
            Err(Failure::Refused(_)) => show(
                "This file needs a key",
                html! {
                    form #unlock data-id=(id) {
                        label { "Key" input type="password" name="key" required autocomplete="off"; }
                        button.primary value="unlock" { "Download" }
                    }
                    p.muted { "Its owner can " a href=(link) { "download it with the device ID and token" } "." }
                },
            ),
            Err(broken) => Err(broken),
        }
    }
}

fn row(file: &Record) -> Markup {
    html! {
        li { form data-id=(file.id) {
            div.what { a href={ "/files/" (file.id) } { bdi { (file.name) } } (facts(file)) }
            // First, so that Enter in the key's field does not press Delete.
            details {
                summary { "Change the key" }
                label { "New key, to share with the link" input name="key" autocomplete="off"; }
                button value="protect" { "Set key" } " "
                @if file.key.is_some() { button value="open" { "Remove key" } }
            }
            button.danger value="delete" { "Delete" }
        } }
    }
}

fn facts(file: &Record) -> Markup {
    let until = iso_time(file.deadline()).get(..16).unwrap_or_default().replace('T', " ");
    html! {
        p.muted {
            @if file.status == Status::Ready { (size(file.size)) } @else { "Unfinished" }
            " · kept until " (until) " UTC · "
            @if file.key.is_some() { "needs its key" } @else { "open to anyone with the link" }
        }
    }
}

fn size(bytes: u64) -> String {
    match bytes {
        0..1024 => format!("{bytes} B"),
        1024..1_048_576 => format!("{:.1} KiB", bytes as f64 / 1024.0),
        _ => format!("{:.1} MiB", bytes as f64 / 1_048_576.0),
    }
}

fn show(title: &str, content: Markup) -> Outcome {
    let content = html! { (content) p #status role="status" {} script type="module" src="/files/page.js" {} };
    let response = pages::show(200, layout(title, content))?;
    response.headers().set("content-security-policy", POLICY)?;
    Ok(response)
}
