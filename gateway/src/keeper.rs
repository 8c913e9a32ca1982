//! The second check on every token, inside the device's object, and the storage of its account.

use crate::driver::Driver;
use crate::runtime::now;
use crate::settings::Settings;
use crate::table::Table;
use browser_mcp_access::account::{Account, AdminCommand, Command, Credential, OwnerCommand, Refusal};
use browser_mcp_access::callers::{Caller, Callers};
use browser_mcp_access::token::Digest;
use browser_mcp_protocol::Secret;
use browser_mcp_protocol::tunnel::Grant;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::cell::RefCell;
use std::rc::Rc;
use worker::{Env, Result, SqlStorage, State};

const ACCOUNT: &str = "account";
const CALLERS: &str = "callers";

/// Who is asking. The Worker sends it with each request, in a header that no client's request can reach.
#[derive(Clone, Serialize, Deserialize)]
pub struct Visitor {
    pub credential: Credential,
    pub origin: String,
    pub address: String,
}

#[derive(Deserialize)]
struct Row {
    value: String,
}

pub struct Keeper {
    sql: SqlStorage,
    relay_records: Table,
    account: RefCell<Account>,
    callers: RefCell<Callers>,
}

impl Keeper {
    pub fn restore(state: &State, env: &Env, id: &str) -> Result<Self> {
        let sql = state.storage().sql();
        let has_table = sql.exec("SELECT name FROM sqlite_master WHERE name = 'access_v1'", None)?.raw().count() > 0;
        let read = |key: &str| -> Result<Option<String>> {
            if !has_table {
                return Ok(None);
            }
            let rows = sql.exec("SELECT value FROM access_v1 WHERE key = ?", vec![key.into()])?;
            Ok(rows.to_array::<Row>()?.pop().map(|row| row.value))
        };
        let account = Account::load(read(ACCOUNT)?.as_deref(), Settings::read(env)?.configured(id))?;
        let callers = Callers::load(read(CALLERS)?.as_deref());
        let keeper = Self { sql, relay_records: Table::new(state), account: account.into(), callers: callers.into() };
        keeper.save_account()?;
        Ok(keeper)
    }

    /// None for a refusal. `tunnel` is for the routes that only the device itself may use.
    pub fn admit(&self, visitor: &Visitor, tunnel: bool) -> Result<Option<Grant>> {
        if tunnel && !self.account.borrow().opens_tunnel(&visitor.credential) {
            return Ok(None);
        }
        let grant = self.account.borrow_mut().admit(&visitor.credential, &visitor.origin, now());
        self.save_account()?;
        Ok(grant)
    }

    pub fn is_working_token(&self, id: &str, token: &Secret) -> bool {
        self.account.borrow().working_token() == Some(&Digest::of(id, token.expose()))
    }

    pub fn count(&self, visitor: &Visitor, grant: &Grant, body: &[u8]) -> Result<()> {
        let mut callers = self.callers.borrow_mut();
        if callers.count(&visitor.address, &grant.id, body, now()) { self.write(CALLERS, &*callers) } else { Ok(()) }
    }

    pub fn callers(&self) -> Vec<Caller> {
        self.callers.borrow().list.clone()
    }

    pub fn obey(&self, command: Command, driver: &Rc<Driver>) -> Result<std::result::Result<Value, Refusal>> {
        if let Command::Owner(_, OwnerCommand::Add(terms, _)) = &command {
            let toolset = terms.clone().tidy().toolset;
            if let Err(unknown) = driver.run(|relay, _| relay.tool_count(toolset.as_deref())) {
                return Ok(Err(Refusal::Invalid(unknown)));
            }
        }
        let is_admin = matches!(command, Command::Admin(_));
        let is_removal = matches!(command, Command::Admin(AdminCommand::Remove));
        let token = self.account.borrow().working_token().cloned();
        let mut answer = self.account.borrow_mut().apply(command, now());
        self.save_account()?;
        driver.run(|relay, now| relay.retain_grants(|id| self.account.borrow().has_grant(id), now));
        if self.account.borrow().working_token() != token.as_ref() {
            driver.run(|relay, now| relay.shut_down(now));
        }
        if is_removal && answer.is_ok() {
            for (key, _) in self.relay_records.all()? {
                self.relay_records.set(&key, None)?;
            }
            self.callers.replace(Callers::load(None));
            self.write(CALLERS, &*self.callers.borrow())?;
        }
        if is_admin && let Ok(Value::Object(status)) = &mut answer {
            status.insert("online".into(), driver.run(|relay, _| relay.has_socket()).into());
        }
        Ok(answer)
    }

    fn save_account(&self) -> Result<()> {
        let mut account = self.account.borrow_mut();
        if account.take_change() { self.write(ACCOUNT, &*account) } else { Ok(()) }
    }

    fn write(&self, key: &str, record: &impl Serialize) -> Result<()> {
        self.sql.exec("CREATE TABLE IF NOT EXISTS access_v1 (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID", None)?;
        let values = vec![key.into(), serde_json::to_string(record)?.into()];
        self.sql.exec("INSERT OR REPLACE INTO access_v1 VALUES (?, ?)", values).map(drop)
    }
}
