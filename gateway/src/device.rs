//! One Durable Object for each device, and the Worker's way of calling it.

use crate::driver::Driver;
use crate::incoming::Outcome;
use crate::keeper::{Keeper, Visitor};
use crate::phone;
use crate::runtime::{header, internal_request, respond};
use browser_mcp_access::account::{Command, Refusal};
use browser_mcp_access::callers::Caller;
use browser_mcp_protocol::http::{self, Head};
use browser_mcp_protocol::tunnel::close;
use serde::de::DeserializeOwned;
use std::cell::OnceCell;
use std::rc::Rc;
use worker::{
    DurableObject, Env, Error, Method, Request, Response, Result, State, Stub, WebSocket, WebSocketIncomingMessage,
    durable_object,
};

/// The name makes Cloudflare's logs redact it.
const VISITOR_HEADER: &str = "x-auth-visitor";

pub struct DeviceStub<'a> {
    id: &'a str,
    stub: Stub,
    visitor: Option<Visitor>,
}

impl<'a> DeviceStub<'a> {
    pub fn new(env: &Env, id: &'a str) -> Result<Self> {
        Ok(Self { id, stub: env.durable_object("DEVICES")?.get_by_name(id)?, visitor: None })
    }

    /// The object refuses the tunnel and MCP unless it accepts the visitor's credential.
    pub fn visited_by(self, visitor: Visitor) -> Self {
        Self { visitor: Some(visitor), ..self }
    }

    pub async fn command<T: DeserializeOwned>(&self, command: &Command) -> Outcome<T> {
        Ok(self.try_command(command).await??)
    }

    pub async fn try_command<T: DeserializeOwned>(&self, command: &Command) -> Result<std::result::Result<T, Refusal>> {
        let request = self.request("command", Some(&serde_json::to_vec(command)?))?;
        Ok(serde_json::from_str(&self.stub.fetch_with_request(request).await?.text().await?)?)
    }

    pub async fn callers(&self) -> Result<Vec<Caller>> {
        self.stub.fetch_with_request(self.request("callers", None)?).await?.json().await
    }

    pub async fn connect(&self) -> Outcome {
        let request = self.request("connect", None)?;
        request.headers().set("upgrade", "websocket")?;
        admitted(self.stub.fetch_with_request(request).await?)
    }

    pub async fn is_online(&self) -> Outcome<bool> {
        Ok(admitted(self.stub.fetch_with_request(self.request("online", None)?).await?)?.json().await?)
    }

    pub async fn post(&self, head: &Head, body: &[u8]) -> Result<Response> {
        self.send("post", head, body).await
    }

    pub async fn delete(&self, head: &Head) -> Result<Response> {
        self.send("delete", head, &[]).await
    }

    pub async fn view(&self, message: &phone::Message) -> Result<Response> {
        self.stub.fetch_with_request(self.request("view", Some(&serde_json::to_vec(message)?))?).await
    }

    /// The head travels as the body's first line, where no client can forge it and no log shows its token.
    async fn send(&self, action: &str, head: &Head, body: &[u8]) -> Result<Response> {
        let bytes = [&serde_json::to_vec(head)?, b"\n".as_slice(), body].concat();
        self.stub.fetch_with_request(self.request(action, Some(&bytes))?).await
    }

    fn request(&self, action: &str, body: Option<&[u8]>) -> Result<Request> {
        let method = if body.is_some() { Method::Post } else { Method::Get };
        let request = internal_request(method, &format!("/{action}/{}", self.id), body)?;
        if let Some(visitor) = &self.visitor {
            request.headers().set(VISITOR_HEADER, &serde_json::to_string(visitor)?)?;
        }
        Ok(request)
    }
}

fn admitted(response: Response) -> Outcome {
    if response.status_code() == 401 { Err(http::Response::unauthorized().into()) } else { Ok(response) }
}

#[durable_object]
pub struct Device {
    state: Rc<State>,
    env: Env,
    /// Rebuilt from storage by the first event after hibernation.
    driver: OnceCell<Rc<Driver>>,
    keeper: OnceCell<Keeper>,
}

