//! The gateway's file API, for the engine. The address and the device token are added here and never leave this crate.

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use browser_mcp_engine::host::{FileAnswer, FileApi, FileRequest};
use serde_json::{Map, json};
use std::rc::Rc;
use url::Url;

use super::Target;
use crate::platform::Network;

pub struct GatewayFiles {
    pub network: Rc<dyn Network>,
    pub target: Target,
    pub is_announced: bool,
}

impl GatewayFiles {
    fn url(&self, request: &FileRequest) -> Option<Url> {
        let is_plain = request.path.bytes().all(|byte| byte == b'/' || byte.is_ascii_alphanumeric());
        let is_below = is_plain && (request.path.is_empty() || request.path.starts_with('/'));
        let mut url = Url::parse(&format!("{}/api/files{}", self.origin(), request.path)).ok().filter(|_| is_below)?;
        if !request.query.is_empty() {
            url.query_pairs_mut().extend_pairs(&request.query);
        }
        Some(url)
    }
}

#[async_trait(?Send)]
impl FileApi for GatewayFiles {
    fn origin(&self) -> String {
        self.target.address.origin()
    }

    fn is_announced(&self) -> bool {
        self.is_announced
    }

    async fn send(&self, request: FileRequest) -> Result<FileAnswer, String> {
        let Target { device_id, secret, .. } = &self.target;
        if device_id.is_empty() || secret.expose().is_empty() {
            return Err("the popup has no device ID or no token for it".into());
        }
        let url = self.url(&request).ok_or("that is no route of the file API")?;
        let login = BASE64_STANDARD.encode(format!("{device_id}:{}", secret.expose()));
        let headers = [
            ("authorization", Some(format!("Basic {login}"))),
            ("content-type", request.content_type),
            ("x-file-key", request.key.map(|key| key.expose().into())),
            ("range", request.range.map(|range| format!("bytes={}-{}", range.start, range.end.saturating_sub(1)))),
        ];
        let headers: Map<_, _> =
            headers.into_iter().filter_map(|(name, value)| Some((name.into(), value?.into()))).collect();
        self.network.transfer(url.as_str(), json!({"method": request.method, "headers": headers}), request.body).await
    }
}
