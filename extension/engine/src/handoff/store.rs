//! What outlives the service worker. Tab ids die with the browser, and so do the locks; its history does not.

use super::{Desk, Handoff, Period};
use crate::Engine;
use crate::browser::{Area, Browser, TabId, parse};
use crate::error::{Result, refuse};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

pub const VERSION: u32 = 1;
const HANDOFFS_KEY: &str = "handoffs";
const PERIODS_KEY: &str = "handoffPeriods";
const MAX_HANDOFFS: usize = 50;
const MAX_PERIODS: usize = 1000;

#[derive(Default, Serialize, Deserialize)]
struct Handoffs {
    handoffs: Vec<Handoff>,
    page: Option<TabId>,
}

#[derive(Default, Deserialize)]
struct Periods {
    periods: Vec<Period>,
}

pub async fn load<T: DeserializeOwned>(browser: &Browser, area: Area, key: &str) -> Result<Option<T>> {
    let Some(record) = browser.load::<Value>(area, key).await? else { return Ok(None) };
    if record.get("version") != Some(&json!(VERSION)) {
        refuse!("The stored `{key}` is from another version of the extension, and was left as it is.");
    }
    parse(key, record).map(Some)
}

pub async fn restore(engine: &Engine) {
    let (handoffs, periods) = futures::join!(
        load::<Handoffs>(&engine.browser, Area::Session, HANDOFFS_KEY),
        load::<Periods>(&engine.browser, Area::Local, PERIODS_KEY)
    );
    let desk = Desk::of(engine);
    let mut desk = desk.borrow_mut();
    match handoffs.map(Option::unwrap_or_default) {
        Ok(stored) => (desk.handoffs, desk.page) = (stored.handoffs, stored.page),
        Err(error) => desk.fault = Some(error.message),
    }
    desk.periods = periods.ok().flatten().unwrap_or_default().periods;
}

pub async fn save(engine: &Engine) -> Result<()> {
    let (browser, desk) = (&engine.browser, Desk::of(engine));
    let handoffs = {
        let mut desk = desk.borrow_mut();
        let excess = desk.handoffs.len().saturating_sub(MAX_HANDOFFS);
        desk.handoffs.extract_if(.., |handoff| handoff.is_over).take(excess).for_each(drop);
        let excess = desk.periods.len().saturating_sub(MAX_PERIODS);
        desk.periods.drain(..excess);
        json!({"version": VERSION, "handoffs": desk.handoffs, "page": desk.page})
    };
    browser.save(Area::Session, HANDOFFS_KEY, &handoffs).await?;
    load::<Periods>(browser, Area::Local, PERIODS_KEY).await?;
    let periods = json!({"version": VERSION, "periods": desk.borrow().periods});
    browser.save(Area::Local, PERIODS_KEY, &periods).await
}
