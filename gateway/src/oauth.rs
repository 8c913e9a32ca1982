//! The OAuth endpoints. Nothing is stored until an owner consents.

use crate::device::DeviceStub;
use crate::incoming::{Failure, Incoming, Outcome, json};
use crate::owner::{WRONG_PROOF, terms};
use crate::pages::{self, consent::Consent};
use crate::runtime::{now, random_seed};
use browser_mcp_access::account::{Command, OwnerCommand, Refusal};
use browser_mcp_access::grant::{ACCESS_MS, Binding, Chain, Key, Listed, Terms, Voucher};
use browser_mcp_access::oauth::{self, Authorization, Client, Error, Parameters, Redirect, Resource};
use browser_mcp_access::token::{Digest, Kind, Token};
use browser_mcp_protocol::http;
use futures::StreamExt;
use serde_json::json;
use worker::{AbortSignal, Fetch, Headers, Method, Request, RequestInit, RequestRedirect, Url, web_sys};

const RESOURCE_METADATA: &str = "/.well-known/oauth-protected-resource";
const DOCUMENT_TIMEOUT_MS: u32 = 10_000;

impl Incoming<'_> {
    /// The 401 of an MCP route, which tells a client where to sign in. It depends on the URL alone.
    pub fn challenge(&self, route: &str, id: &str) -> http::Response {
        let url = format!("{}{RESOURCE_METADATA}/{route}/{id}{}", self.origin, self.toolset_query());
        let challenge = format!(r#"Bearer resource_metadata="{url}""#);
        http::Response::error(401, "unauthorized").with_header("www-authenticate", &challenge)
    }

    pub fn resource_metadata(&self, path: &[&str]) -> Outcome {
        let path: String = path.iter().flat_map(|segment| ["/", segment]).collect();
        let resource = format!("{}{path}{}", self.origin, self.toolset_query());
        Resource::parse(&resource, &self.origin).map_err(|_| Failure::not_found())?;
        json(200, &oauth::resource_metadata(&self.origin, &resource))
    }

    pub async fn register(&mut self) -> Outcome {
        self.require_method(Method::Post)?;
        json(201, &Client::register(&self.small_body().await?)?.registration(now()))
    }

    /// The consent form posts back to the same URL, so both methods read and check the same query.
    pub async fn authorize(&mut self) -> Outcome {
        let form = match self.request.method() {
            Method::Get => None,
            Method::Post => Some(self.own_form().await?),
            _ => return Err(http::Response::method_not_allowed("GET, POST").into()),
        };
        let query = Parameters::parse(self.url.query().unwrap_or_default().as_bytes())?;
        let client = self.client(query.require("client_id")?).await?;
        let redirect = client.redirect(query.get("redirect_uri"))?;
        let answer = |fields: &[(&str, &str)]| redirect.answer(fields, query.get("state"), &self.origin);
        let asked = match Authorization::parse(&query, &self.origin) {
            Ok(asked) => asked,
            // Anyone can register a redirect, so the gateway follows one only after a person has seen its host.
            Err(Error { code, description }) => {
                let back = answer(&[("error", code), ("error_description", &description)]);
                return pages::show(400, pages::consent::bad_request(&description, &redirect.host(), &back));
            }
        };
        let named = asked.resource.device.as_deref();
        let id = named.or_else(|| form.as_ref()?.get("device")).unwrap_or_default().trim();
        let page = |status, terms: &Terms, problem: Option<&str>| {
            let consent =
                Consent { client: &client, redirect: &redirect, proof: self.proof(id, named.is_some()), terms };
            pages::show_leading_out(status, consent.page(problem))
        };
        let Some(form) = &form else {
            let toolset = asked.resource.toolset.clone();
            return page(200, &Terms { toolset, read_only: asked.read_only, ..Terms::default() }, None);
        };
        if form.get("action") == Some("deny") {
            return pages::redirect(&answer(&[("error", "access_denied")]));
        }
        let mut terms = terms(form, &client.name);
        terms.read_only |= asked.read_only;
        match self.consent(id, form, &client, &redirect, &asked, terms.clone()).await {
            Ok(code) => pages::redirect(&answer(&[("code", code.expose())])),
            Err(failure) if failure.is_unauthorized() => page(401, &terms, Some(WRONG_PROOF)),
            Err(Failure::Refused(refusal)) => page(refusal.status, &terms, Some(&pages::reason(&refusal))),
            Err(broken) => Err(broken),
        }
    }

    pub async fn token(&mut self) -> Outcome {
        self.require_method(Method::Post)?;
        let form = self.form().await?;
        let (kind, field, binding) = match form.require("grant_type")? {
            "authorization_code" => {
                let challenge = oauth::challenge_of(form.require("code_verifier")?)?;
                (Kind::Code, "code", Some(binding(challenge, form.require("redirect_uri")?)))
            }
            "refresh_token" => (Kind::Refresh, "refresh_token", None),
            _ => return Err(Error::new("unsupported_grant_type", "use authorization_code or refresh_token").into()),
        };
        let invalid = |why: &str| Error::new("invalid_grant", format!("the {field} is refused: {why}"));
        let seal = self.seal()?;
        let presented = Token::read(form.require(field)?, &seal).filter(|token| token.kind == kind);
        let presented = presented.ok_or_else(|| invalid("this gateway did not issue it"))?;
        if form.resource(&self.origin)?.device.is_some_and(|device| device != presented.device) {
            return Err(Error::new("invalid_target", "resource is not the device that the owner consented to").into());
        }
        let (access, refresh) =
            (self.mint(Kind::Agent, &presented.device)?, presented.successor(random_seed()?, &seal));
        let voucher = self.voucher(&presented, &form.client_id(self.header("authorization").as_deref())?, binding);
        let spend = Command::Spend { voucher, access: access.digest(), refresh: refresh.digest() };
        let grant: Listed = match DeviceStub::new(self.env, &presented.device)?.try_command(&spend).await? {
            Err(Refusal::Invalid(why)) => return Err(invalid(&why).into()),
            answer => answer?,
        };
        let tokens = json!({
            "access_token": access.expose(),
            "token_type": "Bearer",
            "expires_in": ACCESS_MS / 1000,
            "refresh_token": refresh.expose(),
            "scope": if grant.read_only { oauth::SCOPE_READ } else { oauth::SCOPE_ALL },
        });
        json(200, &tokens)
    }

    /// RFC 7009: a token that is unknown or dead already is no error.
    pub async fn revoke(&mut self) -> Outcome {
        self.require_method(Method::Post)?;
        if let Some(token) = Token::read(self.form().await?.require("token")?, &self.seal()?)
            && matches!(token.kind, Kind::Agent | Kind::Refresh)
        {
            let command =
                Command::Surrender { digest: token.digest(), family: token.family(), origin: self.origin.clone() };
            DeviceStub::new(self.env, &token.device)?.command::<()>(&command).await?;
        }
        json(200, &json!({}))
    }

    async fn consent(
        &self,
        id: &str,
        form: &Parameters,
        client: &Client,
        redirect: &Redirect,
        asked: &Authorization,
        terms: Terms,
    ) -> Outcome<Token> {
        let owner = self.owner_from_form(id, form).await?;
        let code = self.mint(Kind::Code, id)?;
        let voucher = self.voucher(&code, &client.id, Some(binding(asked.challenge.clone(), redirect.as_str())));
        let key = Key::OAuth(Box::new(Chain::start(voucher, redirect.host(), now())));
        owner.ask::<Listed>(OwnerCommand::Add(terms, key)).await?;
        Ok(code)
    }

    fn voucher(&self, token: &Token, client_id: &str, binding: Option<Binding>) -> Voucher {
        let (client, origin) = (Digest::of("client", client_id), self.origin.clone());
        Voucher { digest: token.digest(), family: token.family(), client, origin, binding }
    }

    async fn client(&self, id: &str) -> Outcome<Client> {
        if !id.contains(':') {
            return Ok(Client::from_id(id)?);
        }
        let url = oauth::document_url(id, &self.origin)?;
        // Failures count, so that a stranger cannot use the gateway to pester another host.
        self.require_unblocked()?;
        let fetched = fetch_document(&url).await.ok().flatten().ok_or_else(|| {
            let rule = "it must come with status 200, within 10 s, without a redirect, and be at most 16 KiB";
            Error::new("invalid_client", format!("the client's metadata document could not be fetched; {rule}"))
        });
        Ok(fetched.and_then(|document| Client::from_document(&url, &document)).inspect_err(|_| self.count_failure())?)
    }

    /// Carries `?tools=` from the MCP URL, through the resource, to the consent page.
    fn toolset_query(&self) -> String {
        let is_name =
            |name: &String| (1..=64).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_alphanumeric());
        self.query("tools").filter(is_name).map(|name| format!("?tools={name}")).unwrap_or_default()
    }
}

fn binding(challenge: String, redirect_uri: &str) -> Binding {
    Binding { challenge, redirect: Digest::of("redirect", redirect_uri) }
}

async fn fetch_document(url: &Url) -> worker::Result<Option<Vec<u8>>> {
    let mut init = RequestInit::new();
    let headers = Headers::from_iter([("accept", "application/json"), ("user-agent", "browser-mcp-gateway")]);
    init.with_redirect(RequestRedirect::Manual).with_headers(headers);
    let deadline = AbortSignal::from(web_sys::AbortSignal::timeout_with_u32(DOCUMENT_TIMEOUT_MS));
    let mut response = Fetch::Request(Request::new_with_init(url.as_str(), &init)?).send_with_signal(&deadline).await?;
    if response.status_code() != 200 {
        return Ok(None);
    }
    let (mut document, mut chunks) = (Vec::new(), response.stream()?);
    while let Some(chunk) = chunks.next().await.transpose()? {
        document.extend(chunk);
        if document.len() > oauth::MAX_DOCUMENT_BYTES {
            return Ok(None);
        }
    }
    Ok(Some(document))
}
