//! The cookies of the admin's and the owner's pages, and the defences against forged forms.

use crate::incoming::{Failure, Incoming, Outcome};
use crate::pages;
use browser_mcp_access::account::LOGIN_MS;
use browser_mcp_access::oauth::Parameters;
use browser_mcp_access::token::{Digest, Kind, Token};
use browser_mcp_protocol::Secret;

#[derive(Clone, Copy)]
pub enum Role {
    Admin,
    Owner,
}

/// A hidden field of every form behind a login. Another site cannot read the cookie that it derives from.
pub fn form_key(login: &Token) -> String {
    Digest::of("form key", login.expose()).as_str().into()
}

impl Incoming<'_> {
    /// The cookie, if this gateway minted it. Whether it has ended is for its object to say.
    pub fn login(&self, role: Role) -> Outcome<Option<Token>> {
        let (name, seal) = (self.cookie_name(role), self.seal()?);
        let cookies = self.header("cookie").unwrap_or_default();
        let values = cookies.split(';').filter_map(|cookie| cookie.trim().strip_prefix(&name)?.strip_prefix('='));
        Ok(values.filter_map(|value| Token::read(value, &seal)).find(|token| token.kind == Kind::Login))
    }

    /// Goes to `path` with the cookie set, or cleared.
    pub fn redirect_with_login(&self, path: &str, role: Role, login: Option<&Token>) -> Outcome {
        let (value, seconds) = login.map_or(("", 0), |login| (login.expose(), LOGIN_MS / 1000));
        let (name, secure) = (self.cookie_name(role), if self.is_secure() { "; Secure" } else { "" });
        let cookie = format!("{name}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Strict{secure}");
        let response = pages::redirect(path)?;
        response.headers().set("set-cookie", &cookie)?;
        Ok(response)
    }

    /// A browser names the origin of every POST, and no page can forge it.
    pub fn require_own_origin(&self) -> Outcome<()> {
        if self.header("origin").is_some_and(|origin| origin != self.origin) {
            return Err(Failure::new(403, &format!("this request came from a page outside {}", self.origin)));
        }
        Ok(())
    }

    pub async fn own_form(&mut self) -> Outcome<Parameters> {
        self.require_own_origin()?;
        self.form().await
    }

    fn cookie_name(&self, role: Role) -> String {
        // The prefix stops a sibling host, such as another Worker of the account, from planting the cookie.
        let prefix = if self.is_secure() { "__Host-" } else { "" };
        match role {
            Role::Admin => format!("{prefix}bmcp-admin"),
            Role::Owner => format!("{prefix}bmcp-owner"),
        }
    }

    fn is_secure(&self) -> bool {
        self.origin.starts_with("https://")
    }
}

pub fn require_form_key(form: &Parameters, login: &Token) -> Outcome<()> {
    if Secret::new(form_key(login)).matches(form.get("key").unwrap_or_default()) {
        return Ok(());
    }
    Err(Failure::new(403, "this form is from another login; reload the page and try again"))
}
