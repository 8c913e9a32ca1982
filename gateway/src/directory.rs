//! The ids that have connected, for `/devices`. It is written on connect only, and no call passes through it.

use crate::device::DeviceStub;
use crate::runtime::{internal_request, now};
use crate::table::Table;
use futures::{StreamExt, stream};
use worker::{DurableObject, Env, Method, Request, Response, Result, State, Stub, console_error, durable_object};

const CHECKS_AT_ONCE: usize = 6;

#[durable_object]
pub struct Directory {
    table: Table,
    env: Env,
}

impl DurableObject for Directory {
    fn new(state: State, env: Env) -> Self {
        Self { table: Table::new(&state), env }
    }

    async fn fetch(&self, request: Request) -> Result<Response> {
        if request.method() == Method::Put {
            self.table.set(request.path().trim_start_matches('/'), Some(&now().to_string()))?;
            return Response::empty();
        }
        // A deploy closes sockets without notice, so only each device's own object knows whether it is online.
        let check = async |(id, connected_at): (String, String)| {
            Result::<_>::Ok((DeviceStub::new(&self.env, &id)?.is_online().await?, id, connected_at))
        };
        let mut checks = stream::iter(self.table.all()?).map(check).buffered(CHECKS_AT_ONCE);
        let mut online = Vec::new();
        while let Some((is_online, id, connected_at)) = checks.next().await.transpose()? {
            if is_online {
                online.push(id);
            } else {
                self.table.delete_if_unchanged(&id, &connected_at)?;
            }
        }
        Response::from_json(&online)
    }
}

/// A failure here must not keep a device from connecting.
pub async fn add(env: &Env, id: &str) {
    let added = async { stub(env)?.fetch_with_request(internal_request(Method::Put, &format!("/{id}"), None)?).await };
    if let Err(error) = added.await {
        console_error!("could not list device {id}: {error}");
    }
}

pub async fn online(env: &Env) -> Result<Vec<String>> {
    stub(env)?.fetch_with_request(internal_request(Method::Get, "/", None)?).await?.json().await
}

fn stub(env: &Env) -> Result<Stub> {
    env.durable_object("DIRECTORY")?.get_by_name("directory")
}
