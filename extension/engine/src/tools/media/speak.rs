//! Narration: aloud in one of the browser's voices, as a caption, and in a recording's sound.

use super::overlay::{self, Position};
use super::{camera, offscreen};
use crate::browser::Patience;
use crate::tools::prelude::*;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

pub const SYNTHESISER: &str = "speech.synthesize";
const MAX_CHARS: usize = 5000;
const CAPTION_CHARS: usize = 400;
const CAPTION_MS_PER_CHAR: u64 = 70;
/// How long a call that does not block waits to learn whether the voice began.
const START_MS: u64 = 3000;
/// Kept for the reply.
const SPARE_MS: u64 = 3000;

choice!(
    enum SpeakAction {
        Say = "say",
        Voices = "voices",
        Stop = "stop",
        Status = "status",
    }
);
args!(
    struct SpeakArgs {
    action: SpeakAction = SpeakAction::Say,
    text: Option<String>,
    voice: Option<String>,
    rate: f64 = 1.0,
    pitch: f64 = 1.0,
    volume: f64 = 1.0,
    lang: String = "en-US".into(),
    block: bool = true,
}
);

pub const SPEAK: Tool = tool! {
    name: "speak",
    about: "Say text aloud and caption it on the page; it narrates your recording too. Waits for the end unless block is false.",
    details: "At most 5,000 characters; the caption shows the first 400. `voice` is a part of a name from `voices`; without it, `lang` chooses. \
              `rate` is 0.5 to 2, `pitch` 0 to 2 and `volume` 0 to 1. The result says whether the text was `heard`, `captioned` and `recorded`. \
              A recording's voice is the local server's synthesiser, not the browser's.",
    effect: Adjusts, on: Tab, needs: [], run: speak(SpeakArgs),
};

#[derive(Debug, Deserialize, Serialize)]
struct Voice {
    name: String,
    lang: String,
    local: bool,
    default: bool,
}

#[derive(Deserialize)]
struct Voices {
    voices: Vec<Voice>,
    loading: bool,
}

#[derive(Default, Deserialize)]
struct Progress {
    started: bool,
    over: bool,
    error: Option<String>,
}

#[derive(Deserialize)]
struct Activity {
    speaking: bool,
    pending: bool,
}

/// Runs one of the page script's `SpeechOps`, in the offscreen document where there is one.
async fn ask<T: DeserializeOwned>(call: &Call, op: &str, args: Value) -> Result<T> {
    if call.browser.offers("offscreen") {
        return offscreen::ask(&call.engine, op, args).await;
    }
    Ok(call.tab_out_of_turn().await?.ask(TOP_FRAME, op, args).await?.1)
}

async fn voices(call: &Call) -> Result<Vec<Voice>> {
    let patience = Patience::new(&call.browser, START_MS);
    loop {
        let Voices { voices, loading } = ask(call, "voices", json!({})).await?;
        if !loading || !patience.pause().await {
            return Ok(voices);
        }
    }
}

/// Among equals a local voice wins, since another sends the text to its maker.
fn choose<'a>(voices: &'a [Voice], name: &str, lang: &str) -> Result<Option<&'a Voice>> {
    let tag = |lang: &str| lang.trim().to_lowercase().replace('_', "-");
    let (wanted, lang) = (name.trim().to_lowercase(), tag(lang));
    let rank = |voice: &&Voice| {
        let own = tag(&voice.lang);
        let same_language = own.split('-').next() == lang.split('-').next();
        (voice.name.to_lowercase() == wanted, same_language, voice.local, own == lang, voice.default)
    };
    let best = voices.iter().rev().filter(|voice| voice.name.to_lowercase().contains(&wanted)).max_by_key(rank);
    if best.is_none() && !voices.is_empty() {
        refuse!("No voice has {} in its name. Use action=voices to list them.", quote(name, 60));
    }
    Ok(best)
}

async fn speak(call: &Call, args: SpeakArgs) -> Result<Output> {
    Ok(Output::json(match args.action {
        SpeakAction::Say => say(call, &args).await?,
        SpeakAction::Voices => json!({"ok": true, "voices": voices(call).await?}),
        SpeakAction::Status => {
            let supported = !voices(call).await?.is_empty();
            let Activity { speaking, pending } = ask(call, "speechStatus", json!({})).await?;
            json!({"ok": true, "supported": supported, "speaking": speaking, "pending": pending})
        }
        SpeakAction::Stop => {
            ask::<()>(call, "hush", json!({})).await?;
            offscreen::ask_if_open::<Value>(&call.engine, "cutNarration", &json!({"owner": call.caller.key})).await?;
            if let Ok(tab) = call.tab_out_of_turn().await {
                overlay::clear_caption(&tab).await.ok();
            }
            json!({"ok": true, "stopped": true})
        }
    }))
}

/// Lays the speech into the caller's recording. The browser's voice names mean nothing to the synthesiser, but a language may.
async fn narrate(call: &Call, has_sound: bool, text: &str, args: &SpeakArgs) -> Result<()> {
    if !has_sound || !call.relay.offers(SYNTHESISER) {
        refuse!("that needs the local server, with espeak-ng, espeak or macOS's say, from the recording's start");
    }
    let synthesise = |voice: Option<String>| {
        call.relay.service(SYNTHESISER, json!({"text": text, "rate": args.rate, "pitch": args.pitch, "voice": voice}))
    };
    let language = args.lang.trim().split(['-', '_']).next().map(str::to_lowercase).filter(|language| language != "en");
    let speech = match synthesise(language.clone()).await {
        Err(_) if language.is_some() => synthesise(None).await,
        speech => speech,
    };
    let wav = speech.map_err(Error::refused)?.get_mut("base64").map(Value::take);
    offscreen::ask(&call.engine, "narrate", json!({"owner": call.caller.key, "wav": wav, "volume": args.volume})).await
}

