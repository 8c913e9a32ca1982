//! Text records in an object's SQLite storage. Nothing is stored until the first write.

use serde::Deserialize;
use worker::{Result, SqlStorage, State};

pub struct Table(SqlStorage);

#[derive(Deserialize)]
struct Row {
    key: String,
    value: String,
}

impl Table {
    pub fn new(state: &State) -> Self {
        Self(state.storage().sql())
    }

    pub fn all(&self) -> Result<Vec<(String, String)>> {
        if self.0.exec("SELECT name FROM sqlite_master WHERE name = 'records_v1'", None)?.raw().count() == 0 {
            return Ok(Vec::new());
        }
        let rows: Vec<Row> = self.0.exec("SELECT key, value FROM records_v1 ORDER BY key", None)?.to_array()?;
        Ok(rows.into_iter().map(|row| (row.key, row.value)).collect())
    }

    /// None deletes the record.
    pub fn set(&self, key: &str, value: Option<&str>) -> Result<()> {
        self.0.exec("CREATE TABLE IF NOT EXISTS records_v1 (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID", None)?;
        match value {
            Some(value) => {
                self.0.exec("INSERT OR REPLACE INTO records_v1 VALUES (?, ?)", vec![key.into(), value.into()])
            }
            None => self.0.exec("DELETE FROM records_v1 WHERE key = ?", vec![key.into()]),
        }?;
        Ok(())
    }
}
