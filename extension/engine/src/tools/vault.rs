//! The agent's side of the vault.

use super::login::{self, Selectors};
use super::prelude::*;
use crate::vault::{Asker, Entry, Vault, origin_of};

choice!(
    enum VaultAction {
        Init = "init",
        Unlock = "unlock",
        Lock = "lock",
        Status = "status",
        Set = "set",
        Get = "get",
        List = "list",
        Delete = "delete",
        Fill = "fill",
    }
);
args!(
    struct VaultArgs {
    action: VaultAction,
    master: Option<String>,
    origin: Option<String>,
    name: Option<String>,
    username: Option<String>,
    password: Option<String>,
    totp: Option<String>,
    url: Option<String>,
    username_selector: Option<String>,
    password_selector: Option<String>,
    totp_selector: Option<String>,
    submit: bool = false,
}
);

pub const VAULT: Tool = tool! {
    name: "vault",
    about: "Log in with saved credentials that you never see. Call fill at each step: username, password, one-time code.",
    details: "The owner creates and unlocks the vault on the extension's Vault page. `init` and `unlock` take `master`, and `set` takes \
              `username`, `password`, `url` and `totp` (a base32 key or otpauth URI); the owner can switch these three off. It locks 5 minutes \
              after unlocking, unless the owner chose otherwise. The origin is `origin`, else that of `url`, else the tab's; `list` without \
              either gives every site. `name` may be left out where an origin has one entry. `set` merges into an existing entry, and `get` \
              leaves the password out. `fill` writes only into frames of exactly the entry's origin, so for a form in another site's frame \
              pass that `origin`. It finds the fields itself, or fills just those whose selector or ref is given; `submit` presses Enter. \
              Afterwards `execute`, `har`, `ws`, mocking and copying are refused in that tab until it loads another document.",
    effect: Acts, on: Tab, needs: [], run: vault(VaultArgs),
};

fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

impl VaultArgs {
    fn named_origin(&self) -> Result<Option<String>> {
        given(&self.origin).or(given(&self.url)).map(origin_of).transpose()
    }

    async fn origin(&self, call: &Call) -> Result<String> {
        let origin = match self.named_origin()? {
            Some(origin) => origin,
            None => origin_of(&call.which_tab().await?.url)
                .map_err(|_| Error::refused("The tab shows no web page, so give `origin` or `url`."))?,
        };
        call.destination(&origin)?;
        Ok(origin)
    }
}

async fn set(call: &Call, vault: &Vault, args: VaultArgs) -> Result<Value> {
    let (origin, now) = (args.origin(call).await?, call.browser.now());
    let name =
        given(&args.name).map_or_else(|| Entry::default_name(given(&args.username).unwrap_or_default()), str::to_owned);
    let put = |entries: &mut Vec<Entry>| {
        let old = entries.iter().position(|entry| entry.is(&origin, &name)).map(|index| entries.remove(index));
        let old = old.unwrap_or_default();
        // Some clients send every argument, the unused ones empty, which must not wipe what is stored.
        let merged = |new: &Option<String>, old: String| given(new).map_or(old, str::to_owned);
        let entry = Entry {
            origin: origin.clone(),
            name: name.clone(),
            username: merged(&args.username, old.username),
            password: args.password.clone().filter(|password| !password.is_empty()).unwrap_or(old.password),
            url: merged(&args.url, old.url),
            totp: merged(&args.totp, old.totp),
            updated_at: now,
        };
        entry.check().map(|()| entries.push(entry))
    };
    vault.change(put).await?;
    Ok(json!({"origin": origin, "name": name, "stored": true}))
}

async fn list(call: &Call, vault: &Vault, origin: Option<String>) -> Result<Value> {
    let entries = vault.entries().await?;
    let site = |entries: &[Entry]| {
        let site = &entries.first()?.origin;
        let is_listed = origin.as_ref().is_none_or(|origin| origin == site) && call.check_document(site).is_ok();
        is_listed.then(|| (site.clone(), entries.iter().map(|entry| entry.name.clone()).collect::<Value>()))
    };
    let sites: Object = entries.chunk_by(|one, next| one.origin == next.origin).filter_map(site).collect();
    Ok(json!({"origin": origin, "sites": sites, "note": "Names only. Use fill to log in."}))
}

async fn vault(call: &Call, args: VaultArgs) -> Result<Output> {
    use VaultAction::*;
    let vault = Vault::of(&call.engine);
    if matches!(args.action, Init | Unlock | Set) && !vault.settings().await?.secrets_over_links {
        refuse!(
            "The owner has switched off init, unlock and set for agents. Ask them to do it on the extension's Vault page."
        );
    }
    let master = || required(args.master.as_deref().filter(|master| !master.is_empty()), "master");
    let lasts = async || Ok::<_, Error>(format!("It locks in {} min.", vault.settings().await?.auto_lock_minutes));
    Ok(Output::json(match args.action {
        Init => {
            vault.create(master()?, Asker::Agent).await?;
            json!({"initialized": true, "message": format!("The vault is created and unlocked. {}", lasts().await?)})
        }
        Unlock => {
            vault.unlock(master()?, Asker::Agent).await?;
            json!({"unlocked": true, "message": lasts().await?})
        }
        Lock => vault.lock().await.map(|()| json!({"locked": true}))?,
        Status => vault.status().await?,
        Set => set(call, &vault, args).await?,
        List => list(call, &vault, args.named_origin()?).await?,
        Get => {
            let (entries, origin) = (vault.entries().await?, args.origin(call).await?);
            let Entry { name, username, password, url, totp, .. } = Entry::pick(&entries, &origin, given(&args.name))?;
            json!({
                "origin": origin, "name": name, "username": username, "url": url,
                "has_password": !password.is_empty(), "has_totp": !totp.is_empty(),
            })
        }
        Delete => {
            let (name, origin) = (required(given(&args.name), "name")?, args.origin(call).await?);
            let remove = |entries: &mut Vec<Entry>| {
                let found = entries.iter().position(|entry| entry.is(&origin, name));
                Ok(found.map(|index| entries.remove(index)).is_some())
            };
            json!({"origin": origin, "name": name, "deleted": vault.change(remove).await?})
        }
        Fill => {
            vault.entries().await?;
            let origin = args.origin(call).await?;
            let target = |selector: &Option<String>| Target::given(None, selector.clone());
            let selectors: Selectors =
                [&args.username_selector, &args.password_selector, &args.totp_selector].map(target);
            return login::fill(call, &origin, given(&args.name), selectors, args.submit).await;
        }
    }))
}