/// Speaks, and follows the utterance to its end, or without `block` to its start.
async fn utter(call: &Call, voice: &Voice, text: &str, args: &SpeakArgs) -> Result<Progress> {
    let words =
        json!({"text": text, "voice": voice.name, "rate": args.rate, "pitch": args.pitch, "volume": args.volume});
    let number: u64 = ask(call, "say", words).await?;
    let limit = if args.block { call.time_left().saturating_sub(SPARE_MS) } else { START_MS };
    let (patience, mut started) = (Patience::new(&call.browser, limit), false);
    loop {
        // Where the page speaks, it takes the utterance with it when it goes.
        let gone = |error: Error| Progress { started, over: true, error: Some(error.message) };
        let progress = ask(call, "utterance", json!({"number": number})).await.unwrap_or_else(gone);
        started |= progress.started;
        if progress.over || (started && !args.block) || !patience.pause().await {
            return Ok(Progress { started, ..progress });
        }
    }
}

/// Waits until a recording has held the speech, or with none the caption. False if time ran out first.
async fn let_play(call: &Call, not_before: u64) -> bool {
    let patience = Patience::new(&call.browser, call.time_left().saturating_sub(SPARE_MS));
    let plays = |own: camera::Recording| own.running && (own.speech_left_ms > 0 || call.browser.now() < not_before);
    while camera::own_recording(call).await.is_some_and(plays) {
        if !patience.pause().await {
            return false;
        }
    }
    true
}

async fn say(call: &Call, args: &SpeakArgs) -> Result<Value> {
    let text = required(args.text.as_deref().map(str::trim).filter(|text| !text.is_empty()), "text")?;
    let length = text.chars().count();
    if length > MAX_CHARS {
        refuse!("`text` is over the limit of {MAX_CHARS} characters. Say it in parts.");
    }
    for (name, value, least, most) in
        [("rate", args.rate, 0.5, 2.0), ("pitch", args.pitch, 0.0, 2.0), ("volume", args.volume, 0.0, 1.0)]
    {
        if !(least..=most).contains(&value) {
            refuse!("`{name}` must be from {least} to {most}, not {value}.");
        }
    }
    let voices = voices(call).await?;
    let voice = choose(&voices, args.voice.as_deref().unwrap_or_default(), &args.lang)?;
    let noted = |what: &str, outcome: Result<()>| {
        outcome.map_err(|error| call.note(format!("{what}: {}.", error.message.trim_end_matches('.')))).is_ok()
    };

    let recording = camera::own_recording(call).await.filter(|own| own.running);
    let recorded = match &recording {
        Some(own) if args.volume > 0.0 => {
            noted("It is not in the recording's sound", narrate(call, own.has_sound, text, args).await)
        }
        _ => false,
    };
    let caption_ms = (length as u64 * CAPTION_MS_PER_CHAR).clamp(2500, 12_000);
    let caption = async {
        overlay::show_caption(&call.tab_out_of_turn().await?, &clip(text, CAPTION_CHARS), Position::Bottom, caption_ms)
            .await
    };
    let captioned = noted("It has no caption", caption.await);
    let caption_end = call.browser.now() + caption_ms;

    let silent = |why: &str| Progress { started: false, over: true, error: Some(why.to_owned()) };
    let progress = match voice {
        _ if args.volume == 0.0 => silent("the volume is 0"),
        None => silent("this browser has no voice"),
        Some(voice) => utter(call, voice, text, args).await?,
    };
    match (&progress.error, progress.started) {
        (Some(why), true) => call.note(format!("The speech was cut short: {why}.")),
        (Some(why), false) if why == "not-allowed" => {
            call.note("Nothing was heard: the browser lets a page speak only once the person has clicked in it.");
        }
        (Some(why), false) => call.note(format!("Nothing was heard: {why}.")),
        (None, false) if !progress.over => call.note("Nothing has been heard yet: the speech is queued."),
        (None, _) => {}
    }
    if !(progress.started || !progress.over || captioned || recorded) {
        refuse!("The text was neither spoken nor shown.");
    }
    let not_before = if recorded || progress.started { 0 } else { caption_end };
    let is_playing = if args.block && recording.is_some() { !let_play(call, not_before).await } else { recorded };
    Ok(json!({
        "ok": true,
        "heard": progress.started,
        "captioned": captioned,
        "recorded": recorded,
        "speaking": !progress.over || is_playing,
        "voice": voice.filter(|_| progress.started).map(|voice| &voice.name),
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_voice_is_chosen_by_name_then_language() {
        let voices =
            [("Anna", "de-DE", true), ("Cloud US", "en-US", false), ("Daniel", "en_GB", true), ("Dan", "fr-FR", true)]
                .map(|(name, lang, local)| Voice { name: name.into(), lang: lang.into(), local, default: false });
        let chosen = |name, lang| choose(&voices, name, lang).map(|voice| voice.unwrap().name.as_str());
        assert_eq!(chosen("", "en-US"), Ok("Daniel"));
        assert_eq!(chosen("", "DE"), Ok("Anna"));
        assert_eq!(chosen(" cloud", "de"), Ok("Cloud US"));
        assert_eq!(chosen("dan", "en-US"), Ok("Dan"));
        assert!(chosen("Zoe", "en-US").is_err());
        assert!(choose(&[], "Zoe", "en-US").unwrap().is_none());
    }
}
