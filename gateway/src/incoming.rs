//! A public request, and the ways in which it can fail.

use crate::runtime::{header, respond};
use crate::settings::Settings;
use browser_mcp_access::account::Refusal;
use browser_mcp_access::oauth::{self, Parameters};
use browser_mcp_protocol::http;
use futures::StreamExt;
use serde::de::DeserializeOwned;
use serde_json::Value;
use worker::{Env, Method, Request, Response, Result, Url};

/// For every body that is neither MCP nor a file.
const MAX_FORM_BYTES: usize = 16 << 10;

pub enum Failure {
    Refused(http::Response),
    Broken(worker::Error),
}

pub type Outcome<T = Response> = std::result::Result<T, Failure>;

impl Failure {
    pub fn new(status: u16, message: &str) -> Self {
        http::Response::error(status, message).into()
    }

    pub fn not_found() -> Self {
        Self::new(404, "not found")
    }

    pub fn is_unauthorized(&self) -> bool {
        matches!(self, Self::Refused(refusal) if refusal.status == 401)
    }
}

impl From<http::Response> for Failure {
    fn from(refusal: http::Response) -> Self {
        Self::Refused(refusal)
    }
}

impl From<worker::Error> for Failure {
    fn from(error: worker::Error) -> Self {
        Self::Broken(error)
    }
}

impl From<oauth::Error> for Failure {
    fn from(error: oauth::Error) -> Self {
        http::Response::json(400, &error.body()).into()
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Unauthorized => http::Response::unauthorized().into(),
            Refusal::Invalid(why) => Self::new(400, &why),
            Refusal::NotFound(why) => Self::new(404, &why),
            Refusal::Full(why) => Self::new(409, &why),
        }
    }
}

/// A refusal as the response that it is.
pub fn settle(outcome: Outcome) -> Result<Response> {
    outcome.or_else(|failure| match failure {
        Failure::Refused(refusal) => respond(refusal),
        Failure::Broken(error) => Err(error),
    })
}

pub fn json(status: u16, body: &Value) -> Outcome {
    Ok(respond(http::Response::json(status, body))?)
}

pub struct Incoming<'a> {
    pub request: Request,
    pub url: Url,
    /// The gateway as its clients reach it.
    pub origin: String,
    /// The client's IP address.
    pub address: String,
    pub settings: Settings,
    pub env: &'a Env,
}

impl<'a> Incoming<'a> {
    pub fn new(request: Request, settings: Settings, env: &'a Env) -> Result<Self> {
        let url = request.url()?;
        let origin = settings.public_origin.clone().unwrap_or_else(|| url.origin().ascii_serialization());
        let address = header(&request, "cf-connecting-ip").and_then(|text| text.parse::<std::net::IpAddr>().ok());
        let address = address.map(|address| address.to_string()).unwrap_or_default();
        Ok(Self { request, url, origin, address, settings, env })
    }

    pub fn header(&self, name: &str) -> Option<String> {
        header(&self.request, name)
    }

    pub fn query(&self, name: &str) -> Option<String> {
        self.url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
    }

    pub fn require_method(&self, method: Method) -> Outcome<()> {
        if self.request.method() == method {
            Ok(())
        } else {
            Err(http::Response::method_not_allowed(method.as_ref()).into())
        }
    }

    pub async fn body(&mut self, limit: usize) -> Outcome<Vec<u8>> {
        Ok(read_body(&mut self.request, limit).await?.ok_or_else(|| http::Response::too_large(limit))?)
    }

    pub async fn small_body(&mut self) -> Outcome<Vec<u8>> {
        self.body(MAX_FORM_BYTES).await
    }

    pub async fn form(&mut self) -> Outcome<Parameters> {
        Ok(Parameters::parse(&self.small_body().await?)?)
    }

    /// No body reads as `{}`.
    pub async fn json_body<T: DeserializeOwned>(&mut self) -> Outcome<T> {
        let body = self.small_body().await?;
        let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body).trim_ascii();
        serde_json::from_slice(if body.is_empty() { b"{}" } else { body })
            .map_err(|error| Failure::new(400, &format!("the JSON body cannot be used: {error}")))
    }
}

/// None when the body is over `limit`.
async fn read_body(request: &mut Request, limit: usize) -> Result<Option<Vec<u8>>> {
    let mut body = Vec::new();
    if request.inner().body().is_none() {
        return Ok(Some(body));
    }
    // The runtime holds a body to its stated length, and reading it at once spares a round trip for each chunk.
    let length = header(request, "content-length").and_then(|length| length.parse::<usize>().ok());
    if length.is_some_and(|length| length <= limit) {
        return Ok(Some(request.bytes().await?).filter(|body| body.len() <= limit));
    }
    let mut chunks = request.stream()?;
    let mut seen = 0;
    while let Some(chunk) = chunks.next().await.transpose()? {
        seen += chunk.len();
        if seen <= limit {
            body.extend(chunk);
        } else if seen - limit > http::DRAIN_BYTES {
            break;
        }
    }
    Ok((seen <= limit).then_some(body))
}

/// The runtime drops a connection whose body went unread, and the client would see that instead of the refusal.
pub async fn discard_body(request: &mut Request) {
    if !request.inner().body_used() {
        read_body(request, 0).await.ok();
    }
}
