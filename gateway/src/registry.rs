//! What the admin can do to devices, for both the page and the API.

use crate::auth::require_device_id;
use crate::device::DeviceStub;
use crate::directory::{self, Entry, Query};
use crate::incoming::{Failure, Incoming, Outcome};
use browser_mcp_access::account::{AdminCommand, Command, Status};
use browser_mcp_access::callers::Caller;
use browser_mcp_access::token::{Digest, Kind, pairing_string};
use futures::{StreamExt, TryStreamExt, stream};
use serde::Serialize;
use std::collections::BTreeSet;

/// Each device listed costs a request to its object, and Cloudflare's free plan allows a Worker 1,000 of those.
const PAGE: u32 = 400;
const CHECKS_AT_ONCE: usize = 6;
const MAX_TOKEN_BYTES: usize = 1024;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Listed {
    pub device_id: String,
    pub online: bool,
    pub disabled: bool,
    pub grants: usize,
}

#[derive(Serialize)]
pub struct Page<T> {
    pub devices: Vec<T>,
    /// The `after` of the next page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

/// The only time that a device's token is shown.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Issued {
    ok: bool,
    pub device_id: String,
    pub token: String,
    pub pairing: String,
    pub mcp_url: String,
}

/// Only for a request that has proved the admin token.
pub struct Registry<'a>(pub &'a Incoming<'a>);

impl Registry<'_> {
    pub async fn list(&self) -> Outcome<Page<Listed>> {
        let after = self.0.query("after").unwrap_or_default();
        let mut ids: BTreeSet<String> = self.entries(false).await?.into_iter().map(|entry| entry.id).collect();
        ids.extend(self.0.settings.device_ids().filter(|id| **id > after).cloned());
        let ids: Vec<String> = ids.into_iter().take(PAGE as usize).collect();
        let next = ids.get(PAGE as usize - 1).cloned();
        let inspect = async |device_id: String| {
            let Status { exists, online, disabled, grants } = self.tell(&device_id, AdminCommand::Inspect).await?;
            Outcome::Ok(exists.then_some(Listed { device_id, online, disabled, grants }))
        };
        let devices: Vec<_> = stream::iter(ids).map(inspect).buffered(CHECKS_AT_ONCE).try_collect().await?;
        Ok(Page { devices: devices.into_iter().flatten().collect(), next })
    }

    /// A deploy closes sockets without notice, so only each device's own object knows whether it is online.
    pub async fn online(&self) -> Outcome<Page<String>> {
        let entries = self.entries(true).await?;
        let next = entries.get(PAGE as usize - 1).map(|entry| entry.id.clone());
        let check = async |entry: Entry| {
            if self.tell(&entry.id, AdminCommand::Inspect).await?.online {
                return Outcome::Ok(Some(entry.id));
            }
            directory::run(self.0.env, Query::Left(entry)).await?;
            Ok(None)
        };
        let devices: Vec<_> = stream::iter(entries).map(check).buffered(CHECKS_AT_ONCE).try_collect().await?;
        Ok(Page { devices: devices.into_iter().flatten().collect(), next })
    }

    /// Creates the device, or replaces its token. Without `chosen`, a token is minted.
    pub async fn set_token(&self, id: &str, chosen: Option<&str>) -> Outcome<Issued> {
        require_device_id(id)?;
        let token = match chosen.map(str::trim) {
            None => self.0.mint(Kind::Device, id)?.expose().to_owned(),
            Some(token)
                if (1..=MAX_TOKEN_BYTES).contains(&token.len())
                    && token.bytes().all(|byte| byte.is_ascii_graphic()) =>
            {
                token.into()
            }
            Some(_) => {
                let rule = "a token is 1 to 1,024 ASCII characters without spaces; leave it out to have one made";
                return Err(Failure::new(400, rule));
            }
        };
        let digest = Digest::of(id, &token);
        // Listed first, so that no failure leaves a working device that the admin cannot see.
        directory::run(self.0.env, Query::Add(id.into(), chosen.map(|_| digest.clone()))).await?;
        self.tell(id, AdminCommand::SetToken(digest)).await?;
        let origin = &self.0.origin;
        let (pairing, mcp_url) = (pairing_string(origin, id, &token), format!("{origin}/mcp/{id}"));
        Ok(Issued { ok: true, device_id: id.into(), token, pairing, mcp_url })
    }

    pub async fn rotate(&self, id: &str) -> Outcome<Issued> {
        self.require(id).await?;
        self.set_token(id, None).await
    }

    pub async fn set_disabled(&self, id: &str, disabled: bool) -> Outcome<()> {
        self.require(id).await?;
        self.tell(id, AdminCommand::SetDisabled(disabled)).await.map(drop)
    }

    /// Says whether there was such a device.
    pub async fn remove(&self, id: &str) -> Outcome<bool> {
        let existed = self.exists(id).await?;
        if existed {
            self.tell(id, AdminCommand::Remove).await?;
            crate::files::remove_all(self.0.env, id).await?;
        }
        directory::run(self.0.env, Query::Remove(id.into())).await?;
        Ok(existed)
    }

    pub async fn callers(&self, id: &str) -> Outcome<Vec<Caller>> {
        self.require(id).await?;
        Ok(DeviceStub::new(self.0.env, id)?.callers().await?)
    }

    /// A mistyped ID must not create an object, so the object is asked last.
    pub async fn exists(&self, id: &str) -> Outcome<bool> {
        require_device_id(id)?;
        let is_known =
            self.0.settings.device_token(id).is_some() || directory::run(self.0.env, Query::Find(id.into())).await?;
        Ok(is_known && self.tell(id, AdminCommand::Inspect).await?.exists)
    }

    async fn require(&self, id: &str) -> Outcome<()> {
        if self.exists(id).await? { Ok(()) } else { Err(Failure::new(404, "no such device")) }
    }

    async fn entries(&self, connected_only: bool) -> Outcome<Vec<Entry>> {
        let after = self.0.query("after").unwrap_or_default();
        Ok(directory::rows(self.0.env, Query::Page { after, limit: PAGE, connected_only }).await?)
    }

    async fn tell(&self, id: &str, command: AdminCommand) -> Outcome<Status> {
        DeviceStub::new(self.0.env, id)?.command(&Command::Admin(command)).await
    }
}
