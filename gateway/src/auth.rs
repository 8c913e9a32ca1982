//! Who may connect as a device, call one, or list them.

use crate::runtime::header;
use crate::settings::Settings;
use browser_mcp_protocol::tunnel::Grant;
use browser_mcp_protocol::{Secret, http};
use worker::{Request, Url};

/// The tokens that a request carries.
pub struct Credentials {
    /// `Authorization: Bearer` and `?auth=`.
    general: Vec<Secret>,
    /// `X-Device-Token` and `?token=`.
    device: Vec<Secret>,
}

impl Credentials {
    pub fn read(request: &Request, url: &Url) -> Self {
        let gather = |from_header: Option<&str>, parameter: &str| {
            let from_query = url.query_pairs().find(|(name, _)| name == parameter).map(|(_, value)| value);
            // A base64 token pasted into a URL has its plus signs decoded as spaces.
            let with_plus = from_query.as_deref().map(|token| token.replace(' ', "+"));
            let tokens = [from_header, from_query.as_deref(), with_plus.as_deref()];
            tokens.into_iter().flatten().map(|token| Secret::new(token.trim())).collect()
        };
        Self {
            general: gather(header(request, "authorization").as_deref().and_then(http::bearer), "auth"),
            device: gather(header(request, "x-device-token").as_deref(), "token"),
        }
    }

    pub fn opens_tunnel(&self, settings: &Settings, id: &str) -> bool {
        holds(self.all(), settings.device_token(id))
    }

    pub fn grant(&self, settings: &Settings, id: &str) -> Option<Grant> {
        let device_token = settings.device_token(id);
        let is_owner = match &settings.gateway_token {
            Some(token) => holds(&self.general, Some(token)) & holds(&self.device, device_token),
            None => holds(self.all(), device_token),
        };
        is_owner.then(Grant::owner)
    }

    pub fn is_admin(&self, settings: &Settings) -> bool {
        holds(self.all(), settings.admin_token.as_ref())
    }

    fn all(&self) -> impl Iterator<Item = &Secret> {
        self.general.iter().chain(&self.device)
    }
}

/// Does the same work when no token is expected, so that timing does not reveal which devices exist.
fn holds<'a>(presented: impl IntoIterator<Item = &'a Secret>, expected: Option<&Secret>) -> bool {
    let decoy = Secret::new("");
    let target = expected.unwrap_or(&decoy);
    presented.into_iter().fold(false, |found, token| found | (token == target)) & expected.is_some()
}
