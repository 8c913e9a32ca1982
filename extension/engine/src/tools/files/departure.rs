//! Moving a download to the gateway: `download destination=gateway`.

use super::download::{Item, readable_url};
use super::gateway::{DAY_MS, File, Gateway, Upload};
use super::ownership::Claim;
use super::store;
use crate::tools::prelude::*;
use futures::FutureExt;
use futures::future::{LocalBoxFuture, Shared};
use std::collections::HashMap;
use url::Url;

const MAX_BYTES: u64 = 200 << 20;
const MAX_DAYS: f64 = 7.0;
const MAX_AGE_MS: u64 = 10 * 60_000;
const READ_BYTES: u64 = 4 << 20;
/// Kept back from the call's time for removing the local file.
const SPARE_MS: u64 = 3000;

/// The gateway's file, and whether it went by way of the local server's store.
type Transfer = Shared<LocalBoxFuture<'static, Result<(File, bool)>>>;

/// By download. A transfer outlasts its call, as a slow link needs longer than a call may take.
#[derive(Default)]
struct Transfers(HashMap<i64, Transfer>);

pub struct Departure {
    gateway: Gateway,
    lifetime_ms: u64,
}

impl Departure {
    pub fn plan(call: &Call, expiry_days: Option<f64>) -> Result<Self> {
        let days = expiry_days.unwrap_or(MAX_DAYS);
        if !(days > 0.0 && days <= MAX_DAYS) {
            refuse!("`expiry_days` must be above 0 and at most {MAX_DAYS}, not {days}.");
        }
        Ok(Self { gateway: Gateway::of(call)?, lifetime_ms: (days * DAY_MS as f64).ceil() as u64 })
    }

    pub async fn carry_out(self, call: &Call, item: &Item, claim: &Claim) -> Result<Object> {
        let kept = |error: Error| {
            error.reword(|why| format!("{why}. The download stays on the device as {}.", quote(&item.filename, 500)))
        };
        let (file, was_copied) = self.transfer(call, item, claim).await.map_err(kept)?;
        let removal = async {
            call.browser.call("downloads.removeFile", json!([item.id])).await?;
            call.browser.call("downloads.erase", json!([{"id": item.id}])).await
        };
        let remove_error = removal.await.err().map(|error| error.message);
        if was_copied {
            call.note("It went by way of the local server, whose store keeps a copy for 24 hours.");
        }
        let manage_url = self.gateway.manage_url();
        let result = json!({
            "saved_to": "gateway",
            "file": {
                "id": file.id, "name": file.name, "size": file.size, "content_type": file.content_type,
                "expires_at": file.expires_at, "protected": true,
            },
            "page_url": format!("{manage_url}/{}", file.id),
            "manage_url": manage_url,
            "note": "Only the owner can open page_url, or share it from manage_url. file_read and upload take file.id.",
            "source": bare_source(&item.url),
            "removed_from_device": remove_error.is_none(),
        });
        let mut result = result.as_object().cloned().unwrap_or_default();
        result.extend(remove_error.map(|why| ("remove_error".to_owned(), why.into())));
        Ok(result)
    }

    async fn transfer(&self, call: &Call, item: &Item, claim: &Claim) -> Result<(File, bool)> {
        let transfers = call.engine.slots.get::<Transfers>();
        let running = transfers.borrow().0.get(&item.id).cloned();
        let transfer = match running {
            Some(transfer) => transfer,
            None => {
                check_may_leave(item, claim, call.browser.now())?;
                let sending = send(Call::new(call.origin()), self.gateway.clone(), item.clone(), self.lifetime_ms);
                let transfer = sending.boxed_local().shared();
                transfers.borrow_mut().0.insert(item.id, transfer.clone());
                call.browser.spawn(transfer.clone().map(drop));
                transfer
            }
        };
        let Some(outcome) = call.browser.within(call.time_left().saturating_sub(SPARE_MS), transfer).await else {
            let message =
                "The file is still on its way to the gateway. Use action=latest destination=gateway to wait for it";
            return Err(Error::new(Kind::Timeout, message));
        };
        transfers.borrow_mut().0.remove(&item.id);
        outcome
    }
}

fn check_may_leave(item: &Item, claim: &Claim, now: u64) -> Result<()> {
    // Without the debugger the owner is inferred, which is too little for deleting a file that may be the person's.
    if !claim.witnessed {
        refuse!("Only a download that the debugger saw begin in your tab can go to the gateway");
    }
    if now.saturating_sub(claim.at) > MAX_AGE_MS {
        refuse!("Only a download that began in the last 10 minutes can go to the gateway");
    }
    if !(1..=MAX_BYTES).contains(&item.size()) {
        refuse!("The file has {} bytes, and the gateway takes from 1 byte to 200 MiB", item.size());
    }
    Ok(())
}

async fn send(call: Call, gateway: Gateway, item: Item, lifetime_ms: u64) -> Result<(File, bool)> {
    let (name, mime, size) = (item.name(), item.mime(), item.size());
    let mut upload = Upload::new(gateway, call.browser.clone(), name, mime, lifetime_ms).await?;
    match readable_url(&call, &item).await {
        Ok(url) => Ok((upload.send_saved(&url, size, || call.engine.check_not_stopped()).await?, false)),
        Err(_) if store::has_local(&call) => {
            let copy = store::import(&call, &item.filename, name, mime, size).await?;
            for offset in (0..size).step_by(READ_BYTES as usize) {
                call.engine.check_not_stopped()?;
                upload.write(&store::read(&call, &copy.id, offset, READ_BYTES).await?.1).await?;
            }
            Ok((upload.finish_file().await?, true))
        }
        Err(error) => Err(error.reword(|why| format!("The file was saved, but {why}"))),
    }
}

/// Without what often holds a secret: the query, the fragment, a login, or a `data:` URL's content.
fn bare_source(address: &str) -> String {
    match Url::parse(address) {
        Ok(url) if url.has_host() => clip(&format!("{}{}", url.origin().ascii_serialization(), url.path()), 300),
        Ok(url) => format!("{}:", url.scheme()),
        Err(_) => String::new(),
    }
}
