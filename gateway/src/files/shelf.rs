//! One Durable Object for each device's files. It stores the ledger, and deletes from the bucket what is due.

use super::ledger::{Command, Ledger, Record, Refusal, VERSION};
use super::{BUCKET, data_key, owner_key};
use crate::incoming::Outcome;
use crate::runtime::{internal_request, now};
use crate::table::Table;
use browser_mcp_protocol::http;
use serde::de::DeserializeOwned;
use std::time::Duration;
use worker::{DurableObject, Env, Method, Request, Response, Result, State, Stub, console_error, durable_object};

/// The pause before a failed deletion is tried again.
const RETRY_MS: u64 = 60_000;

pub struct ShelfStub {
    pub device: String,
    stub: Stub,
}

impl ShelfStub {
    pub fn new(env: &Env, device: &str) -> Result<Self> {
        Ok(Self { device: device.into(), stub: env.durable_object("SHELVES")?.get_by_name(device)? })
    }

    pub async fn ask<T: DeserializeOwned>(&self, command: Command) -> Outcome<T> {
        let answer = self.send(&command).await?;
        answer.map_err(|Refusal(status, body)| http::Response::json(status, &body).into())
    }

    async fn send<T: DeserializeOwned>(&self, command: &Command) -> Result<std::result::Result<T, Refusal>> {
        let request = internal_request(Method::Post, "/", Some(&serde_json::to_vec(command)?))?;
        Ok(serde_json::from_str(&self.stub.fetch_with_request(request).await?.text().await?)?)
    }
}

#[durable_object]
pub struct Shelf {
    state: State,
    env: Env,
}

impl DurableObject for Shelf {
    fn new(state: State, env: Env) -> Self {
        Self { state, env }
    }

    async fn fetch(&self, mut request: Request) -> Result<Response> {
        let command: Command = serde_json::from_slice(&request.bytes().await?)?;
        if matches!(command, Command::List | Command::Begin(..)) {
            self.sweep().await?;
        }
        let moves_deadline =
            matches!(command, Command::Begin(..) | Command::Finish(..) | Command::Remove(_) | Command::RemoveAll);
        let answer = self.with_ledger(|ledger| ledger.apply(command, now()))?;
        if moves_deadline {
            self.sweep().await?;
        }
        Response::from_json(&answer)
    }

    async fn alarm(&self) -> Result<Response> {
        self.sweep().await?;
        Response::empty()
    }
}

impl Shelf {
    /// Nothing is awaited between reading and writing, which is what makes quotas hold under concurrent uploads.
    fn with_ledger<T>(&self, change: impl FnOnce(&mut Ledger) -> T) -> Result<T> {
        let table = Table::new(&self.state);
        let read = |(id, text): (String, String)| {
            let record = serde_json::from_str::<Record>(&text).ok().filter(|record| record.version == VERSION);
            record.map(|record| (id, record)).ok_or(format!("a file's record is not of version {VERSION}"))
        };
        let mut ledger = Ledger(table.all()?.into_iter().map(read).collect::<std::result::Result<_, _>>()?);
        let mut before = ledger.0.clone();
        let answer = change(&mut ledger);
        for (id, record) in &ledger.0 {
            if before.remove(id).as_ref() != Some(record) {
                table.set(id, Some(&serde_json::to_string(record)?))?;
            }
        }
        before.keys().try_for_each(|id| table.set(id, None))?;
        Ok(answer)
    }

    /// Deletes what is due, and sets the alarm for what is next.
    async fn sweep(&self) -> Result<()> {
        let mut pause = 0;
        for file in self.with_ledger(|ledger| ledger.due(now()))? {
            if let Err(error) = self.delete(&file).await {
                console_error!("could not delete a file: {error}");
                pause = RETRY_MS;
            }
        }
        let storage = self.state.storage();
        match self.with_ledger(|ledger| ledger.0.values().map(Record::deadline).min())? {
            Some(next) => storage.set_alarm(Duration::from_millis(next.saturating_sub(now()).max(pause) + 1)).await,
            None => Ok(()),
        }
    }

    async fn delete(&self, file: &Record) -> Result<()> {
        let bucket = self.env.bucket(BUCKET)?;
        if let Some(multipart) = &file.multipart {
            // It fails for an upload that has already ended, and R2 drops any other after a week.
            bucket.resume_multipart_upload(data_key(&file.id), multipart)?.abort().await.ok();
        }
        let is_remembered = self.with_ledger(|ledger| ledger.remembers(file))?;
        let keys = [data_key(&file.id)].into_iter().chain((!is_remembered).then(|| owner_key(&file.id)));
        bucket.delete_multiple(keys.collect()).await?;
        self.with_ledger(|ledger| ledger.swept(&file.id, is_remembered))
    }
}
