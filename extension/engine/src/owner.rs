//! What the owner asks for on the extension's own pages. No tool and no web page leads here.

use crate::Engine;
use serde_json::Value;
use std::rc::Rc;

impl Engine {
    /// Hands a message to the part of the engine that `area` names. An error is a sentence for the owner.
    pub async fn owner(self: &Rc<Self>, area: &str, message: Value) -> Result<Value, String> {
        match area {
            "activity" => crate::activity::owner(self, message).await,
            "agents" => Ok(crate::presence::agents(self).await),
            "approval" => crate::approval::owner(self, message).await,

            "policy" => crate::policy::owner(self, message).await,

            "handoff" => crate::handoff::owner(self, message).await,

            "overview" => Ok(self.overview()),
            "stop" => {
                self.stop().await;
                Ok(self.overview())
            }
            "resume" => {
                self.resume().await;
                Ok(self.overview())
            }

            "vault" => crate::vault::owner(self, message).await,

            _ => Err(format!("The extension has no part called {area:?}.")),
        }
    }
}
