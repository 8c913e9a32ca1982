//! Slows the guessing of the master password.

use super::{Asker, load, save};
use crate::browser::{Area, Browser};
use crate::error::{Result, refuse};
use serde::{Deserialize, Serialize};

const KEY: &str = "vaultGuesses";
const FREE_TRIES: u32 = 3;
const FIRST_WAIT_MS: u64 = 5000;
const LONGEST_WAIT_MS: u64 = 15 * 60_000;

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Misses {
    count: u32,
    last_at: u64,
}

/// Counted apart, so that an agent cannot keep the owner out.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Guesses {
    agents: Misses,
    owner: Misses,
}

/// Counts a try as a miss before it is made, so that neither cancelling it nor stopping the worker gives a free one.
pub async fn charge(browser: &Browser, asker: Asker) -> Result<()> {
    let mut guesses: Guesses = load(browser, Area::Local, KEY).await?;
    let misses = if asker == Asker::Owner { &mut guesses.owner } else { &mut guesses.agents };
    let now = browser.now();
    let wait =
        misses.count.checked_sub(FREE_TRIES).map_or(0, |extra| (FIRST_WAIT_MS << extra.min(20)).min(LONGEST_WAIT_MS));
    // A clock that was set back must not lengthen the wait.
    misses.last_at = misses.last_at.min(now);
    let left = (misses.last_at + wait).saturating_sub(now);
    if left == 0 {
        *misses = Misses { count: misses.count.saturating_add(1), last_at: now };
    }
    save(browser, Area::Local, KEY, &guesses).await?;
    if left > 0 {
        refuse!("Too many wrong master passwords, so this one was not tried. Try again in {} s.", left.div_ceil(1000));
    }
    Ok(())
}

pub async fn forgive(browser: &Browser) {
    // A failure leaves only a longer wait than is due.
    browser.erase(Area::Local, &[KEY.into()]).await.ok();
}
