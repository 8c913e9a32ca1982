//! One Durable Object for each device, and the Worker's way of calling it.

use crate::driver::Driver;
use crate::runtime::{internal_request, respond};
use browser_mcp_protocol::http::Head;
use browser_mcp_protocol::tunnel::close;
use std::cell::OnceCell;
use std::rc::Rc;
use worker::{
    DurableObject, Env, Error, Headers, Method, Request, RequestInit, Response, Result, State, Stub, WebSocket,
    WebSocketIncomingMessage, durable_object,
};

pub struct DeviceStub<'a> {
    id: &'a str,
    stub: Stub,
}

impl<'a> DeviceStub<'a> {
    pub fn new(env: &Env, id: &'a str) -> Result<Self> {
        Ok(Self { id, stub: env.durable_object("DEVICES")?.get_by_name(id)? })
    }

    pub async fn connect(&self) -> Result<Response> {
        let mut init = RequestInit::new();
        init.with_headers(Headers::from_iter([("upgrade", "websocket")]));
        self.stub
            .fetch_with_request(Request::new_with_init(&format!("https://object/connect/{}", self.id), &init)?)
            .await
    }

    pub async fn is_online(&self) -> Result<bool> {
        let request = internal_request(Method::Get, &format!("/online/{}", self.id), None)?;
        self.stub.fetch_with_request(request).await?.json().await
    }

    pub async fn post(&self, head: &Head, body: &[u8]) -> Result<Response> {
        self.send("post", head, body).await
    }

    pub async fn delete(&self, head: &Head) -> Result<Response> {
        self.send("delete", head, &[]).await
    }

    /// The head travels as the body's first line, where no client can forge it and no log shows its token.
    async fn send(&self, action: &str, head: &Head, body: &[u8]) -> Result<Response> {
        let bytes = [&serde_json::to_vec(head)?, b"\n".as_slice(), body].concat();
        let request = internal_request(Method::Post, &format!("/{action}/{}", self.id), Some(&bytes))?;
        self.stub.fetch_with_request(request).await
    }
}

#[durable_object]
pub struct Device {
    state: Rc<State>,
    env: Env,
    /// Rebuilt from storage by the first event after hibernation.
    driver: OnceCell<Rc<Driver>>,
}

impl Device {
    fn driver(&self, id: &str) -> Result<&Rc<Driver>> {
        if let Some(driver) = self.driver.get() {
            return Ok(driver);
        }
        let driver = Driver::restore(self.state.clone(), &self.env, id)?;
        Ok(self.driver.get_or_init(|| driver))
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
        Self { state: Rc::new(state), env, driver: OnceCell::new() }
    }

    async fn fetch(&self, mut request: Request) -> Result<Response> {
        let path = request.path();
        let (action, id) = path.trim_start_matches('/').split_once('/').ok_or("no device in the path")?;
        let driver = self.driver(id)?;
        match action {
            "connect" => driver.accept(id),
            "online" => Response::from_json(&driver.run(|relay, _| relay.has_socket())),
            _ => {
                let bytes = request.bytes().await?;
                let mut parts = bytes.splitn(2, |byte| *byte == b'\n');
                let head: Head = serde_json::from_slice(parts.next().unwrap_or_default())?;
                if action == "delete" {
                    return respond(driver.run(|relay, now| relay.delete(&head, now)));
                }
                let reply = driver.post(&head, parts.next().unwrap_or_default(), &request);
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
