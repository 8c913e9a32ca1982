//! Locking, unlocking and changing the vault.
//!
//! Storage holds the truth. Every change takes its turn, starts from the stored record and ends in one write of one key,
//! so a race, a cancelled call or a stopped worker leaves either the old vault or the new.

use super::entries::{Entry, MAX_ENTRIES};
use super::format::{Kdf, Key, Record};
use super::scrub::Scrubber;
use super::{guessing, load, save, unsaved};
use crate::Engine;
use crate::browser::{Area, Browser};
use crate::error::{Error, Result, refuse};
use crate::sync::{Queue, Turn};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::{cell::RefCell, rc::Rc};

const RECORD_KEY: &str = "vault";
const SETTINGS_KEY: &str = "vaultSettings";
const SESSION_KEY: &str = "vaultKey";
const MAX_MASTER_CHARACTERS: usize = 1024;
/// A timer stands still while the machine sleeps, so the clock is looked at this often.
const WATCH_MS: u64 = 20_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Asker {
    Agent,
    Owner,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    pub auto_lock_minutes: u64,
    /// Whether agents may use `init`, `unlock` and `set`.
    pub secrets_over_links: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { auto_lock_minutes: 5, secrets_over_links: true }
    }
}

/// Kept in `storage.session`, which is memory that outlives the service worker.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Session {
    key: Option<Key>,
    from: u64,
    until: u64,
}

#[derive(Default)]
struct Memory {
    queue: Rc<Queue>,
    session: Session,
    /// The entries of the record that has this nonce.
    opened: Option<(String, Rc<Vec<Entry>>)>,
    scrubber: Rc<Scrubber>,
    is_watched: bool,
}

pub struct State {
    pub initialized: bool,
    pub settings: Settings,
    /// While it is unlocked.
    pub entries: Option<Rc<Vec<Entry>>>,
    pub locks_at: u64,
}

pub fn scrubber(engine: &Engine) -> Rc<Scrubber> {
    engine.slots.get::<Memory>().borrow().scrubber.clone()
}

fn check_new_master(master: &str, asker: Asker) -> Result<()> {
    // Four is what clients of the tool's contract expect.
    let least = if asker == Asker::Owner { 8 } else { 4 };
    if !(least..=MAX_MASTER_CHARACTERS).contains(&master.chars().count()) {
        refuse!("The master password must have {least} to {MAX_MASTER_CHARACTERS} characters.");
    }
    Ok(())
}

#[derive(Clone)]
pub struct Vault {
    browser: Browser,
    memory: Rc<RefCell<Memory>>,
}

impl Vault {
    pub fn of(engine: &Engine) -> Self {
        Self { browser: engine.browser.clone(), memory: engine.slots.get() }
    }

    pub(super) async fn restore(self) {
        let session: Session = load(&self.browser, Area::Session, SESSION_KEY).await.unwrap_or_default();
        if session.key.is_some() {
            self.memory.borrow_mut().session = session;
            self.entries().await.ok();
            self.watch();
        }
    }

    /// Waits for the changes before this one, and locks a vault whose time is up.
    async fn turn(&self) -> Turn {
        let queue = self.memory.borrow().queue.clone();
        let turn = queue.turn().await;
        let Session { key, from, until } = self.memory.borrow().session.clone();
        if key.is_some() && !(from.saturating_sub(WATCH_MS)..until).contains(&self.browser.now()) {
            self.drop_key().await.ok();
        }
        turn
    }

    fn watch(&self) {
        if std::mem::replace(&mut self.memory.borrow_mut().is_watched, true) {
            return;
        }
        let vault = self.clone();
        self.browser.spawn(async move {
            while vault.memory.borrow().session.key.is_some() {
                let left = vault.memory.borrow().session.until.saturating_sub(vault.browser.now());
                vault.browser.sleep(left.min(WATCH_MS)).await;
                vault.turn().await;
            }
            vault.memory.borrow_mut().is_watched = false;
        });
    }

    async fn drop_key(&self) -> Result<()> {
        {
            let mut memory = self.memory.borrow_mut();
            (memory.session, memory.opened, memory.scrubber) = Default::default();
        }
        self.browser.erase(Area::Session, &[SESSION_KEY.into()]).await
    }

