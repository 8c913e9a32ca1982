//! Video of a tab, of a session across tabs, or of what the person shares.

use super::camera::{self, Recording};
use super::delivery::{self, MIME};
use super::{offscreen, presentation, speak};
use crate::tools::prelude::*;

choice!(
    enum RecordAction {
        Start = "start",
        Window = "window",
        Screen = "screen",
        Status = "status",
        Stop = "stop",
        SessionStart = "session_start",
        Tab = "tab",
        SessionStop = "session_stop",
    }
);
args!(
    struct RecordArgs {
    action: RecordAction = RecordAction::Status,
    include_audio: bool = false,
    save_as: bool = false,
    filename: Option<String>,
}
);

pub const RECORD: Tool = tool! {
    name: "record",
    about: "Record a WebM of a tab (start), or across tabs (session_start, then tab to switch); stop saves it. window and screen ask the person.",
    details: "Each caller has one recording, of at most 1920 by 1080, 30 minutes and 200 MiB; four may run at once. It goes to the browser's \
              downloads and, where there is one, the file store. `filename` and `save_as`, which asks the person for a folder, may be given at \
              the start or the stop. `include_audio` adds the page's own sound; for a tab, the person must first click the extension's toolbar \
              button there. The picker for `window` and `screen` waits 15 s.",
    effect: Adjusts, on: Tab, needs: ["debugger", "offscreen"], run: record(RecordArgs),
};

async fn record(call: &Call, args: RecordArgs) -> Result<Output> {
    let own = camera::own_recording(call).await;
    let none = || Error::refused("You have no recording. Use action=start or session_start.");
    let result = match (args.action, own) {
        (RecordAction::Status, None) => json!({"recording": false}),
        (RecordAction::Status, Some(own)) => status(call, &own),
        (RecordAction::Tab, own) => switch(call, &own.ok_or_else(none)?).await?,
        (RecordAction::Stop | RecordAction::SessionStop, own) => stop(call, &own.ok_or_else(none)?, &args).await?,
        (_, Some(_)) => refuse!("You have a recording already. Use action=stop to save it first."),
        (RecordAction::Start, None) => start(call, "tab", &args).await?,
        (RecordAction::SessionStart, None) => start(call, "session", &args).await?,
        (RecordAction::Window | RecordAction::Screen, None) => start(call, args.action.word(), &args).await?,
    };
    Ok(Output::json(result))
}

fn status(call: &Call, recording: &Recording) -> Value {
    if let Some(cause) = &recording.cause {
        call.note(format!("The recording ended when {cause}. Use action=stop to save it."));
    }
    json!({
        "recording": recording.running,
        "mode": recording.mode,
        "current_tab_id": recording.tab,
        "frames": recording.frames,
        "elapsed_ms": recording.elapsed_ms,
        "size_bytes": recording.bytes,
        "mime": MIME,
    })
}

/// What the recorder needs to film a tab.
async fn scene(tab: &Tab<'_>, with_sound: bool) -> Result<Value> {
    tab.require_debugger()?;
    let refused = |error: Error| {
        error.reword(|why| {
            format!(
                "The browser gives a tab's sound only once the person has clicked the extension's toolbar button in that tab ({why}). Ask them to, or record without include_audio; speak does not need it."
            )
        })
    };
    let jpeg = camera::roll(tab).await?;
    let stream = match with_sound {
        true => {
            tab.browser.call("tabCapture.getMediaStreamId", json!([{"targetTabId": tab.id}])).await.map_err(refused)?
        }
        false => Value::Null,
    };
    Ok(json!({"tab": tab.id, "jpeg": jpeg, "streamId": stream}))
}

async fn start(call: &Call, mode: &str, args: &RecordArgs) -> Result<Value> {
    let kind = if mode == "session" { "session" } else { "recording" };
    let filename = args.filename.as_deref().and_then(delivery::file_name);
    let filename = filename.unwrap_or_else(|| format!("{kind}-{}.webm", call.browser.now()));
    let begin = |scene: Value| {
        let setup = json!({
            "owner": call.caller.key,
            "mode": mode,
            "filename": filename,
            "saveAs": args.save_as,
            "includeAudio": args.include_audio,
            "narrated": call.relay.offers(speak::SYNTHESISER),
            "scene": scene,
        });
        offscreen::ask::<Recording>(&call.engine, "start", setup)
    };
    let uses_picker = matches!(mode, "window" | "screen");
    let recording = if uses_picker {
        crate::handoff::check_none_open(&call.engine, "Recording a window or screen")?;
        begin(Value::Null).await?
    } else {
        let tab = call.tab().await?;
        let _turn = camera::turn(&call.engine).await;
        begin(scene(&tab, args.include_audio).await?).await?
    };
    camera::refresh(&call.engine).await;
    if args.include_audio && !recording.has_live_sound {
        call.note("What the person shared has no sound.");
    }
    let hint = match mode {
        "session" => "Switch with action=tab and a tab_id; save with action=session_stop.",
        _ => "Save with action=stop.",
    };
    let via = if uses_picker { "picker" } else { "screencast" };
    Ok(json!({"recording": true, "mode": mode, "mime": MIME, "tab_id": recording.tab, "via": via, "hint": hint}))
}

async fn switch(call: &Call, recording: &Recording) -> Result<Value> {
    if let Some(cause) = &recording.cause {
        refuse!("The recording ended when {cause}. Use action=stop to save it.");
    }
    if recording.mode != "session" {
        refuse!("Only a recording begun with action=session_start can switch tabs.");
    }
    let tab = call.tab().await?;
    let turn = camera::turn(&call.engine).await;
    let scene = scene(&tab, recording.include_audio && recording.tab != Some(tab.id)).await?;
    camera::closing_shot(&call.engine, recording.tab).await;
    offscreen::ask::<Value>(&call.engine, "switch", json!({"owner": recording.owner, "scene": scene})).await?;
    drop(turn);
    camera::tidy(&call.engine).await;
    Ok(json!({"switched": true, "tab_id": tab.id}))
}

async fn stop(call: &Call, own: &Recording, args: &RecordArgs) -> Result<Value> {
    camera::closing_shot(&call.engine, own.tab).await;
    let finished = delivery::finish(&call.engine, &own.owner).await;
    futures::join!(camera::tidy(&call.engine), presentation::hide_cursors(call));
    let (mut recording, url) = finished?;
    if let Some(cause) = &recording.cause {
        call.note(format!("The recording had ended when {cause}."));
    }
    recording.filename = args.filename.as_deref().and_then(delivery::file_name).unwrap_or(recording.filename);
    recording.save_as |= args.save_as;
    delivery::deliver(call, &recording, &url).await
}
