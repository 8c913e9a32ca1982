// Live media: what the person shares through the picker, and a tab's sound.
import { Film } from "./film";
import { SAMPLE_RATE } from "./mixer";

const PICKER_SECONDS = 15;
const FRAMES_PER_SECOND = 25;

export class PickerTimeout extends Error {}

export function stopStream(stream: MediaStream): void {
  for (const track of stream.getTracks()) track.stop();
}

export async function pick(surface: "window" | "screen", audio: boolean): Promise<MediaStream> {
  const video = { displaySurface: surface === "screen" ? "monitor" : "window", frameRate: FRAMES_PER_SECOND };
  const asked = navigator.mediaDevices.getDisplayMedia({ video, audio });
  const late = new Promise<undefined>((done) => setTimeout(done, PICKER_SECONDS * 1000));
  const stream = await Promise.race([asked, late]).catch((error: unknown) => {
    throw new Error(`Nothing was shared in the browser's picker (${String(error)}). action=start records a tab without it.`);
  });
  if (stream) return stream;
  asked.then(stopStream, () => {});
  throw new PickerTimeout(`Nobody answered the browser's picker within ${PICKER_SECONDS} s. action=start records a tab without it.`);
}

export function tabSound(streamId: string): Promise<MediaStream> {
  const audio = { mandatory: { chromeMediaSource: "tab", chromeMediaSourceId: streamId } };
  return navigator.mediaDevices.getUserMedia({ audio: audio as MediaTrackConstraints });
}

async function drain<T>(reader: ReadableStreamDefaultReader<T>, take: (item: T) => unknown): Promise<void> {
  for (let next = await reader.read(); !next.done; next = await reader.read()) await take(next.value);
}

/** Films a shared window or screen, until either ends. */
export async function filmOf(stream: MediaStream, hasSound: boolean): Promise<Film> {
  const [track] = stream.getVideoTracks();
  const reader = track && new MediaStreamTrackProcessor({ track }).readable.getReader();
  const first = (await reader?.read())?.value;
  if (!reader || !first) throw new Error("What was shared gave no picture.");
  const film = new Film(first, hasSound);
  film.running.addEventListener("abort", () => stopStream(stream));
  const ended = () => void film.end("the sharing was stopped");
  drain(reader, (frame) => film.show(frame)).then(ended, ended);
  return film;
}

/** Mixes a stream's sound into a film, and gives the way to stop. Capture mutes a tab, so its sound is `replayed`. */
export function listen(film: Film, stream: MediaStream, replayed: boolean): () => void {
  // The context converts to the film's sample rate.
  const context = new AudioContext({ sampleRate: SAMPLE_RATE });
  const [source, converted] = [context.createMediaStreamSource(stream), context.createMediaStreamDestination()];
  source.connect(converted);
  if (replayed) source.connect(context.destination);
  for (const track of converted.stream.getAudioTracks()) {
    void drain(new MediaStreamTrackProcessor({ track, maxBufferSize: 100 }).readable.getReader(), (data) => {
      film.mixer.addLive(film.seconds, data);
      data.close();
    });
  }
  const stop = () => {
    [stream, converted.stream].forEach(stopStream);
    if (context.state !== "closed") void context.close();
  };
  film.running.addEventListener("abort", stop);
  return stop;
}