    async fn hold_key(&self, key: Key, settings: Settings) {
        let from = self.browser.now();
        let session = Session { key: Some(key), from, until: from + settings.auto_lock_minutes * 60_000 };
        self.memory.borrow_mut().session = session.clone();
        self.watch();
        // A failure only means that the next service worker finds the vault locked.
        save(&self.browser, Area::Session, SESSION_KEY, &session).await.ok();
    }

    fn learn(&self, record: &Record, entries: Vec<Entry>) -> Rc<Vec<Entry>> {
        let (entries, mut memory) = (Rc::new(entries), self.memory.borrow_mut());
        memory.scrubber = Rc::new(Scrubber::new(entries.iter().flat_map(Entry::secrets)));
        memory.opened = Some((record.nonce.clone(), entries.clone()));
        entries
    }

    async fn stored(&self) -> Result<Option<Record>> {
        let record = self.browser.load(Area::Local, RECORD_KEY).await?;
        record.map(|record| Record::read(record, "The stored vault")).transpose()
    }

    async fn record(&self) -> Result<Record> {
        let none =
            "There is no vault yet. The owner can create one on the extension's Vault page, or use vault action=init.";
        self.stored().await?.ok_or_else(|| Error::refused(none))
    }

    /// The key and the entries, if the vault is unlocked.
    async fn opened(&self, record: &Record) -> Option<(Key, Rc<Vec<Entry>>)> {
        let key = self.memory.borrow().session.key.clone()?;
        let known = self.memory.borrow().opened.clone().filter(|(nonce, _)| *nonce == record.nonce);
        let entries = known.map(|(_, entries)| entries).or_else(|| Some(self.learn(record, record.open(&key)?)));
        if entries.is_none() {
            // The worker stopped halfway through a change of the master password.
            self.drop_key().await.ok();
        }
        Some((key, entries?))
    }

    async fn unlocked(&self) -> Result<(Record, Key, Rc<Vec<Entry>>)> {
        let record = self.record().await?;
        let Some((key, entries)) = self.opened(&record).await else {
            refuse!("The vault is locked. The owner can unlock it on the extension's Vault page.")
        };
        Ok((record, key, entries))
    }

    async fn write(&self, kdf: Kdf, key: &Key, mut entries: Vec<Entry>) -> Result<()> {
        if entries.len() > MAX_ENTRIES {
            refuse!("The vault holds at most {MAX_ENTRIES} entries, so nothing was added.");
        }
        entries.sort_by(|one, other| (&one.origin, &one.name).cmp(&(&other.origin, &other.name)));
        let record = Record::seal(&self.browser, kdf, key, &entries)?;
        let before = {
            let memory = self.memory.borrow();
            (memory.opened.clone(), memory.scrubber.clone())
        };
        // Learnt first, since a call that is cancelled during the write does not come back here.
        self.learn(&record, entries);
        self.browser.save(Area::Local, RECORD_KEY, &record).await.map_err(|error| {
            let mut memory = self.memory.borrow_mut();
            (memory.opened, memory.scrubber) = before;
            unsaved(error)
        })
    }

    /// Writes the entries under a new salt and master password, and leaves the vault unlocked.
    async fn rekey(&self, master: &str, entries: Vec<Entry>) -> Result<()> {
        let (settings, kdf) = (self.settings().await?, Kdf::fresh(&self.browser));
        let key = kdf.derive(&self.browser, master).await?;
        self.write(kdf, &key, entries).await?;
        self.hold_key(key, settings).await;
        Ok(())
    }

    async fn verify(&self, master: &str, asker: Asker) -> Result<(Record, Key, Vec<Entry>)> {
        let record = self.record().await?;
        guessing::charge(&self.browser, asker).await?;
        let key = record.kdf.derive(&self.browser, master).await?;
        let Some(entries) = record.open(&key) else { refuse!("That is not the master password.") };
        guessing::forgive(&self.browser).await;
        Ok((record, key, entries))
    }

    pub async fn settings(&self) -> Result<Settings> {
        load(&self.browser, Area::Local, SETTINGS_KEY).await
    }

