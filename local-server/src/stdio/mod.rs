//! `--stdio`: one JSON-RPC message a line.
//!
//! Every message goes to the server on the port, whether that is this process or another, so several agents share one
//! browser. When the other server stops, this process takes the port over.

mod upstream;

use crate::cli::{self, Cli};
use crate::log;
use crate::server::{Server, reachable};
use crate::state::StateDir;
use anyhow::{Context, Result};
use browser_mcp_protocol::mcp;
use serde_json::Value;
use std::io::{BufRead, ErrorKind, Read};
use std::sync::Arc;
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use upstream::Upstream;

pub async fn run(cli: &Cli, state: &StateDir, stop: impl Future<Output = ()>) -> Result<()> {
    let listener = listen(cli).await?;
    let address = reachable(listener.as_ref().map_or(Ok(cli.address()), TcpListener::local_addr)?);
    let mut server = listener.map(|listener| Server::start(listener, cli, state)).transpose()?;
    let upstream = Arc::new(Upstream::new(address, cli));
    if server.is_none() {
        let other = format!("port {} is held by something other than browser-mcp; pass --port", cli.port);
        upstream.check_health().await.context(other)?;
        log(format_args!("forwarding to the server at http://{address}"));
    }

    let host = async {
        loop {
            if let Some(server) = &mut server {
                return server.run(cli, state).await;
            }
            upstream.unreachable.notified().await;
            server = listen(cli).await?.map(|listener| Server::start(listener, cli, state)).transpose()?;
        }
    };
    let outcome = tokio::select! {
        outcome = host => outcome,
        () = forward_lines(&upstream, cli::limits()?.max_body_bytes) => Ok(()),
        () = stop => Ok(()),
    };
    upstream.end_session().await;
    if let Some(server) = server {
        server.stop().await;
    }
    outcome
}

/// None when something already holds the port.
async fn listen(cli: &Cli) -> Result<Option<TcpListener>> {
    match TcpListener::bind(cli.address()).await {
        Err(error) if error.kind() == ErrorKind::AddrInUse => Ok(None),
        other => other.map(Some).with_context(|| format!("cannot listen on {}", cli.address())),
    }
}

/// Returns once the input has ended and every request in it is answered.
async fn forward_lines(upstream: &Arc<Upstream>, limit: usize) {
    let mut lines = read_lines(limit);
    let mut running = JoinSet::new();
    while let Some(line) = lines.recv().await {
        while running.try_join_next().is_some() {}
        let line = Line::new(line);
        if line.bytes.len() > limit {
            upstream::print(&line.failure(mcp::INVALID_REQUEST, &format!("A message is limited to {limit} bytes.")))
                .await;
        } else if line.method.as_deref() == Some("initialize") {
            // What follows needs the session that this opens.
            upstream.forward(line).await;
        } else if !line.bytes.is_empty() {
            let upstream = upstream.clone();
            running.spawn(async move { upstream.forward(line).await });
        }
    }
    running.join_all().await;
}

/// Reads on a plain thread, as a blocked read in Tokio's pool would keep the process from exiting.
fn read_lines(limit: usize) -> mpsc::Receiver<Vec<u8>> {
    let (sender, lines) = mpsc::channel(1);
    std::thread::spawn(move || {
        let mut input = std::io::stdin().lock();
        loop {
            let mut line = Vec::new();
            if !matches!(input.by_ref().take(limit as u64 + 2).read_until(b'\n', &mut line), Ok(1..)) {
                break;
            }
            if line.len() > limit && !line.ends_with(b"\n") {
                input.skip_until(b'\n').ok();
            }
            if sender.blocking_send(line).is_err() {
                break;
            }
        }
    });
    lines
}

/// A line of input, with just enough read from it to answer in the server's place.
#[derive(Clone)]
struct Line {
    bytes: hyper::body::Bytes,
    id: Option<Value>,
    method: Option<String>,
}

impl Line {
    fn new(bytes: Vec<u8>) -> Self {
        #[derive(Default, serde::Deserialize)]
        struct Header {
            id: Option<Value>,
            method: Option<String>,
        }
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii();
        let Header { id, method } = serde_json::from_slice(text).unwrap_or_default();
        Self { bytes: text.to_vec().into(), id, method }
    }

    /// Notifications and responses get no answer, even on failure.
    fn wants_answer(&self) -> bool {
        self.id.is_some() == self.method.is_some()
    }

    fn failure(&self, code: i64, message: &str) -> Value {
        let id = self.id.as_ref().unwrap_or(&Value::Null);
        match self.method.as_deref() {
            Some("tools/call") => mcp::tool_failure(id, message),
            _ => mcp::error(id, code, message),
        }
    }
}
