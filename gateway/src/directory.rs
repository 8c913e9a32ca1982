//! The one shared object: an index of devices for the admin, and the admin's logins. It decides nothing about a device.

use crate::runtime::{internal_request, now};
use browser_mcp_access::account::LOGIN_MS;
use browser_mcp_access::token::Digest;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use worker::{
    DurableObject, Env, Method, Request, Response, Result, SqlStorage, SqlStorageValue, State, console_error,
    durable_object,
};

const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS devices_v1 (id TEXT PRIMARY KEY, chosen_token TEXT, connected_at TEXT) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS logins_v1 (digest TEXT PRIMARY KEY, expires_at REAL) WITHOUT ROWID";

#[derive(Serialize, Deserialize)]
pub enum Query {
    /// With the digest of its token if the admin chose that: a minted one is recognised by its seal.
    Add(String, Option<Digest>),
    Remove(String),
    Connected(String),
    /// Found offline, unless it has connected again since this entry was read.
    Left(Entry),
    Find(String),
    Page {
        after: String,
        limit: u32,
        connected_only: bool,
    },
    LogIn(Digest),
    FindLogin(Digest),
    LogOut(Digest),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub id: String,
    chosen_token: Option<Digest>,
    connected_at: Option<String>,
}

#[durable_object]
pub struct Directory {
    sql: SqlStorage,
}

impl DurableObject for Directory {
    fn new(state: State, _env: Env) -> Self {
        Self { sql: state.storage().sql() }
    }

    async fn fetch(&self, mut request: Request) -> Result<Response> {
        let query = serde_json::from_slice(&request.bytes().await?)?;
        self.sql.exec(SCHEMA, None)?;
        let (statement, values) = self.translate(query)?;
        Response::from_json(&self.sql.exec(statement, values)?.to_array::<Value>()?)
    }
}

impl Directory {
    fn translate(&self, query: Query) -> Result<(&'static str, Vec<SqlStorageValue>)> {
        let time = |offset: u64| SqlStorageValue::Float((now() + offset) as f64);
        Ok(match query {
            Query::Add(id, token) => (
                "INSERT INTO devices_v1 (id, chosen_token) VALUES (?, ?)
                 ON CONFLICT DO UPDATE SET chosen_token = excluded.chosen_token",
                vec![id.into(), token.map_or(SqlStorageValue::Null, |token| token.as_str().into())],
            ),
            Query::Remove(id) => ("DELETE FROM devices_v1 WHERE id = ?", vec![id.into()]),
            Query::Connected(id) => (
                "INSERT INTO devices_v1 (id, connected_at) VALUES (?, ?)
                 ON CONFLICT DO UPDATE SET connected_at = excluded.connected_at",
                vec![id.into(), now().to_string().into()],
            ),
            Query::Left(entry) => (
                "UPDATE devices_v1 SET connected_at = NULL WHERE id = ? AND connected_at = ?",
                vec![entry.id.into(), entry.connected_at.unwrap_or_default().into()],
            ),
            Query::Find(id) => ("SELECT * FROM devices_v1 WHERE id = ?", vec![id.into()]),
            Query::Page { after, limit, connected_only } => (
                "SELECT * FROM devices_v1 WHERE id > ? AND (connected_at IS NOT NULL OR NOT ?) ORDER BY id LIMIT ?",
                vec![after.into(), i64::from(connected_only).into(), i64::from(limit).into()],
            ),
            Query::LogIn(digest) => {
                self.sql.exec("DELETE FROM logins_v1 WHERE expires_at <= ?", vec![time(0)])?;
                ("INSERT INTO logins_v1 VALUES (?, ?)", vec![digest.as_str().into(), time(LOGIN_MS)])
            }
            Query::FindLogin(digest) => (
                "SELECT digest FROM logins_v1 WHERE digest = ? AND expires_at > ?",
                vec![digest.as_str().into(), time(0)],
            ),
            Query::LogOut(digest) => ("DELETE FROM logins_v1 WHERE digest = ?", vec![digest.as_str().into()]),
        })
    }
}

pub async fn rows<T: DeserializeOwned>(env: &Env, query: Query) -> Result<Vec<T>> {
    let request = internal_request(Method::Post, "/", Some(&serde_json::to_vec(&query)?))?;
    env.durable_object("DIRECTORY")?.get_by_name("directory")?.fetch_with_request(request).await?.json().await
}

/// Says whether the query found anything.
pub async fn run(env: &Env, query: Query) -> Result<bool> {
    Ok(!rows::<Value>(env, query).await?.is_empty())
}

pub async fn chosen_token(env: &Env, id: &str) -> Result<Option<Digest>> {
    Ok(rows::<Entry>(env, Query::Find(id.into())).await?.pop().and_then(|entry| entry.chosen_token))
}

/// A failure here must not keep a device from connecting.
pub async fn note_connection(env: Env, id: String) {
    if let Err(error) = run(&env, Query::Connected(id.clone())).await {
        console_error!("could not list device {id}: {error}");
    }
}
