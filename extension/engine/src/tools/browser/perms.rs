//! A site's permissions, as content settings of this extension.

use super::guard::site;
use crate::browser::Area;
use crate::state::records::Records;
use crate::tools::prelude::*;
use std::collections::BTreeMap;

const KEY: &str = "permissions";

/// Each content setting, and its names in the web's and the DevTools protocol's words. The first is the one to suggest.
const SETTINGS: &[(&str, &[&str])] = &[
    ("location", &["geolocation", "location"]),
    ("camera", &["camera", "videoCapture"]),
    ("microphone", &["microphone", "audioCapture"]),
    ("notifications", &["notifications"]),
    ("clipboard", &["clipboard-read", "clipboard", "clipboard-write", "clipboardReadWrite", "clipboardSanitizedWrite"]),
    ("popups", &["popups"]),
    ("automaticDownloads", &["automatic-downloads"]),
];

/// By content setting and pattern. The browser can only drop all rules of a setting, so the others are set again from this.
type Rules = BTreeMap<String, BTreeMap<String, String>>;

choice!(
    enum PermsAction {
        Grant = "grant",
        Deny = "deny",
        Reset = "reset",
    }
);
args!(
    struct PermsArgs {
        action: PermsAction,
        permissions: Vec<String>,
        origin: Option<String>,
    }
);

pub const PERMS: Tool = tool! {
    name: "perms",
    about: "Grant, deny or reset an origin's permissions: geolocation, camera, microphone, notifications, clipboard-read, popups, \
            automatic-downloads.",
    details: "The origin is the tab's by default. A choice overrides the person's own and lasts, across restarts, until `reset`. Extensions \
              cannot set other permissions, such as midi, sensors or screen capture.",
    effect: Acts, on: Tab, needs: ["contentSettings"], run: perms(PermsArgs),
};

fn setting_for(call: &Call, name: &str) -> Result<&'static str> {
    let squash = |name: &str| name.trim().replace(['-', '_'], "").to_lowercase();
    let offered = || SETTINGS.iter().filter(|(setting, _)| call.browser.offers(&format!("contentSettings.{setting}")));
    match offered().find(|(_, names)| names.iter().any(|known| squash(known) == squash(name))) {
        Some((setting, _)) => Ok(setting),
        None => {
            let known: Vec<_> = offered().filter_map(|(_, names)| names.first().copied()).collect();
            refuse!(
                "An extension cannot set {}, so nothing was changed. It can set: {}.",
                quote(name, 60),
                known.join(", ")
            )
        }
    }
}

async fn perms(call: &Call, args: PermsArgs) -> Result<Output> {
    let settings = args.permissions.iter().map(|name| setting_for(call, name)).collect::<Result<Vec<_>>>()?;
    if settings.is_empty() {
        refuse!("`permissions` is empty.");
    }
    let url = site(call, args.origin).await?;
    let origin = url.origin().ascii_serialization();
    // A pattern without a port would cover every port.
    let (host, port) = (url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default());
    let pattern = format!("{}://{host}:{port}/*", url.scheme());
    let (field, choice) = match args.action {
        PermsAction::Grant => ("granted", Some("allow")),
        PermsAction::Deny => ("denied", Some("block")),
        PermsAction::Reset => ("reset", None),
    };
    for setting in settings {
        let api = async |verb, details| {
            call.browser.call(&format!("contentSettings.{setting}.{verb}"), json!([details])).await
        };
        let apply = async |all: &mut Rules| {
            let mut rules = all.remove(setting).unwrap_or_default();
            if let Some(choice) = choice {
                api("set", json!({"primaryPattern": pattern, "setting": choice})).await?;
                rules.insert(pattern.clone(), choice.to_owned());
            } else {
                rules.remove(&pattern);
                api("clear", json!({})).await?;
                for (pattern, choice) in &rules {
                    api("set", json!({"primaryPattern": pattern, "setting": choice})).await?;
                }
            }
            all.extend((!rules.is_empty()).then(|| (setting.to_owned(), rules)));
            Ok(())
        };
        Records::of(&call.engine).change(Area::Local, KEY, apply).await?;
        let now = api("get", json!({"primaryUrl": origin})).await?;
        if choice.is_some_and(|choice| choice != text_at(&now, "/setting")) {
            refuse!(
                "The browser keeps {setting} at \"{}\" for {origin}. A policy or another extension decides it, or the site is not https.",
                text_at(&now, "/setting")
            );
        }
    }
    Ok(Output::json(json!({field: args.permissions, "origin": origin})))
}
