//! The tools in prose, for `help` and the generated pages of the manual.

use super::args::Field;
use super::toolset::Toolset;
use super::{Effect, Tool};
use crate::browser::text_at;
use crate::tools;
use serde_json::Value;

fn kind(schema: &Value) -> String {
    match (schema.get("enum").and_then(Value::as_array), schema.get("items")) {
        (Some(words), _) => words.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" | "),
        (None, Some(items)) => format!("array of {}", kind(items)),
        (None, None) => text_at(schema, "/type").to_owned(),
    }
}

fn argument(field: &Field) -> String {
    let need = match &field.default {
        Some(default) => format!("; default `{default}`"),
        None if field.required => "; required".to_owned(),
        None => String::new(),
    };
    let about = if field.about.is_empty() { String::new() } else { format!(": {}", field.about) };
    format!("- `{}` ({}{need}){about}\n", field.name, kind(&field.schema))
}

pub fn describe(tool: &Tool) -> String {
    let arguments: String = tool.fields().iter().map(argument).collect();
    let parts = [tool.about, tool.details, arguments.trim_end()];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

/// The body of `docs/tools.md`.
pub fn manual() -> String {
    let mut page = String::new();
    for family in tools::FAMILIES {
        page += &format!("\n## {}\n", family.title);
        for tool in family.tools {
            let effect = match tool.effect {
                Effect::Reads => "Only reads",
                Effect::Adjusts => "Adjusts the browser",
                Effect::Acts => "Acts",
            };
            let core = if Toolset::Core.holds(tool) { " In `core`." } else { "" };
            let needs: String = tool.needs.iter().map(|api| format!(" Needs `{api}`.")).collect();
            page += &format!("\n### {}\n\n*{effect}.{core}{needs}*\n\n{}\n", tool.name, describe(tool));
        }
    }
    page
}

/// A table of which tools each build offers, given the permissions in its manifest.
pub fn support_table(builds: &[(&str, Vec<String>)]) -> String {
    let mut rows: Vec<(&[&str], Vec<String>)> = Vec::new();
    for tool in tools::all() {
        let name = format!("`{}`", tool.name);
        match rows.iter_mut().find(|(needs, _)| *needs == tool.needs) {
            Some((_, names)) => names.push(name),
            None => rows.push((tool.needs, vec![name])),
        }
    }
    let titles: String = builds.iter().map(|(title, _)| format!(" {title} |")).collect();
    let mut table = format!("| Tools | API needed |{titles}\n|---|---|{}\n", "---|".repeat(builds.len()));
    for (needs, names) in rows {
        // `windows` is the one API in use that no permission stands for.
        let granted =
            |permissions: &[String], api: &str| api == "windows" || permissions.iter().any(|given| given == api);
        let cells = builds.iter().map(|(_, permissions)| {
            if needs.iter().all(|api| granted(permissions, api.split('.').next().unwrap_or(api))) {
                " yes |"
            } else {
                " no |"
            }
        });
        table += &format!("| {} | {} |{}\n", names.join(", "), needs.join(", "), cells.collect::<String>());
    }
    table
}
