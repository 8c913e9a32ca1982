//! Keeps the log in `storage.local`. No call waits for this.

use super::journal::{Index, Journal, Unsaved, VERSION};
use crate::Engine;
use crate::browser::Area;
use crate::sync::Queue;
use serde_json::{Map, Value, json};
use std::rc::Rc;

const KEY: &str = "activity";
/// Gathers a burst of calls into one write, and is done before `extension reload` takes effect.
const WRITE_DELAY_MS: u64 = 200;

#[derive(Default)]
struct Writer {
    is_due: bool,
    /// Why what is stored must be left as it is.
    hands_off: Option<String>,
    failure: Option<String>,
    queue: Rc<Queue>,
}

fn page_key(number: u64) -> String {
    format!("{KEY}:{number}")
}

pub async fn restore(engine: &Engine) {
    let hands_off = match engine.browser.load::<Value>(Area::Local, KEY).await {
        Err(error) => Some(format!("The stored log could not be read ({})", error.message)),
        Ok(Some(stored)) if stored.get("version").and_then(Value::as_u64) > Some(VERSION.into()) => {
            Some("The stored log is from a later version of the extension".to_owned())
        }
        Ok(stored) => {
            let index: Option<Index> = stored.and_then(|stored| serde_json::from_value(stored).ok());
            engine.slots.get::<Journal>().replace(Journal::from_index(index.unwrap_or_default()));
            None
        }
    };
    engine.slots.get::<Writer>().borrow_mut().hands_off =
        hands_off.map(|why| format!("{why}, and is left untouched. New entries last until the extension restarts."));
}

pub fn problem(engine: &Engine) -> Option<String> {
    let writer = engine.slots.get::<Writer>();
    let writer = writer.borrow();
    writer.hands_off.clone().or(writer.failure.clone())
}

pub fn write_soon(engine: &Rc<Engine>) {
    let writer = engine.slots.get::<Writer>();
    if std::mem::replace(&mut writer.borrow_mut().is_due, true) {
        return;
    }
    let own = engine.clone();
    engine.browser.spawn(async move {
        own.browser.sleep(WRITE_DELAY_MS).await;
        writer.borrow_mut().is_due = false;
        write(&own).await.ok();
    });
}

async fn write(engine: &Engine) -> Result<(), String> {
    let (writer, journal) = (engine.slots.get::<Writer>(), engine.slots.get::<Journal>());
    let queue = writer.borrow().queue.clone();
    let _turn = queue.turn().await;
    let Unsaved { changed, dropped } = std::mem::take(&mut journal.borrow_mut().unsaved);
    writer.borrow().hands_off.clone().map_or(Ok(()), Err)?;
    let mut items = Map::from_iter([(KEY.to_owned(), json!(journal.borrow().index()))]);
    items.extend(changed.iter().map(|number| (page_key(*number), json!(journal.borrow().page(*number)))));
    let stale: Vec<_> = dropped.iter().copied().map(page_key).collect();
    // Pages go before the index forgets them, so that a stop in between leaves none behind.
    let written = async {
        if !stale.is_empty() {
            engine.browser.erase(Area::Local, &stale).await?;
        }
        engine.browser.call("storage.local.set", json!([items])).await
    };
    let failure = written.await.err().map(|error| format!("The log could not be saved: {}", error.message));
    if failure.is_some() {
        let unsaved = &mut journal.borrow_mut().unsaved;
        unsaved.changed.extend(changed.into_iter().filter(|number| !unsaved.dropped.contains(number)));
        unsaved.dropped.extend(dropped);
    }
    writer.borrow_mut().failure.clone_from(&failure);
    failure.map_or(Ok(()), Err)
}

/// Reads the pages that earlier service workers wrote.
pub async fn read_all(engine: &Engine) -> Result<(), String> {
    let journal = engine.slots.get::<Journal>();
    let numbers = journal.borrow().unread();
    if numbers.is_empty() {
        return Ok(());
    }
    let keys: Vec<_> = numbers.iter().copied().map(page_key).collect();
    let stored = engine.browser.call("storage.local.get", json!([keys])).await;
    let mut stored = stored.map_err(|error| format!("The log could not be read: {}", error.message))?;
    for (number, key) in numbers.into_iter().zip(keys) {
        let entries = stored.get_mut(key).and_then(|page| serde_json::from_value(page.take()).ok());
        journal.borrow_mut().read(number, entries.unwrap_or_default());
    }
    Ok(())
}

pub async fn clear(engine: &Engine) -> Result<(), String> {
    engine.slots.get::<Writer>().borrow().hands_off.clone().map_or(Ok(()), Err)?;
    engine.slots.get::<Journal>().borrow_mut().clear();
    write(engine).await
}
