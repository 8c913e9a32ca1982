//! Versioned records in the extension's storage, changed one at a time so that no change is lost.

use crate::Engine;
use crate::browser::{Area, Browser, parse};
use crate::error::{Result, refuse};
use crate::sync::Queue;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use std::rc::Rc;

const VERSION: u32 = 1;

#[derive(Default)]
struct Line(Rc<Queue>);

pub struct Records {
    browser: Browser,
    queue: Rc<Queue>,
}

impl Records {
    pub fn of(engine: &Engine) -> Self {
        Self { browser: engine.browser.clone(), queue: engine.slots.get::<Line>().borrow().0.clone() }
    }

    /// Sees every change that was asked for before.
    pub async fn read<T: Default + DeserializeOwned>(&self, area: Area, key: &str) -> Result<T> {
        let _turn = self.queue.turn().await;
        self.load(area, key).await
    }

    /// Nothing is written if `change` fails. A record that ends up empty is removed.
    pub async fn change<T: Default + Serialize + DeserializeOwned, R>(
        &self,
        area: Area,
        key: &str,
        change: impl AsyncFnOnce(&mut T) -> Result<R>,
    ) -> Result<R> {
        let _turn = self.queue.turn().await;
        let mut data = self.load(area, key).await?;
        let outcome = change(&mut data).await?;
        let data = json!(data);
        if data == json!(T::default()) {
            self.browser.erase(area, &[key.to_owned()]).await?;
        } else {
            self.browser.save(area, key, &json!({"version": VERSION, "data": data})).await?;
        }
        Ok(outcome)
    }

    async fn load<T: Default + DeserializeOwned>(&self, area: Area, key: &str) -> Result<T> {
        let Some(mut record) = self.browser.load::<Value>(area, key).await? else { return Ok(T::default()) };
        if record.get("version") != Some(&VERSION.into()) {
            refuse!("Another version of the extension wrote `{key}`, so it is left as it is. Update the extension.");
        }
        parse(key, record.get_mut("data").map(Value::take).unwrap_or_default())
    }
}
