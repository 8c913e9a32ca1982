//! The local gateway's credentials, kept so that a pasted client configuration outlasts a restart.

use std::{
    fs::{self, File},
    io::{ErrorKind, Read, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

const VERSION: u64 = 1;

pub struct Tokens {
    pub device: String,
    pub admin: String,
    /// Minted by the gateway when a configuration is first printed.
    pub agent: Option<String>,
    path: PathBuf,
}

impl Tokens {
    pub fn load_or_create(state_dir: &Path) -> Result<Self> {
        let path = state_dir.join("gateway-tokens.json");
        match fs::read_to_string(&path) {
            Ok(text) => Self::parse(&text, &path)
                .with_context(|| format!("cannot use {} (delete it to get new tokens)", path.display())),
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let tokens = Self { device: random_token()?, admin: random_token()?, agent: None, path };
                tokens.save().map(|()| tokens)
            }
            Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
        }
    }

    fn parse(text: &str, path: &Path) -> Result<Self> {
        let stored: Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
        ensure!(stored.get("version") == Some(&json!(VERSION)), "its version is not {VERSION}");
        let token = |key: &str| {
            let token = stored.get(key).and_then(Value::as_str).map(str::trim);
            let usable = |token: &&str| !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
            token.filter(usable).map(str::to_owned).with_context(|| format!("{key} must be ASCII text without spaces"))
        };
        Ok(Self {
            device: token("device_token")?,
            admin: token("admin_token")?,
            agent: token("agent_token").ok(),
            path: path.into(),
        })
    }

    pub fn save(&self) -> Result<()> {
        self.write().with_context(|| format!("cannot write {}", self.path.display()))
    }

    fn write(&self) -> Result<()> {
        let draft = self.path.with_extension("new");
        let mut file = File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
        let stored = json!({
            "version": VERSION, "device_token": self.device, "admin_token": self.admin, "agent_token": self.agent,
        });
        writeln!(file, "{stored:#}")?;
        file.sync_all()?;
        Ok(fs::rename(draft, &self.path)?)
    }
}

fn random_token() -> Result<String> {
    let mut bytes = [0; 32];
    File::open("/dev/urandom")?.read_exact(&mut bytes)?;
    Ok(bytes.iter().map(|byte| format!("{byte:02x}")).collect())
}
