//! The page and API on which a device's owner lists, adds and revokes grants.

use crate::auth::{Credentials, require_device_id};
use crate::device::DeviceStub;
use crate::incoming::{Failure, Incoming, Outcome, json};
use crate::login::{Role, form_key, require_form_key};
use crate::pages::{self, owner::Proof};
use browser_mcp_access::account::{Command, Credential, OwnerCommand};
use browser_mcp_access::grant::{Key, Listed, Terms};
use browser_mcp_access::oauth::Parameters;
use browser_mcp_access::token::{Kind, Token, token_in};
use browser_mcp_protocol::http;
use serde::de::DeserializeOwned;
use serde_json::json;
use worker::Method;

pub const WRONG_PROOF: &str = "The device ID or a token is wrong, or the device is disabled.";

/// A request that claims to be the owner's. The device's object checks the claim with every command.
pub struct Owner<'a> {
    device: DeviceStub<'a>,
    credential: Credential,
}

impl Owner<'_> {
    pub async fn ask<T: DeserializeOwned>(&self, command: OwnerCommand) -> Outcome<T> {
        self.device.command(&Command::Owner(self.credential.clone(), command)).await
    }
}

pub fn terms(form: &Parameters, name: &str) -> Terms {
    Terms {
        name: name.into(),
        toolset: form.get("toolset").map(Into::into),
        read_only: form.get("read_only").is_some(),
    }
}

impl Incoming<'_> {
    pub async fn grants_api(&mut self, id: &str, path: &[&str]) -> Outcome {
        let owner = self.owner(id, &self.credentials()).await?;
        match (self.request.method(), path) {
            (Method::Get, []) => json(200, &json!({"grants": owner.ask::<Vec<Listed>>(OwnerCommand::List).await?})),
            (Method::Post, []) => {
                let terms = self.json_body().await?;
                let (grant, token) = self.add_token(&owner, id, terms).await?;
                json(201, &json!({"grant": grant, "token": token.expose(), "mcpUrl": self.mcp_url(id)}))
            }
            (Method::Delete, [grant]) => {
                owner.ask::<()>(OwnerCommand::Revoke((*grant).into())).await?;
                json(200, &json!({"ok": true}))
            }
            (_, []) => Err(http::Response::method_not_allowed("GET, POST").into()),
            (_, [_]) => Err(http::Response::method_not_allowed("DELETE").into()),
            _ => Err(Failure::not_found()),
        }
    }

    /// `id` is empty on `/agents`, where the login asks for it.
    pub async fn agents_page(&mut self, id: &str) -> Outcome {
        if !id.is_empty() {
            require_device_id(id)?;
        }
        let form = match self.request.method() {
            Method::Get => None,
            Method::Post => Some(self.own_form().await?),
            _ => return Err(http::Response::method_not_allowed("GET, POST").into()),
        };
        let (outcome, id, problem) = match &form {
            Some(form) if form.get("action") == Some("login") => {
                let id = form.get("device").unwrap_or(id).trim();
                (self.log_owner_in(id, form).await, id, Some(WRONG_PROOF))
            }
            Some(form) => {
                (self.manage_grants(id, Some(form)).await, id, Some("Your login has ended. Nothing was changed."))
            }
            None => (self.manage_grants(id, None).await, id, None),
        };
        match outcome {
            Err(failure) if failure.is_unauthorized() => {
                pages::show(401, pages::owner::login(&self.proof(id, false), problem))
            }
            outcome => outcome,
        }
    }

    pub fn proof<'a>(&self, device: &'a str, is_fixed: bool) -> Proof<'a> {
        Proof { device, is_fixed, needs_gateway_token: self.settings.gateway_token.is_some() }
    }

    /// The owner, from the fields of a [`Proof`].
    pub async fn owner_from_form<'a>(&self, id: &'a str, form: &Parameters) -> Outcome<Owner<'a>> {
        let token = form.get("token").map(token_in);
        self.owner(id, &Credentials::typed(token.as_deref(), form.get("gateway_token"))).await
    }

    async fn owner<'a>(&self, id: &'a str, credentials: &Credentials) -> Outcome<Owner<'a>> {
        require_device_id(id)?;
        let credential = self.screen_owner(id, credentials).await?;
        Ok(Owner { device: DeviceStub::new(self.env, id)?, credential })
    }

    async fn log_owner_in(&self, id: &str, form: &Parameters) -> Outcome {
        let owner = self.owner_from_form(id, form).await?;
        let login = self.mint(Kind::Login, id)?;
        owner.ask::<()>(OwnerCommand::LogIn(login.digest())).await?;
        self.redirect_with_login(&format!("/agents/{id}"), Role::Owner, Some(&login))
    }

    async fn manage_grants(&self, id: &str, form: Option<&Parameters>) -> Outcome {
        let login = self.login(Role::Owner)?.filter(|login| login.device == id);
        let login = login.ok_or_else(http::Response::unauthorized)?;
        let owner = Owner { device: DeviceStub::new(self.env, id)?, credential: Credential::Login(login.digest()) };
        let Some(form) = form else {
            let grants: Vec<Listed> = owner.ask(OwnerCommand::List).await?;
            return pages::show(200, pages::owner::grants(id, &self.mcp_url(id), &grants, &form_key(&login)));
        };
        require_form_key(form, &login)?;
        let home = format!("/agents/{id}");
        match form.require("action")? {
            "add" => {
                let (grant, token) =
                    self.add_token(&owner, id, terms(form, form.get("name").unwrap_or_default())).await?;
                pages::show(200, pages::owner::new_token(id, &self.mcp_url(id), &grant, token.expose()))
            }
            "revoke" => {
                owner.ask::<()>(OwnerCommand::Revoke(form.require("grant")?.into())).await?;
                pages::redirect(&home)
            }
            "logout" => {
                owner.ask::<()>(OwnerCommand::LogOut).await?;
                self.redirect_with_login(&home, Role::Owner, None)
            }
            _ => Err(Failure::new(400, "unknown action")),
        }
    }

    async fn add_token(&self, owner: &Owner<'_>, id: &str, terms: Terms) -> Outcome<(Listed, Token)> {
        let token = self.mint(Kind::Agent, id)?;
        Ok((owner.ask(OwnerCommand::Add(terms, Key::Plain(token.digest()))).await?, token))
    }

    fn mcp_url(&self, id: &str) -> String {
        format!("{}/mcp/{id}", self.origin)
    }
}
