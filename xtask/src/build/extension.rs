//! The three builds of the extension, which differ only in their manifests.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use serde_json::{Map, Value};

use super::{ESBUILD, Profile, output};
use crate::{files, process};

const BUILDS: [&str; 3] = ["chromium", "firefox", "webkit"];
const BINDINGS: &str = "target/extension-wasm";
const UI: &str = "extension/ui";

pub fn build(profile: Profile) -> Result<()> {
    let _lock = files::lock("target/locks/extension")?;
    let module = profile.compile_wasm("browser-mcp-background", &[])?;
    // Kept apart, so that a change to a script does not run wasm-bindgen and wasm-opt again.
    output::refresh(Path::new(BINDINGS), profile, &[&module], |out| bind(&module, profile, out))?;

    let scripts = files::ending_with("extension/background", ".ts")?;
    let folders = [BINDINGS, UI, "extension/page", "extension/manifest", "extension/icons"].map(Path::new);
    let inputs: Vec<_> = scripts.iter().map(PathBuf::as_path).chain(folders).collect();
    output::refresh(Path::new("dist/extension"), profile, &inputs, |staging| {
        let common = staging.join("common");
        assemble(&common, profile)?;
        let common_files = files::walk(&common)?;
        for name in BUILDS {
            files::copy(&common_files, &common, &staging.join(name))?;
            fs::write(staging.join(name).join("manifest.json"), format!("{:#}\n", manifest(name)?))?;
        }
        files::remove_dir(&common)
    })
}

fn bind(module: &Path, profile: Profile, out: &Path) -> Result<()> {
    let mut bindgen = Command::new("wasm-bindgen");
    bindgen.args(["--target", "web", "--no-typescript", "--out-name", "background", "--out-dir"]).arg(out).arg(module);
    process::run(&mut bindgen)?;
    let Some(wasm_opt) = profile.wasm_opt() else { return Ok(()) };
    let bound = out.join("background_bg.wasm");
    // The compiler has already optimised for size; higher levels take far longer and gain little.
    process::run(Command::new(wasm_opt).arg("-O1").arg(&bound).arg("-o").arg(&bound))
}

fn assemble(out: &Path, profile: Profile) -> Result<()> {
    files::copy(&files::walk(BINDINGS)?, BINDINGS, &out.join("wasm"))?;
    files::copy(&files::ending_with("extension/icons", ".png")?, "extension", out)?;
    let pages = files::ending_with(UI, ".html")?;
    files::copy(&pages, UI, out)?;
    files::copy(&files::ending_with(UI, ".css")?, UI, out)?;

    let bundle = |format: &str| {
        let mut command = Command::new(ESBUILD);
        command.args(["--bundle", "--target=es2022", "--log-level=warning", &format!("--format={format}")]);
        command.arg(format!("--outdir={}", out.display()));
        // Names stay, so that a stack trace from a user's browser can be read.
        if profile == Profile::Release {
            command.args(["--minify-syntax", "--minify-whitespace"]);
        }
        command
    };
    process::run(bundle("esm").args(["background=extension/background/loader.ts", "--external:./wasm/background.js"]))?;
    let page_scripts = pages.iter().map(|page| page.with_extension("ts")).filter(|script| script.is_file());
    process::run(
        bundle("iife")
            .args(["page=extension/page/src/main.ts", "probe=extension/page/src/probe.ts", "--entry-names=[name]"])
            .args(page_scripts),
    )
}

/// The build's own keys replace those of the base.
fn manifest(build: &str) -> Result<Value> {
    let read = |name: &str| -> Result<Map<String, Value>> {
        let path = format!("extension/manifest/{name}.json");
        let text = fs::read_to_string(&path).with_context(|| format!("cannot read {path}"))?;
        serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .with_context(|| format!("{path} is not a JSON object"))
    };
    let mut manifest = read("base")?;
    manifest.extend(read(build)?);
    manifest.insert("version".into(), env!("CARGO_PKG_VERSION").into());
    Ok(manifest.into())
}
