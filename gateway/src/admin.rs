//! The admin's page and API, and `/devices`.

use crate::directory::{self, Query};
use crate::incoming::{Failure, Incoming, Outcome, json};
use crate::login::{Role, form_key, require_form_key};
use crate::pages;
use crate::registry::Registry;
use browser_mcp_access::oauth::Parameters;
use browser_mcp_access::token::{Digest, Kind, Token};
use browser_mcp_protocol::{Secret, http};
use serde::Deserialize;
use serde_json::json;
use worker::Method;

const HOME: &str = "/admin";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct NewDevice {
    device_id: String,
    token: Option<Secret>,
}

/// Changing the admin token ends every login.
fn login_digest(admin_token: &Secret, login: &Token) -> Digest {
    Digest::of(admin_token.expose(), login.expose())
}

impl Incoming<'_> {
    /// `GATEWAY_TOKEN` stands in here only. Agents hold it, so it must not manage devices.
    pub async fn online_devices(&self) -> Outcome {
        let token = self.settings.admin_token.as_ref().or(self.settings.gateway_token.as_ref());
        self.require_admin(token.ok_or_else(Failure::not_found)?, &self.credentials().all()).await?;
        self.require_method(Method::Get)?;
        json(200, &json!(Registry(self).online().await?))
    }

    pub async fn admin_api(&mut self, path: &[&str]) -> Outcome {
        self.require_admin(&self.admin_token()?, &self.bearer()).await?;
        let answer = match (self.request.method(), path) {
            (Method::Get, []) => json!(Registry(self).list().await?),
            (Method::Post, []) => {
                let NewDevice { device_id, token } = self.json_body().await?;
                json!(Registry(self).set_token(device_id.trim(), token.as_ref().map(Secret::expose)).await?)
            }
            (Method::Delete, [id]) => json!({"ok": true, "removed": Registry(self).remove(id).await?}),
            (Method::Post, [id, "rotate"]) => json!(Registry(self).rotate(id).await?),
            (Method::Post, [id, action @ ("disable" | "enable")]) => {
                Registry(self).set_disabled(id, *action == "disable").await?;
                json!({"ok": true, "disabled": *action == "disable"})
            }
            (Method::Get, [id, "clients"]) => json!({"clients": Registry(self).callers(id).await?}),
            (_, []) => return Err(http::Response::method_not_allowed("GET, POST").into()),
            (_, [_]) => return Err(http::Response::method_not_allowed("DELETE").into()),
            (_, [_, "rotate" | "disable" | "enable"]) => return Err(http::Response::method_not_allowed("POST").into()),
            (_, [_, "clients"]) => return Err(http::Response::method_not_allowed("GET").into()),
            _ => return Err(Failure::not_found()),
        };
        json(200, &answer)
    }

    pub async fn admin_page(&mut self) -> Outcome {
        let admin_token = self.admin_token()?;
        let login = self.admin_login(&admin_token).await?;
        if self.request.method() == Method::Get {
            if login.is_none() {
                match self.require_secret(&admin_token, &self.bearer()) {
                    Err(failure) if failure.is_unauthorized() => return pages::show(401, pages::admin::login(None)),
                    checked => checked?,
                }
            }
            return self.device_list(login.as_ref(), 200, None).await;
        }
        self.require_method(Method::Post)?;
        let form = self.own_form().await?;
        if form.get("action") == Some("login") {
            return self.log_admin_in(&admin_token, &form).await;
        }
        match &login {
            Some(login) => require_form_key(&form, login)?,
            None if self.require_secret(&admin_token, &self.bearer()).is_ok() => {}
            None => return pages::show(401, pages::admin::login(Some("Your login has ended. Nothing was changed."))),
        }
        if let (Some("logout"), Some(login)) = (form.get("action"), &login) {
            directory::run(self.env, Query::LogOut(login_digest(&admin_token, login))).await?;
            return self.redirect_with_login(HOME, Role::Admin, None);
        }
        match self.manage(&form).await {
            Err(Failure::Refused(refusal)) => {
                self.device_list(login.as_ref(), refusal.status, Some(&pages::reason(&refusal))).await
            }
            outcome => outcome,
        }
    }

    async fn manage(&self, form: &Parameters) -> Outcome {
        let (registry, id) = (Registry(self), form.get("device").unwrap_or_default().trim());
        match form.require("action")? {
            "add" if registry.exists(id).await? => {
                return Err(Failure::new(409, &format!("there is already a device {id}; rotate its token instead")));
            }
            "add" => return pages::show(200, pages::admin::pairing(&registry.set_token(id, None).await?)),
            "rotate" => return pages::show(200, pages::admin::pairing(&registry.rotate(id).await?)),
            "clients" => return pages::show(200, pages::admin::callers(id, &registry.callers(id).await?)),
            action @ ("disable" | "enable") => registry.set_disabled(id, action == "disable").await?,
            "remove" => drop(registry.remove(id).await?),
            _ => return Err(Failure::new(400, "unknown action")),
        }
        pages::redirect(HOME)
    }

    async fn device_list(&self, login: Option<&Token>, status: u16, problem: Option<&str>) -> Outcome {
        let key = login.map(form_key).unwrap_or_default();
        pages::show(status, pages::admin::devices(&Registry(self).list().await?, &key, problem))
    }

    async fn log_admin_in(&self, admin_token: &Secret, form: &Parameters) -> Outcome {
        let typed = Secret::new(form.get("token").unwrap_or_default().trim());
        match self.require_secret(admin_token, &[typed]) {
            Err(failure) if failure.is_unauthorized() => {
                return pages::show(401, pages::admin::login(Some("That is not the admin token.")));
            }
            checked => checked?,
        }
        let login = self.mint(Kind::Login, "admin")?;
        directory::run(self.env, Query::LogIn(login_digest(admin_token, &login))).await?;
        self.redirect_with_login(HOME, Role::Admin, Some(&login))
    }

    async fn require_admin(&self, admin_token: &Secret, presented: &[Secret]) -> Outcome<()> {
        if presented.is_empty() && self.admin_login(admin_token).await?.is_some() {
            return self.require_own_origin();
        }
        self.require_secret(admin_token, presented)
    }

    async fn admin_login(&self, admin_token: &Secret) -> Outcome<Option<Token>> {
        let Some(login) = self.login(Role::Admin)? else { return Ok(None) };
        Ok(directory::run(self.env, Query::FindLogin(login_digest(admin_token, &login))).await?.then_some(login))
    }

    fn admin_token(&self) -> Outcome<Secret> {
        self.settings
            .admin_token
            .clone()
            .ok_or_else(|| Failure::new(404, "not found; set ADMIN_TOKEN to use this route"))
    }

    fn bearer(&self) -> Vec<Secret> {
        self.header("authorization").as_deref().and_then(http::bearer).map(Secret::new).into_iter().collect()
    }
}
