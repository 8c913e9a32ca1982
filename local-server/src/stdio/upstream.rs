//! The HTTP client behind `--stdio`.

use super::Line;
use crate::cli::Cli;
use crate::log;
use anyhow::{Context, Result, bail, ensure};
use browser_mcp_protocol::http::SESSION_HEADER;
use browser_mcp_protocol::{Secret, mcp};
use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::header::HeaderValue;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use serde_json::Value;
use std::net::SocketAddr;
use std::time::Duration;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::sync::{Mutex, Notify};
use tokio::time::{sleep, timeout};

const CONNECT_WITHIN: Duration = Duration::from_secs(10);
const RETRY_EVERY: Duration = Duration::from_millis(50);
const END_WITHIN: Duration = Duration::from_secs(2);
const CUT_OFF: &str = "The local server stopped before it answered. The outcome is unknown: check before repeating";

pub struct Upstream {
    address: SocketAddr,
    path: String,
    token: Option<Secret>,
    session: Mutex<Option<Session>>,
    /// Signalled when nothing listens on the port.
    pub unreachable: Notify,
}

struct Session {
    id: HeaderValue,
    initialize: Line,
}

impl Upstream {
    pub fn new(address: SocketAddr, cli: &Cli) -> Self {
        let toolset = cli.tools.as_deref().unwrap_or_default();
        let path =
            format!("/mcp?tools={}", url::form_urlencoded::byte_serialize(toolset.as_bytes()).collect::<String>());
        Self { address, path, token: cli.token.clone(), session: Mutex::default(), unreachable: Notify::new() }
    }

    /// Sends no token, as it is not yet known what holds the port.
    pub async fn check_health(&self) -> Result<()> {
        let check = async {
            let request = Request::get("/health").header("host", self.address.to_string()).body(Full::default())?;
            let response = exchange(TcpStream::connect(self.address).await?, request).await?;
            let health: Value = serde_json::from_slice(&response.collect().await?.to_bytes())?;
            ensure!(health.get("name").and_then(Value::as_str) == Some(mcp::SERVER_NAME), "/health has another name");
            Ok(())
        };
        timeout(CONNECT_WITHIN, check).await?
    }

    pub async fn forward(&self, line: Line) {
        match self.try_forward(&line).await {
            Err(error) if line.wants_answer() => print(&line.failure(mcp::RELAY_ERROR, &format!("{error:#}"))).await,
            Err(error) => log(format_args!("{error:#}")),
            Ok(()) => {}
        }
    }

    pub async fn end_session(&self) {
        let end = async {
            let id = self.session.lock().await.take()?.id;
            let request = self.request(Method::DELETE, Some(&id), &Line::new(Vec::new())).ok()?;
            exchange(TcpStream::connect(self.address).await.ok()?, request).await.ok()
        };
        timeout(END_WITHIN, end).await.ok();
    }

    async fn try_forward(&self, line: &Line) -> Result<()> {
        let session = self.session.lock().await.as_ref().filter(|_| !line.is_stateless()).map(|it| it.id.clone());
        let mut response = self.post(session.as_ref(), line).await?;
        if let Some(stale) = session.filter(|_| response.status() == StatusCode::NOT_FOUND) {
            // The request was refused unread, and a stdio client has no way to start a new session itself.
            response = self.post(Some(&self.renew(&stale).await?), line).await?;
        }
        if let Some(id) = response.headers().get(SESSION_HEADER) {
            *self.session.lock().await = Some(Session { id: id.clone(), initialize: line.clone() });
        }
        if response.headers().get("content-type").is_some_and(|kind| kind == "text/event-stream") {
            return print_events(response.into_body()).await;
        }
        let status = response.status();
        let body = response.collect().await.context(CUT_OFF)?.to_bytes();
        if status == StatusCode::ACCEPTED {
            return Ok(());
        }
        let answer: Value = serde_json::from_slice(&body).with_context(|| format!("The server answered {status}"))?;
        match answer.get("error").and_then(Value::as_str) {
            Some(_) if status == StatusCode::UNAUTHORIZED => bail!("The server on the port needs its --token."),
            Some(refusal) => bail!("The server answered {status}: {refusal}"),
            None => print(&answer).await,
        }
        Ok(())
    }

    async fn renew(&self, stale: &HeaderValue) -> Result<HeaderValue> {
        let mut session = self.session.lock().await;
        let session = session.as_mut().context("The session has ended.")?;
        if session.id == stale {
            let response = self.post(None, &session.initialize).await?;
            session.id = response.headers().get(SESSION_HEADER).context("The server refused a new session.")?.clone();
        }
        Ok(session.id.clone())
    }

    async fn post(&self, session: Option<&HeaderValue>, line: &Line) -> Result<Response<Incoming>> {
        let connect = async {
            loop {
                match TcpStream::connect(self.address).await {
                    Ok(stream) => return stream,
                    Err(_) => self.unreachable.notify_one(),
                }
                sleep(RETRY_EVERY).await;
            }
        };
        let stream =
            timeout(CONNECT_WITHIN, connect).await.context("The local server is gone. The call was not run")?;
        exchange(stream, self.request(Method::POST, session, line)?).await.context(CUT_OFF)
    }

    fn request(&self, method: Method, session: Option<&HeaderValue>, line: &Line) -> Result<Request<Full<Bytes>>> {
        let mut request = Request::builder()
            .method(method)
            .uri(&self.path)
            .header("host", self.address.to_string())
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream");
        if let Some(session) = session {
            request = request.header(SESSION_HEADER, session);
        }
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {}", token.expose()));
        }
        for (name, value) in &line.headers {
            request = request.header(*name, value);
        }
        Ok(request.body(Full::new(line.bytes.clone()))?)
    }
}

/// A connection for each request costs little on loopback, and leaves no doubt whether a request was sent.
async fn exchange(stream: TcpStream, request: Request<Full<Bytes>>) -> Result<Response<Incoming>> {
    stream.set_nodelay(true)?;
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    Ok(sender.send_request(request).await?)
}

/// The relay puts each message on one `data:` line.
async fn print_events(mut body: Incoming) -> Result<()> {
    let mut line = Vec::new();
    while let Some(frame) = body.frame().await {
        let chunk = frame.context(CUT_OFF)?.into_data().unwrap_or_default();
        for part in chunk.split_inclusive(|byte| *byte == b'\n') {
            line.extend_from_slice(part);
            if line.ends_with(b"\n") {
                if let Some(message) = line.strip_prefix(b"data: ") {
                    write_line(message.into()).await;
                }
                line.clear();
            }
        }
    }
    Ok(())
}

pub async fn print(message: &Value) {
    write_line(format!("{message}\n").into()).await;
}

/// A task of its own does the writing, so that a cancelled request never leaves half a line.
async fn write_line(line: Vec<u8>) {
    static TURN: Mutex<()> = Mutex::const_new(());
    let write = async move {
        let _turn = TURN.lock().await;
        let mut output = tokio::io::stdout();
        // A client that has closed its end closes the input too, which stops the server.
        if output.write_all(&line).await.is_ok() {
            output.flush().await.ok();
        }
    };
    tokio::spawn(write).await.ok();
}
