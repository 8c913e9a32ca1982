//! JavaScript dialogs. The debugger holds one open for an answer; the scripting driver must answer at once.

use super::prelude::*;
use crate::driver::cdp;
use crate::page::action::Action;
use crate::page::types::{DialogAnswers, DialogRecord};

choice!(
    enum DialogAction {
        Status = "status",
        Accept = "accept",
        Dismiss = "dismiss",
        Auto = "auto",
        Clear = "clear",
    }
);
args!(
    struct DialogArgs { action: DialogAction = DialogAction::Accept, prompt_text: Option<String>, confirm: bool = false }
);

pub const DIALOG: Tool = tool! {
    name: "dialog",
    about: "Answer an open alert, confirm or prompt. Without the debugger, dialogs are declined at once: preset the answers with auto, then act.",
    details: "`auto` sets the scripting driver's answers for this tab (`confirm`, `prompt_text`) until they are set again, and never touches an \
              open dialog. `status` gives the open dialog, or the last one that was answered at once; `clear` forgets that.",
    effect: Acts, on: Tab, needs: [], run: dialog(DialogArgs),
};

async fn dialog(call: &Call, args: DialogArgs) -> Result<Output> {
    let tab = call.tab_out_of_turn().await?;
    let open = tab.state.dialog.borrow().clone();
    let last = tab.state.slots.get::<Option<DialogRecord>>();
    if args.action == DialogAction::Auto {
        tab.state.answers.replace(DialogAnswers { confirm: args.confirm, prompt_text: args.prompt_text.clone() });
    }
    if !tab.is_debugging() {
        // This also takes the preset answers to every frame.
        let answered = tab.ask_all::<Vec<DialogRecord>>("takeDialogs", json!({})).await.unwrap_or_default();
        tab.report_answered(&answered.into_iter().flat_map(|(_, dialogs)| dialogs).collect::<Vec<_>>());
    }
    let mut fields = match (args.action, open) {
        (DialogAction::Auto, _) => json!({"auto": true, "confirm": args.confirm, "prompt_text": args.prompt_text}),
        (DialogAction::Clear, _) => {
            last.take();
            json!({"cleared": true})
        }
        (DialogAction::Status, Some(open)) => {
            json!({"pending": true, "type": open.kind, "message": clip(&open.message, 2000), "default_prompt": clip(&open.default_prompt, 2000)})
        }
        (DialogAction::Status, None) => match &*last.borrow() {
            Some(last) => {
                json!({"pending": false, "type": last.kind, "message": last.message, "default_prompt": last.default_prompt, "answer": last.answer})
            }
            None => json!({"pending": false}),
        },
        (_, None) if tab.is_debugging() => json!({"handled": false, "message": "No dialog is open."}),
        (_, None) => {
            json!({"handled": false, "message": "No dialog is open. Here dialogs are answered at once: use action=auto, then repeat what opened it."})
        }
        (DialogAction::Accept, Some(open)) if open.is_barred => {
            refuse!("That dialog is from a site that the owner's policy does not allow. It can only be dismissed.")
        }
        (_, Some(open)) => {
            let mut action = Action::resume(&tab).await;
            let answer = json!({"accept": args.action == DialogAction::Accept, "promptText": args.prompt_text.as_ref().unwrap_or(&open.default_prompt)});
            // The next dialog may open before the reply comes, so this one is forgotten first.
            tab.state.dialog.take();
            call.dispatched.set(true);
            cdp::send(tab.browser, tab.id, None, "Page.handleJavaScriptDialog", answer).await?;
            action.outcome.leaving = open.kind == "beforeunload" && args.action == DialogAction::Accept;
            action.settle(false).await?;
            return action
                .finish(json!({"handled": true, "type": open.kind, "dialog_message": clip(&open.message, 2000)}))
                .await;
        }
    };
    if let Some(fields) = fields.as_object_mut() {
        fields.insert("tab_id".into(), tab.id.into());
    }
    Ok(Output::json(fields))
}
