//! The phone's pages. They hold nothing of a handoff but its ID: the rest reaches their scripts encrypted.

use crate::incoming::Outcome;
use crate::pages::{self, layout};
use maud::{DOCTYPE, Markup, html};

const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src data:; \
                      base-uri 'none'; frame-ancestors 'none'; form-action 'none'";

/// Each with its label and its name for a screen reader.
const KEYS: [(&str, &str, &str); 8] = [
    ("Tab", "Tab", "Tab"),
    ("Backspace", "⌫", "Backspace"),
    ("Escape", "Esc", "Escape"),
    ("ArrowLeft", "←", "Left"),
    ("ArrowUp", "↑", "Up"),
    ("ArrowDown", "↓", "Down"),
    ("ArrowRight", "→", "Right"),
    ("Enter", "Enter", "Enter"),
];

pub fn pairing() -> Outcome {
    let content = html! {
        p #status role="status" {}
        div #offer hidden {
            p.muted { "Go on only if you have just scanned this code in your own browser's extension." }
            button #pair .primary { "Pair this phone" }
        }
        script type="module" src="/phone/pair.js" {}
    };
    show(layout("Pair a phone", content))
}

pub fn view(device: &str, handoff: &str) -> Outcome {
    show(html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1, interactive-widget=resizes-content";
                title { "Your turn · Browser MCP" }
                link rel="stylesheet" href="/style.css";
                link rel="stylesheet" href="/phone/view.css";
            }
            body data-device=(device) data-handoff=(handoff) {
                main #notice { p.brand { "Browser MCP gateway" } h1 { "Connecting…" } p role="status" {} }
                (controls())
                script type="module" src="/phone/view.js" {}
            }
        }
    })
}

fn controls() -> Markup {
    html! {
        main #view hidden {
            header {
                div.what { h1 { "Your turn" } p.muted #left {} }
                button #cancel { "Cancel" }
                button #done .primary { "Done" }
            }
            blockquote tabindex="0" { strong { bdi #who {} " asks: " } bdi #reason {} }
            div.bar { span #site {} button #zoom aria-pressed="false" { "Zoom" } }
            div #stage { img #picture alt="The tab. Tap to click, and swipe to scroll." draggable="false" hidden; }
            form #dialog hidden {
                p dir="auto" {}
                input aria-label="Your answer" autocomplete="off";
                button value="dismiss" type="button" { "Dismiss" } " " button.primary { "OK" }
            }
            p #problem .problem role="alert" hidden {}
            form #typing {
                input aria-label="Text to type" placeholder="Type for the page" maxlength="2000"
                    autocomplete="off" autocapitalize="none" autocorrect="off" spellcheck="false" enterkeyhint="send";
                button #mask type="button" aria-pressed="false" { "Hide" }
                button.primary { "Send" }
            }
            div #keys role="group" aria-label="Keys" {
                @for (key, label, name) in KEYS { button value=(key) aria-label=(name) { (label) } }
            }
        }
    }
}

fn show(page: Markup) -> Outcome {
    let response = pages::show(200, page)?;
    response.headers().set("content-security-policy", POLICY)?;
    Ok(response)
}