    pub(super) async fn configure(&self, settings: Settings) -> Result<()> {
        if !(1..=1440).contains(&settings.auto_lock_minutes) {
            refuse!("The vault must lock after 1 to 1440 minutes.");
        }
        let _turn = self.turn().await;
        self.settings().await?;
        save(&self.browser, Area::Local, SETTINGS_KEY, &settings).await
    }

    /// Starts the time until it locks anew. Only the owner's own use does that.
    pub(super) async fn renew(&self) {
        let _turn = self.turn().await;
        let key = self.memory.borrow().session.key.clone();
        if let (Some(key), Ok(settings)) = (key, self.settings().await) {
            self.hold_key(key, settings).await;
        }
    }

    pub async fn state(&self) -> Result<State> {
        let _turn = self.turn().await;
        let (record, settings) = (self.stored().await?, self.settings().await?);
        let entries = match &record {
            Some(record) => self.opened(record).await.map(|(_, entries)| entries),
            None => None,
        };
        Ok(State { initialized: record.is_some(), settings, entries, locks_at: self.memory.borrow().session.until })
    }

    /// What agents are told of it.
    pub async fn status(&self) -> Result<Value> {
        let State { initialized, settings, entries, .. } = self.state().await?;
        let note = match (initialized, &entries) {
            (false, _) => "There is no vault yet. The owner can create one on the extension's Vault page.",
            (true, None) => {
                "The owner can unlock it on the extension's Vault page, so that no secret passes through you."
            }
            (true, Some(_)) => "Use fill to log in. Passwords are never shown.",
        };
        Ok(json!({
            "initialized": initialized,
            "unlocked": entries.is_some(),
            "site_count": entries.as_ref().map(|entries| entries.chunk_by(|one, next| one.origin == next.origin).count()),
            "entry_count": entries.map(|entries| entries.len()),
            "auto_lock_minutes": settings.auto_lock_minutes,
            "note": note,
        }))
    }

    pub async fn create(&self, master: &str, asker: Asker) -> Result<()> {
        check_new_master(master, asker)?;
        let _turn = self.turn().await;
        if self.stored().await?.is_some() {
            refuse!("A vault exists already, and was left as it is. Unlock it instead.");
        }
        self.rekey(master, Vec::new()).await
    }

    pub async fn unlock(&self, master: &str, asker: Asker) -> Result<()> {
        let _turn = self.turn().await;
        let settings = self.settings().await?;
        let (record, key, entries) = self.verify(master, asker).await?;
        self.learn(&record, entries);
        self.hold_key(key, settings).await;
        Ok(())
    }

    pub async fn lock(&self) -> Result<()> {
        let _turn = self.turn().await;
        self.drop_key().await
    }

    pub async fn entries(&self) -> Result<Rc<Vec<Entry>>> {
        let _turn = self.turn().await;
        Ok(self.unlocked().await?.2)
    }

    /// Saves what `change` makes of the entries, unless it fails.
    pub async fn change<T>(&self, change: impl FnOnce(&mut Vec<Entry>) -> Result<T>) -> Result<T> {
        let _turn = self.turn().await;
        let (record, key, before) = self.unlocked().await?;
        let mut entries = before.to_vec();
        let outcome = change(&mut entries)?;
        if entries != *before {
            self.write(record.kdf, &key, entries).await?;
        }
        Ok(outcome)
    }

    pub(super) async fn change_master(&self, current: &str, master: &str) -> Result<()> {
        check_new_master(master, Asker::Owner)?;
        let _turn = self.turn().await;
        let (.., entries) = self.verify(current, Asker::Owner).await?;
        self.rekey(master, entries).await
    }

    pub(super) async fn backup(&self) -> Result<Record> {
        let _turn = self.turn().await;
        Ok(self.unlocked().await?.0)
    }

    /// Creates an empty vault under a backup's master password, if there is none.
    pub(super) async fn adopt(&self, master: &str) -> Result<()> {
        let _turn = self.turn().await;
        match self.stored().await? {
            Some(_) => Ok(()),
            None => self.rekey(master, Vec::new()).await,
        }
    }

    pub(super) async fn erase(&self) -> Result<()> {
        let _turn = self.turn().await;
        self.drop_key().await?;
        self.browser.erase(Area::Local, &[RECORD_KEY.into()]).await?;
        guessing::forgive(&self.browser).await;
        Ok(())
    }
}
