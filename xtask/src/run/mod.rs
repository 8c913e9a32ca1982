//! `scripts/run`: the gateway, the local server and a browser linked to both.

mod agent;
mod options;
mod service;
mod tokens;

use std::{
    fs::DirBuilder,
    net::{Ipv4Addr, TcpListener},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    process::Command,
    thread,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use self::{
    options::Options,
    service::{Service, wait_for},
    tokens::Tokens,
};
use crate::{
    build::{self, Profile},
    files, process, progress, setting, setup,
};

const DEVICE_ID: &str = "local";

pub fn main(args: &[String], caller_dir: &Path) -> Result<()> {
    if args.iter().any(|arg| arg == "--help" || arg == "-h") {
        println!("{}", options::USAGE);
        return Ok(());
    }
    let result = serve(&Options::parse(args, caller_dir)?);
    // A signal is the ordinary way to stop, whatever it cut short.
    if process::interrupted() { Ok(()) } else { result }
}

fn serve(options: &Options) -> Result<()> {
    // What can be refused is refused before a build that may take minutes.
    let profile = Profile::from_env()?;
    ensure_free("--port", options.port)?;
    ensure_free("--gateway-port", options.gateway_port)?;
    let state_dir = &options.state_dir;
    let created = DirBuilder::new().recursive(true).mode(0o700).create(state_dir);
    created.with_context(|| format!("cannot create the state folder {}", state_dir.display()))?;
    let _lock = files::try_lock(&state_dir.join("run.lock"))?.with_context(|| {
        format!("another scripts/run is using {}; stop it or pass another --state-dir", state_dir.display())
    })?;
    let mut tokens = Tokens::load_or_create(state_dir)?;
    prepare(options, profile)?;

    progress("Starting the gateway");
    let mut gateway = Service::start("the gateway", Command::new("node").arg("scripts/gateway.mjs"))?;
    let vars = json!({ "DEVICE_TOKENS": json!({ DEVICE_ID: tokens.device }).to_string(), "ADMIN_TOKEN": tokens.admin });
    let data_dir = state_dir.join("gateway");
    gateway.send(&json!({ "port": options.gateway_port, "dataDir": data_dir.to_string_lossy(), "vars": vars }))?;
    let gateway_origin = gateway.announced("url")?;
    agent::ensure_device_works(&gateway_origin, &tokens)?;

    progress("Starting the local server and the browser");
    let mut server =
        Service::start("the local server", &mut server_command(options, profile, &gateway_origin, &tokens))?;
    let local = server.announced("local")?;

    let mut wait_for_link = |name: &str, linked: &dyn Fn() -> Option<bool>| {
        wait_for(&format!("the extension to connect to {name}"), || {
            gateway.ensure_running()?;
            server.ensure_running()?;
            Ok((linked() == Some(true)).then_some(()))
        })
    };
    let health = format!("{}/health", local.trim_end_matches("/mcp"));
    wait_for_link("the local server", &|| fetch(minreq::get(&health))?.get("extensionConnected")?.as_bool())?;
    let devices = minreq::get(format!("{gateway_origin}/devices"))
        .with_header("Authorization", format!("Bearer {}", tokens.admin));
    wait_for_link("the gateway", &|| {
        Some(fetch(devices.clone())?.get("devices")?.as_array()?.contains(&DEVICE_ID.into()))
    })?;
    announce(options, &local, &gateway_origin, &mut tokens)?;

    // The server ends by itself when the person closes the browser.
    while !process::interrupted() && !server.ended_cleanly() {
        gateway.ensure_running()?;
        server.ensure_running().or_else(|error| if server.ended_cleanly() { Ok(()) } else { Err(error) })?;
        thread::sleep(Duration::from_millis(100));
    }
    Ok(())
}

fn ensure_free(flag: &str, port: u16) -> Result<()> {
    let bound = TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    bound
        .map(drop)
        .with_context(|| format!("cannot listen on port {port} (choose another with {flag}; 0 takes a free one)"))
}

fn extension_dir(options: &Options) -> PathBuf {
    Path::new("dist/extension").join(options.build)
}

fn prepare(options: &Options, profile: Profile) -> Result<()> {
    if build::skipped() {
        for built in [profile.server(), extension_dir(options), "gateway/build".into()] {
            ensure!(
                built.exists(),
                "{} is missing and BROWSER_MCP_NO_BUILD is set; run scripts/build",
                built.display()
            );
        }
        return Ok(());
    }
    let browser = [if options.browser == "firefox" { setup::FIREFOX } else { setup::CHROMIUM }];
    setup::ensure(if setting("BROWSER_MCP_BROWSER_PATH").is_some() { &[] } else { &browser })?;
    build::all(profile)
}

fn server_command(options: &Options, profile: Profile, gateway_origin: &str, tokens: &Tokens) -> Command {
    let mut command = Command::new(profile.server());
    command.args(["--json", "--launch", "--browser", &options.browser, "--port", &options.port.to_string()]);
    command.args(options.headless.then_some("--headless"));
    if let Some(policy) = &options.policy {
        command.arg("--policy").arg(policy);
    }
    command.arg("--state-dir").arg(&options.state_dir).arg("--extension-dir").arg(extension_dir(options));
    command.envs([
        ("BROWSER_MCP_GATEWAY_URL", gateway_origin),
        ("BROWSER_MCP_DEVICE_ID", DEVICE_ID),
        ("BROWSER_MCP_DEVICE_TOKEN", &tokens.device),
    ]);
    command
}

fn fetch(request: minreq::Request) -> Option<Value> {
    serde_json::from_slice(request.with_timeout(5).send().ok()?.as_bytes()).ok()
}

fn announce(options: &Options, local: &str, origin: &str, tokens: &mut Tokens) -> Result<()> {
    let gateway = format!("{origin}/mcp/{DEVICE_ID}");
    if options.json {
        println!(
            "{}",
            json!({ "local": local, "gateway": gateway, "token": tokens.device, "admin_token": tokens.admin })
        );
        return Ok(());
    }
    let configuration = |server: Value| json!({ "mcpServers": { "browser": server } });
    let direct = configuration(json!({ "type": "http", "url": local }));
    let headers = json!({ "Authorization": format!("Bearer {}", agent::token(origin, tokens)?) });
    let relayed = configuration(json!({ "type": "http", "url": gateway, "headers": headers }));
    println!(
        "\nThe browser is ready.\n\n  Local server  {local}\n  Gateway       {gateway}\n  \
         Its pages     {origin}/agents/{DEVICE_ID} and /admin; log in with gateway-tokens.json in the state folder\n  \
         State         {}\n\n\
         Paste this into your MCP client's configuration:\n\n{direct:#}\n\n\
         Or, to go through the gateway:\n\n{relayed:#}\n\nCtrl-C stops everything.",
        options.state_dir.display()
    );
    Ok(())
}
