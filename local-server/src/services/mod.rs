//! What this relay does for the extension, which cannot touch the disk or run a program itself.

mod files;
mod speech;

use crate::files::FileStore;
use anyhow::{Context, Result, bail};
use files::FileServices;
use serde::de::DeserializeOwned;
use serde_json::Value;
use speech::Synthesiser;
use std::sync::Arc;

pub struct Services {
    store: Arc<FileStore>,
    files: FileServices,
    synthesiser: Option<Synthesiser>,
}

impl Services {
    pub fn new(store: Arc<FileStore>) -> Self {
        Self { files: FileServices::new(store.clone()), store, synthesiser: Synthesiser::find() }
    }

    pub fn names(&self) -> Vec<String> {
        let speech = self.synthesiser.as_ref().map(|_| "speech.synthesize");
        ["files.put", "files.read", "files.import"].into_iter().chain(speech).map(String::from).collect()
    }

    pub async fn call(&self, service: &str, params: Value) -> Result<Value> {
        match (service, &self.synthesiser) {
            ("files.put", _) => self.files.put(read(params)?).await,
            ("files.read", _) => self.files.read(read(params)?).await,
            ("files.import", _) => self.files.import(read(params)?).await,
            ("speech.synthesize", Some(synthesiser)) => synthesiser.speak(read(params)?, self.store.scratch()?).await,
            _ => bail!("this relay does not offer {service}"),
        }
    }
}

fn read<T: DeserializeOwned>(params: Value) -> Result<T> {
    serde_json::from_value(params).context("bad service parameters")
}
