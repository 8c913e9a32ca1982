//! Tab groups.

use super::fetch_list;
use crate::browser::{TabId, TabInfo};
use crate::tools::prelude::*;
use crate::tools::tabs::listed;

choice!(
    enum GroupsAction {
        List = "list",
        Create = "create",
        Add = "add",
        Remove = "remove",
        Update = "update",
        ListTabs = "list_tabs",
    }
);
choice!(
    enum Colour {
        Grey = "grey" | "gray",
        Blue = "blue",
        Red = "red",
        Yellow = "yellow",
        Green = "green",
        Pink = "pink",
        Purple = "purple",
        Cyan = "cyan",
        Orange = "orange",
    }
);
args!(
    struct GroupsArgs {
    action: GroupsAction = GroupsAction::List,
    tab_ids: Option<Vec<i64>>,
    group_id: Option<i64>,
    title: Option<String>,
    color: Option<Colour>,
    collapsed: Option<bool>,
}
);

pub const GROUPS: Tool = tool! {
    name: "groups",
    about: "Tab groups: create one from tab_ids, add or remove tabs, update a group, or list groups or a group's tabs.",
    details: "`remove` closes nothing. With `group_id` alone it ungroups all of that group's tabs.",
    effect: Acts, on: Browser, needs: ["tabGroups"], run: groups(GroupsArgs),
};

async fn existing_group(call: &Call, id: Option<i64>) -> Result<i64> {
    let id = required(id, "group_id")?;
    let missing = || Error::refused(format!("There is no group {id}. Use groups action=list to see them."));
    call.browser.call("tabGroups.get", json!([id])).await.map_err(|_| missing())?;
    if is_visible(call, &id.into()).await? { Ok(id) } else { Err(missing()) }
}

/// A group's title tells of its tabs, so one with none that the caller may see is hidden too.
async fn is_visible(call: &Call, id: &Value) -> Result<bool> {
    Ok(!call.visible_tabs(json!({"groupId": id})).await?.is_empty())
}

/// Checks every tab first, so that a wrong id moves none.
async fn existing_tabs(call: &Call, ids: Option<&[TabId]>) -> Result<Vec<TabInfo>> {
    let ids = required(ids.filter(|ids| !ids.is_empty()), "tab_ids")?;
    ids.iter().try_for_each(|id| crate::handoff::check(&call.engine, *id))?;
    let tabs = futures::future::try_join_all(ids.iter().map(|id| call.browser.tab(*id))).await?;
    tabs.iter().try_for_each(|tab| call.check_tab(tab)).map(|()| tabs)
}

async fn groups(call: &Call, args: GroupsArgs) -> Result<Output> {
    let (browser, tab_ids) = (&call.browser, args.tab_ids.as_deref().filter(|ids| !ids.is_empty()));
    if args.collapsed == Some(true) {
        // That would put another tab in front of one that the person is typing in.
        crate::handoff::check_none_open(&call.engine, "Collapsing a group")?;
    }
    let changes = [("title", json!(args.title)), ("color", json!(args.color)), ("collapsed", json!(args.collapsed))];
    let mut changes: Object =
        changes.into_iter().filter(|(_, value)| !value.is_null()).map(|(name, value)| (name.into(), value)).collect();
    Ok(Output::json(match args.action {
        GroupsAction::List => {
            let entry = |group: &Value| -> Object {
                let fields = ["id", "title", "color", "collapsed", "windowId"];
                fields.into_iter().map(|field| (field.into(), json!(group.get(field)))).collect()
            };
            let mut groups = Vec::new();
            for group in fetch_list(call, "tabGroups.query", json!([{}])).await? {
                groups.extend(is_visible(call, &json!(group.get("id"))).await?.then(|| entry(&group)));
            }
            json!({"groups": groups})
        }
        GroupsAction::Create => {
            let window = existing_tabs(call, tab_ids).await?.first().map(|tab| tab.window_id);
            let options = json!({"tabIds": tab_ids, "createProperties": {"windowId": window}});
            let id = browser.call("tabs.group", json!([options])).await?;
            let group = browser.call("tabGroups.update", json!([id, changes])).await?;
            json!({"group_id": id, "title": group.get("title"), "color": group.get("color")})
        }
        GroupsAction::Add => {
            let id = existing_group(call, args.group_id).await?;
            existing_tabs(call, tab_ids).await?;
            browser.call("tabs.group", json!([{"tabIds": tab_ids, "groupId": id}])).await?;
            json!({"group_id": id, "added": tab_ids})
        }
        GroupsAction::Remove => {
            let tabs = match (tab_ids, args.group_id) {
                (None, Some(_)) => {
                    call.visible_tabs(json!({"groupId": existing_group(call, args.group_id).await?})).await?
                }
                _ => existing_tabs(call, tab_ids).await?,
            };
            let ids: Vec<_> = tabs.iter().map(|tab| tab.id).collect();
            browser.call("tabs.ungroup", json!([ids])).await?;
            json!({"removed": ids})
        }
        GroupsAction::Update => {
            let id = existing_group(call, args.group_id).await?;
            if changes.is_empty() {
                refuse!("Give a `title`, `color` or `collapsed` to change.");
            }
            browser.call("tabGroups.update", json!([id, changes])).await?;
            changes.insert("group_id".into(), id.into());
            changes.into()
        }
        GroupsAction::ListTabs => {
            let id = existing_group(call, args.group_id).await?;
            let tabs = call.visible_tabs(json!({"groupId": id})).await?;
            json!({"group_id": id, "tabs": tabs.iter().map(|tab| listed(call, tab)).collect::<Vec<_>>()})
        }
    }))
}
