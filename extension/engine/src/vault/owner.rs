//! Answers the owner's Vault page. Nothing here can be reached over a link.

use super::entries::{Entry, merge, origin_of};
use super::format::Record;
use super::import::{self, Parsed, Reason};
use super::store::{Asker, Settings, State, Vault};
use crate::Engine;
use crate::error::{Error, Result, refuse};
use crate::text::quote;
use serde::Deserialize;
use serde_json::{Value, json};
use std::{collections::BTreeMap, rc::Rc};

#[derive(Deserialize)]
struct Place {
    origin: String,
    name: String,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
enum Command {
    State,
    Create {
        master: String,
    },
    Unlock {
        master: String,
    },
    Lock,
    Read {
        at: Place,
    },
    /// Replaces the entry `at`, or adds one.
    Save {
        at: Option<Place>,
        entry: Entry,
    },
    Delete {
        at: Place,
    },
    ChangeMaster {
        current: String,
        master: String,
    },
    Configure {
        settings: Settings,
    },
    Backup,
    Restore {
        text: String,
        master: String,
    },
    Import {
        text: String,
    },
    Erase,
}

pub async fn owner(engine: &Rc<Engine>, message: Value) -> std::result::Result<Value, String> {
    // The parser's own message could quote a secret.
    let command = Command::deserialize(message).map_err(|_| "The vault does not know that message.")?;
    let (vault, is_use) = (Vault::of(engine), !matches!(command, Command::State));
    let answer = obey(engine, &vault, command).await.map_err(|error| error.message)?;
    if is_use {
        vault.renew().await;
    }
    Ok(answer)
}

async fn obey(engine: &Engine, vault: &Vault, command: Command) -> Result<Value> {
    match command {
        Command::State => return Ok(view(vault.state().await?)),
        Command::Read { at } => return Ok(json!(Entry::pick(&vault.entries().await?, &at.origin, Some(&at.name))?)),
        Command::Backup => return Ok(json!(vault.backup().await?)),
        Command::Restore { text, master } => return restore(engine, vault, &text, &master).await,
        Command::Import { text } => return import(vault, &text, engine.browser.now()).await,
        Command::Create { master } => vault.create(&master, Asker::Owner).await?,
        Command::Unlock { master } => vault.unlock(&master, Asker::Owner).await?,
        Command::Lock => vault.lock().await?,
        Command::Save { at, entry } => save(vault, at, Entry { updated_at: engine.browser.now(), ..entry }).await?,
        Command::Delete { at } => vault.change(|entries| remove(entries, &at)).await?,
        Command::ChangeMaster { current, master } => vault.change_master(&current, &master).await?,
        Command::Configure { settings } => vault.configure(settings).await?,
        Command::Erase => vault.erase().await?,
    }
    Ok(json!({}))
}

fn view(State { initialized, settings, entries, locks_at }: State) -> Value {
    let row = |entry: &Entry| json!({"origin": entry.origin, "name": entry.name, "username": entry.username, "hasCode": !entry.totp.is_empty()});
    let rows = entries.map(|entries| entries.iter().map(row).collect::<Vec<_>>());
    json!({"initialized": initialized, "settings": settings, "entries": rows, "locksAt": locks_at})
}

fn remove(entries: &mut Vec<Entry>, at: &Place) -> Result<()> {
    let found = entries.iter().position(|entry| entry.is(&at.origin, &at.name));
    found
        .map(|index| drop(entries.remove(index)))
        .ok_or_else(|| Error::refused("That login has been deleted meanwhile."))
}

async fn save(vault: &Vault, at: Option<Place>, mut entry: Entry) -> Result<()> {
    for text in [&mut entry.name, &mut entry.username, &mut entry.url, &mut entry.totp] {
        *text = text.trim().to_owned();
    }
    entry.origin = origin_of(&entry.url)?;
    if entry.name.is_empty() {
        entry.name = Entry::default_name(&entry.username);
    }
    entry.check()?;
    let put = |entries: &mut Vec<Entry>| {
        // An edit outlasts a deletion made meanwhile, so that what was typed is not lost.
        entries.retain(|old| !at.as_ref().is_some_and(|at| old.is(&at.origin, &at.name)));
        if entries.iter().any(|old| old.is(&entry.origin, &entry.name)) {
            refuse!("{} already has a login named {}. Choose another name.", entry.origin, quote(&entry.name, 200));
        }
        entries.push(entry);
        Ok(())
    };
    vault.change(put).await
}

async fn restore(engine: &Engine, vault: &Vault, text: &str, master: &str) -> Result<Value> {
    let Ok(json) = serde_json::from_str(text.trim_start_matches('\u{feff}')) else {
        refuse!("This file is not a vault backup, or is cut short. A backup is the .json file that this page saves.")
    };
    let record = Record::read(json, "This file")?;
    let Some(incoming) = record.open(&record.kdf.derive(&engine.browser, master).await?) else {
        refuse!("That is not the master password of this backup, or the file has been altered.")
    };
    vault.adopt(master).await?;
    let added = vault.change(|entries| Ok(merge(entries, incoming))).await?;
    let count = added.iter().filter(|is_new| **is_new).count();
    Ok(json!({"added": count, "present": added.len() - count}))
}

async fn import(vault: &Vault, text: &str, now: u64) -> Result<Value> {
    let Parsed { rows, mut skipped, without_code } = import::parse(text)?;
    let incoming = rows.iter().flat_map(|(_, entries)| entries).map(|entry| Entry { updated_at: now, ..entry.clone() });
    let mut added = vault.change(|entries| Ok(merge(entries, incoming.collect()))).await?.into_iter();
    let mut count = 0;
    for (line, entries) in &rows {
        match added.by_ref().take(entries.len()).filter(|is_new| *is_new).count() {
            0 => skipped.push((*line, Reason::Duplicate)),
            new => count += new,
        }
    }
    let mut reasons: BTreeMap<_, Vec<_>> = BTreeMap::new();
    skipped.into_iter().for_each(|(line, reason)| reasons.entry(reason).or_default().push(line));
    let skipped: Vec<_> =
        reasons.into_iter().map(|(reason, lines)| json!({"reason": reason, "lines": lines})).collect();
    Ok(json!({"added": count, "skipped": skipped, "withoutCode": without_code}))
}
