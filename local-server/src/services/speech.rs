//! Speech as WAV, from the system's synthesiser.

use crate::files::Scratch;
use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

const MAX_TEXT_CHARS: usize = 5000;
const TIMEOUT: Duration = Duration::from_secs(60);
const USUAL_WORDS_PER_MINUTE: f64 = 175.0;

/// `rate` and `pitch` are factors, as in the browser's speech API: 1 is normal.
#[derive(Deserialize)]
pub struct Speech {
    text: String,
    rate: Option<f64>,
    pitch: Option<f64>,
    voice: Option<String>,
}

pub enum Synthesiser {
    Espeak(PathBuf),
    Say(PathBuf),
}

impl Synthesiser {
    pub fn find() -> Option<Self> {
        let say = on_path("say").filter(|_| cfg!(target_os = "macos")).map(Self::Say);
        say.or_else(|| on_path("espeak-ng").or_else(|| on_path("espeak")).map(Self::Espeak))
    }

    /// Writes to a file, because on a pipe a synthesiser cannot go back to put the length in the header.
    pub async fn speak(&self, speech: Speech, output: Scratch) -> Result<Value> {
        ensure!(!speech.text.trim().is_empty(), "there is no text to speak");
        ensure!(speech.text.chars().count() <= MAX_TEXT_CHARS, "the text is over {MAX_TEXT_CHARS} characters");
        let mut child = self.command(&speech, &output.0)?.spawn().context("cannot start the synthesiser")?;
        let mut input = child.stdin.take().context("the synthesiser has no input")?;
        // Both synthesisers read what follows `[[` as commands.
        let text = speech.text.replace('[', "[ ");
        let feed = async move { input.write_all(text.as_bytes()).await };
        let finished = tokio::time::timeout(TIMEOUT, async { tokio::join!(feed, child.wait_with_output()).1 }).await;
        let finished = finished.context("the synthesiser took over a minute")??;
        let complaint = String::from_utf8_lossy(&finished.stderr);
        let wav = tokio::fs::read(&output.0).await.unwrap_or_default();
        ensure!(finished.status.success() && wav.starts_with(b"RIFF"), "the synthesiser failed: {}", complaint.trim());
        Ok(json!({"base64": BASE64_STANDARD.encode(wav), "mime": "audio/wav"}))
    }

    fn command(&self, speech: &Speech, output: &Path) -> Result<Command> {
        let speed = format!("{:.0}", (USUAL_WORDS_PER_MINUTE * speech.rate.unwrap_or(1.0)).clamp(80.0, 450.0));
        let pitch = format!("{:.0}", (50.0 * speech.pitch.unwrap_or(1.0)).clamp(0.0, 99.0));
        let (Self::Espeak(program) | Self::Say(program)) = self;
        let mut command = Command::new(program);
        match self {
            Self::Espeak(_) => command.args(["--stdin", "-b", "1", "-s", &speed, "-p", &pitch, "-w"]),
            Self::Say(_) => command.args(["-f", "-", "--file-format=WAVE", "--data-format=LEI16", "-r", &speed, "-o"]),
        };
        command.arg(output).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).kill_on_drop(true);
        if let Some(voice) = speech.voice.as_deref().map(str::trim).filter(|voice| !voice.is_empty()) {
            let is_name = voice.chars().all(|letter| letter.is_alphanumeric() || " _+-()".contains(letter));
            ensure!(is_name && !voice.starts_with('-') && voice.len() <= 64, "{voice:?} is not the name of a voice");
            command.args(["-v", voice]);
        }
        Ok(command)
    }
}

fn on_path(name: &str) -> Option<PathBuf> {
    let file = format!("{name}{}", std::env::consts::EXE_SUFFIX);
    let folders = std::env::var_os("PATH")?;
    std::env::split_paths(&folders).map(|folder| folder.join(&file)).find(|path| path.is_absolute() && path.is_file())
}
