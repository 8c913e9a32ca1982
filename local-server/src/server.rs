//! Starting and stopping the listener, with the browser that it may launch.

use crate::cli::{self, Cli};
use crate::files::FileStore;
use crate::hub::Hub;
use crate::routes::{self, App, Guard};
use crate::services::Services;
use crate::state::StateDir;
use crate::{launch, log};
use anyhow::Result;
use axum::serve::ListenerExt;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

/// How long early calls wait for a launched browser to connect.
const LAUNCH_WAIT_MS: u64 = 45_000;
/// How long replies on their way out may delay a stop.
const FLUSH_WAIT: Duration = Duration::from_secs(5);

pub struct Server {
    address: SocketAddr,
    hub: Arc<Hub>,
    stopping: CancellationToken,
    http: JoinHandle<()>,
    browser: Option<launch::Browser>,
}

impl Server {
    pub fn start(listener: TcpListener, cli: &Cli, state: &StateDir) -> Result<Self> {
        let bound = listener.local_addr()?;
        let address = reachable(bound);
        state.pairing_code()?;
        let files = Arc::new(FileStore::open(cli.files_dir.clone().unwrap_or_else(|| state.path().join("files")))?);
        let limits = cli::limits()?;
        let hub = Hub::start(limits, state.clone(), Services::new(files.clone()))?;
        hub.run(|relay, _| relay.tool_count(cli.tools.as_deref())).map_err(anyhow::Error::msg)?;
        if cli.launch.launch {
            hub.run(|relay, now| relay.expect_device(now + LAUNCH_WAIT_MS));
        }
        tokio::spawn(files.clone().sweep_hourly());

        let router = routes::router(App {
            address,
            guard: Guard::new(cli, bound),
            hub: hub.clone(),
            files,
            state: state.clone(),
            default_toolset: cli.tools.clone(),
            max_body_bytes: limits.max_body_bytes,
        });
        // Without this, a small frame that follows another waits for a delayed acknowledgement.
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let stopping = CancellationToken::new();
        let serving = axum::serve(listener, router).with_graceful_shutdown(stopping.clone().cancelled_owned());
        let http = tokio::spawn(async { serving.await.unwrap_or_else(log) });
        log(format_args!("serving MCP at http://{address}/mcp"));
        Ok(Self { address, hub, stopping, http, browser: None })
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Launches the browser if one was asked for, and returns when it exits. Without one it never returns.
    pub async fn run(&mut self, cli: &Cli, state: &StateDir) -> Result<()> {
        let secret = state.pairing_code()?.expose().into();
        let pairing = launch::Pairing { state_dir: state.path().into(), local_url: self.url(), secret };
        self.browser = launch::start(&cli.launch, pairing).await?;
        let Some(browser) = &mut self.browser else { return std::future::pending().await };
        browser.exited().await;
        log("the browser has exited, so the server is stopping");
        Ok(())
    }

    pub async fn stop(self) {
        self.stopping.cancel();
        self.hub.run(|relay, now| relay.shut_down(now));
        let flushed = async {
            self.http.await.ok();
            self.hub.sockets_closed().await;
        };
        tokio::time::timeout(FLUSH_WAIT, flushed).await.ok();
        if let Some(browser) = self.browser {
            browser.stop().await;
        }
    }
}

/// The address at which this machine reaches a listener.
pub fn reachable(bound: SocketAddr) -> SocketAddr {
    match bound {
        _ if !bound.ip().is_unspecified() => bound,
        SocketAddr::V4(_) => (Ipv4Addr::LOCALHOST, bound.port()).into(),
        SocketAddr::V6(_) => (Ipv6Addr::LOCALHOST, bound.port()).into(),
    }
}