impl Device {
    fn driver(&self, id: &str) -> Result<&Rc<Driver>> {
        if let Some(driver) = self.driver.get() {
            return Ok(driver);
        }
        let driver = Driver::restore(self.state.clone(), &self.env, id)?;
        Ok(self.driver.get_or_init(|| driver))
    }

    fn keeper(&self, id: &str) -> Result<&Keeper> {
        if let Some(keeper) = self.keeper.get() {
            return Ok(keeper);
        }
        let keeper = Keeper::restore(&self.state, &self.env, id)?;
        Ok(self.keeper.get_or_init(|| keeper))
    }

    fn closed(&self, socket: &WebSocket, code: Option<u16>) -> Result<()> {
        let tag = Driver::tag(socket)?;
        self.driver(&tag.device)?.run(|relay, now| relay.disconnect(&tag.socket, code, now));
        // Completes the closing handshake. It fails harmlessly where the runtime already has.
        socket.close(Some(code.map_or(close::SILENT, |_| close::DELIBERATE)), Some("")).ok();
        Ok(())
    }
}

impl DurableObject for Device {
    fn new(state: State, env: Env) -> Self {
        Self { state: Rc::new(state), env, driver: OnceCell::new(), keeper: OnceCell::new() }
    }

    async fn fetch(&self, mut request: Request) -> Result<Response> {
        let path = request.path();
        let (action, id) = path.trim_start_matches('/').split_once('/').ok_or("no device in the path")?;
        // Read first, so that nothing can change between a check and the act that it allows.
        let bytes = request.bytes().await?;
        let (keeper, driver) = (self.keeper(id)?, self.driver(id)?);
        match action {
            "command" => return Response::from_json(&keeper.obey(serde_json::from_slice(&bytes)?, driver)?),
            "callers" => return Response::from_json(&keeper.callers()),
            "view" => {
                let phone::Message { handoff, data } = serde_json::from_slice(&bytes)?;
                return driver.exchange(&request, |relay, now| relay.view(&handoff, &data, now)).await;
            }
            _ => {}
        }
        let visitor: Visitor = serde_json::from_str(&header(&request, VISITOR_HEADER).ok_or("no visitor")?)?;
        let Some(grant) = keeper.admit(&visitor, matches!(action, "connect" | "online"))? else {
            return respond(http::Response::unauthorized());
        };
        match action {
            "connect" => driver.accept(id),
            "online" => Response::from_json(&driver.run(|relay, _| relay.has_socket())),
            _ => {
                let mut parts = bytes.splitn(2, |byte| *byte == b'\n');
                let mut head = Head { grant, ..serde_json::from_slice(parts.next().unwrap_or_default())? };
                // The Worker falls back to the token in the secrets, which may be shared and no longer this device's.
                head.device_token.take_if(|token| !keeper.is_working_token(id, token));
                let body = parts.next().unwrap_or_default();
                keeper.count(&visitor, &head.grant, body)?;
                if action == "delete" {
                    return respond(driver.run(|relay, now| relay.delete(&head, now)));
                }
                let reply = driver.post(&head, body, &request);
                // Many calls may wait at once, and the isolate's memory is shared.
                drop(bytes);
                reply.await
            }
        }
    }

    async fn websocket_message(&self, socket: WebSocket, message: WebSocketIncomingMessage) -> Result<()> {
        if let WebSocketIncomingMessage::String(text) = message {
            let tag = Driver::tag(&socket)?;
            self.driver(&tag.device)?.run(|relay, now| relay.receive(&tag.socket, &text, now));
        }
        Ok(())
    }

    async fn websocket_close(&self, socket: WebSocket, code: usize, _reason: String, _was_clean: bool) -> Result<()> {
        self.closed(&socket, u16::try_from(code).ok())
    }

    async fn websocket_error(&self, socket: WebSocket, _error: Error) -> Result<()> {
        self.closed(&socket, None)
    }
}
