//! A browser of two tabs under a clock that jumps from timer to timer.

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use browser_mcp_engine::Engine;
use browser_mcp_engine::host::{Caller, Host, Relay};
use futures::channel::oneshot;
use futures::future::{FutureExt, LocalBoxFuture};
use futures::task::LocalSpawnExt;
use futures_executor::{LocalPool, LocalSpawner};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// Its page never answers.
pub const HUNG_TAB: i64 = 2;
pub const PRIVATE_TAB: i64 = 9;

pub struct Fake {
    spawner: LocalSpawner,
    pub now: Cell<u64>,
    timers: RefCell<Vec<(u64, oneshot::Sender<()>)>>,
    pub calls: RefCell<Vec<String>>,
    pub local: RefCell<Map<String, Value>>,
    pub session: RefCell<Map<String, Value>>,
    /// The token of the document in the first tab.
    pub doc: Cell<&'static str>,
    /// The debugger attaches, and is put out at once.
    pub is_put_out: Cell<bool>,
    /// How many more writes storage takes.
    pub writes_left: Cell<Option<u32>>,
    draws: Cell<u64>,
}

#[async_trait(?Send)]
impl Host for Fake {
    fn now_ms(&self) -> u64 {
        self.now.get()
    }
    fn sleep(&self, ms: u64) -> LocalBoxFuture<'static, ()> {
        let (wake, woken) = oneshot::channel();
        self.timers.borrow_mut().push((self.now.get() + ms, wake));
        woken.map(drop).boxed_local()
    }
    fn spawn(&self, task: LocalBoxFuture<'static, ()>) {
        self.spawner.spawn_local(task).unwrap();
    }
    fn fill_random(&self, bytes: &mut [u8]) {
        fastrand::Rng::with_seed(self.draws.replace(self.draws.get() + 1)).fill(bytes);
    }
    fn offers(&self, _: &str) -> bool {
        true
    }
    fn reconnect(&self) {}

    async fn call(&self, path: &str, args: Vec<Value>) -> Result<Value, String> {
        self.calls.borrow_mut().push(path.to_owned());
        let area = if path.starts_with("storage.local") { &self.local } else { &self.session };
        Ok(match path {
            "storage.local.get" | "storage.session.get" => area.borrow().clone().into(),
            "storage.local.set" | "storage.session.set" => {
                let left = self.writes_left.get().map(|left| left.checked_sub(1).ok_or("The disk is full"));
                self.writes_left.set(left.transpose()?);
                area.borrow_mut().extend(args[0].as_object().unwrap().clone());
                Value::Null
            }
            "storage.local.remove" | "storage.session.remove" => {
                area.borrow_mut().retain(|key, _| {
                    args[0] != *key && !args[0].as_array().is_some_and(|keys| keys.contains(&json!(key)))
                });
                Value::Null
            }
            "tabs.query" => json!([{"id": PRIVATE_TAB, "url": "https://example.com/", "incognito": true}]),
            "tabs.get" if args[0] == PRIVATE_TAB => {
                json!({"id": args[0], "url": "https://example.com/", "incognito": true})
            }
            // Quick, and as good as the real one at telling passwords apart.
            "crypto.pbkdf2" => BASE64_STANDARD.encode(Sha256::digest(json!(args).to_string())).into(),
            "tabs.get" => json!({"id": args[0], "url": "https://example.com/", "active": true}),
            "debugger.sendCommand" if self.is_put_out.get() => return Err("Debugger is not attached".into()),
            "tabs.sendMessage" if args[0] == HUNG_TAB => futures::future::pending().await,
            "tabs.sendMessage" => {
                let ok = json!({"lines": [{"kind": "control", "role": "button", "text": "Go", "id": 1}], "total": 1});
                json!({"doc": self.doc.get(), "ok": ok}).to_string().into()
            }
            _ => Value::Null,
        })
    }
}

struct NoServices;

#[async_trait(?Send)]
impl Relay for NoServices {
    fn notify(&self, _: Value) {}
    fn offers(&self, _: &str) -> bool {
        false
    }
    async fn service(&self, service: &str, _: Value) -> Result<Value, String> {
        Err(format!("no {service}"))
    }
}

pub struct Browser {
    pool: LocalPool,
    pub host: Rc<Fake>,
    pub engine: Rc<Engine>,
}

impl Browser {
    pub fn start() -> Self {
        let mut pool = LocalPool::new();
        let (now, timers, calls, local, session, is_put_out, writes_left, draws) = Default::default();
        let host = Rc::new(Fake {
            spawner: pool.spawner(),
            now,
            timers,
            calls,
            local,
            session,
            is_put_out,
            writes_left,
            draws,
            doc: Cell::new("first"),
        });
        let engine = pool.run_until(Engine::start(host.clone()));
        Self { pool, host, engine }
    }

    pub fn restart_worker(&mut self) {
        self.engine = self.pool.run_until(Engine::start(self.host.clone()));
    }

    pub fn finish<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = Box::pin(work);
        loop {
            self.pool.run_until_stalled();
            if let Some(done) = work.as_mut().now_or_never() {
                return done;
            }
            let mut timers = self.host.timers.borrow_mut();
            timers.sort_by_key(|(at, _)| *at);
            let (at, _wake) = timers.remove(0);
            self.host.now.set(at);
        }
    }

    pub fn wait(&mut self, ms: u64) {
        self.finish(self.host.sleep(ms));
    }

    /// Starts a request, and gives the text of its result in time.
    pub fn send(&mut self, message: Value) -> LocalBoxFuture<'static, String> {
        let engine = self.engine.clone();
        let served = async move { engine.serve(message, Caller::default(), Rc::new(NoServices)).await };
        let (task, reply) = served.remote_handle();
        self.host.spawn(task.boxed_local());
        reply.map(|reply| reply.unwrap_or_default()["result"]["content"].to_string()).boxed_local()
    }

    pub fn begin(&mut self, id: u32, tool: &str, arguments: Value) -> LocalBoxFuture<'static, String> {
        self.send(json!({"id": id, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}))
    }

    pub fn call(&mut self, tool: &str, arguments: Value) -> String {
        let reply = self.begin(0, tool, arguments);
        self.finish(reply)
    }

    pub fn count(&self, path: &str) -> usize {
        self.host.calls.borrow().iter().filter(|called| *called == path).count()
    }
}
