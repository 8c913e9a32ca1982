// The recordings, by owner. They are kept here because this document outlives the service worker.
import { Film } from "./film";
import { SAMPLE_RATE } from "./mixer";
import { filmOf, listen, pick, PickerTimeout, stopStream, tabSound } from "./streams";

const MAX_RUNNING = 4;
const STOPPED = "the person stopped all agents";
/** A download may be waiting on the person's choice of a folder. */
const URL_LIFE_MS = 10 * 60_000;
const PRIVATE = "the person had something private to do";

type Mode = "tab" | "session" | "window" | "screen";

interface Owned {
  owner: string;
}

interface Setup extends Owned {
  mode: Mode;
  filename: string;
  saveAs: boolean;
  includeAudio: boolean;
}

/** A tab to film, its present picture, and the id of a stream of its sound. */
interface Scene {
  tab: number;
  jpeg: string;
  streamId: string | null;
}

interface Recording {
  setup: Setup;
  film: Film;
  tab: number | null;
  hasLiveSound: boolean;
  stopListening?: () => void;
}

const recordings = new Map<string, Recording>();
const starting = new Set<string>();
let urlsAlive = 0;
/** How often the person has pressed Stop. */
let stops = 0;
/** How often live recordings were ended, so that one whose picker was open then ends too. */
let endings = 0;

export const isBusy = (): boolean => recordings.size + starting.size + urlsAlive > 0;

function bytesOf(base64: string): Uint8Array<ArrayBuffer> {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
}

function base64Of(blob: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.addEventListener("load", () => resolve(String(reader.result).replace(/^[^,]*,/, "")));
    reader.addEventListener("error", () => reject(reader.error));
    reader.readAsDataURL(blob);
  });
}

const decode = (jpeg: string): Promise<ImageBitmap> => createImageBitmap(new Blob([bytesOf(jpeg)]));

function recordingOf(owner: string): Recording {
  const recording = recordings.get(owner);
  if (!recording) throw new Error("You have no recording.");
  return recording;
}

function statusOf({ setup, film, tab, hasLiveSound }: Recording) {
  return {
    ...setup,
    tab,
    hasLiveSound,
    hasSound: film.hasSound,
    running: !film.running.aborted,
    cause: film.cause,
    frames: film.frames,
    bytes: film.bytes,
    elapsedMs: Math.round(film.seconds * 1000),
    msSinceEnd: Math.round(film.msSinceEnd),
    speechLeftMs: film.running.aborted ? 0 : Math.max(0, Math.round((film.mixer.speechEnd - film.seconds) * 1000)),
  };
}

async function filmTab(setup: Setup, { tab, jpeg, streamId }: Scene, hasSound: boolean): Promise<Recording> {
  const first = await decode(jpeg);
  const sound = streamId ? await tabSound(streamId) : null;
  const film = new Film(first, hasSound);
  return { setup, film, tab, hasLiveSound: sound !== null, ...(sound && { stopListening: listen(film, sound, true) }) };
}

async function filmShared(setup: Setup, hasSound: boolean): Promise<Recording> {
  const before = endings;
  const stream = await pick(setup.mode === "screen" ? "screen" : "window", setup.includeAudio);
  if (endings !== before) {
    stopStream(stream);
    throw new Error(`Nothing was recorded, as ${PRIVATE}.`);
  }
  const film = await filmOf(stream, hasSound).catch((error: unknown) => {
    stopStream(stream);
    throw error;
  });
  const hasLiveSound = stream.getAudioTracks().length > 0;
  if (hasLiveSound) listen(film, stream, false);
  return { setup, film, tab: null, hasLiveSound };
}

export const recorderOps = {
  list: () => Array.from(recordings.values(), statusOf),

  async start({ scene, narrated, ...setup }: Setup & { scene: Scene | null; narrated: boolean }) {
    const { owner } = setup;
    if (recordings.has(owner) || starting.has(owner)) throw new Error("You have a recording already. Use action=stop first.");
    const running = [...recordings.values()].filter(({ film }) => !film.running.aborted).length;
    if (running + starting.size >= MAX_RUNNING) throw new Error(`${MAX_RUNNING} recordings are running, which is the limit.`);
    starting.add(owner);
    const stopsBefore = stops;
    try {
      const hasSound = narrated || setup.includeAudio;
      const recording = await (scene ? filmTab(setup, scene, hasSound) : filmShared(setup, hasSound));
      recordings.set(owner, recording);
      if (stops !== stopsBefore) void recording.film.end(STOPPED);
      return statusOf(recording);
    } catch (error) {
      // Only closing its document takes a picker off the screen.
      if (error instanceof PickerTimeout) setTimeout(() => isBusy() || window.close(), 100);
      throw error;
    } finally {
      starting.delete(owner);
    }
  },

  async frame({ tab, jpeg }: { tab: number; jpeg: string }) {
    for (const recording of recordings.values()) {
      if (recording.tab !== tab) continue;
      const picture = await decode(jpeg);
      if (recording.tab === tab) await recording.film.show(picture);
    }
  },

  async switch({ owner, scene }: Owned & { scene: Scene }) {
    const recording = recordingOf(owner);
    const picture = await decode(scene.jpeg);
    if (scene.streamId) {
      const sound = await tabSound(scene.streamId);
      recording.stopListening?.();
      recording.stopListening = listen(recording.film, sound, true);
    }
    recording.tab = scene.tab;
    await recording.film.show(picture);
  },

  tabClosed({ tab }: { tab: number }) {
    for (const recording of recordings.values()) {
      if (recording.tab !== tab) continue;
      recording.tab = null;
      if (recording.setup.mode === "tab") void recording.film.end("its tab was closed");
    }
  },

  endAll() {
    stops++;
    for (const { film } of recordings.values()) void film.end(STOPPED);
  },

  endLive({ tab }: { tab: number | null }) {
    endings++;
    for (const { setup, film, tab: filmed, hasLiveSound } of recordings.values()) {
      const isShared = setup.mode === "window" || setup.mode === "screen";
      if (isShared || (hasLiveSound && filmed === tab)) void film.end(PRIVATE);
    }
  },

  async narrate({ owner, wav, volume }: Owned & { wav: string; volume: number }) {
    const { film } = recordingOf(owner);
    const speech = await new OfflineAudioContext(1, 1, SAMPLE_RATE).decodeAudioData(bytesOf(wav).buffer);
    if (film.running.aborted) throw new Error("The recording has ended.");
    film.mixer.addSpeech(film.seconds, speech, volume);
  },

  cutNarration({ owner }: Owned) {
    const film = recordings.get(owner)?.film;
    film?.mixer.cutSpeech(film.seconds);
  },

  /** Ends a recording, and gives a URL to download it from. One that cannot be written is dropped. */
  async finish({ owner }: Owned) {
    const recording = recordingOf(owner);
    const file = await recording.film.end().catch((error: unknown) => {
      recordings.delete(owner);
      throw new Error(`The recording could not be written: ${String(error)}`);
    });
    const url = URL.createObjectURL(file);
    urlsAlive++;
    setTimeout(() => {
      URL.revokeObjectURL(url);
      urlsAlive--;
    }, URL_LIFE_MS);
    return [statusOf(recording), url];
  },

  async read({ owner, offset, length }: Owned & { offset: number; length: number }) {
    return base64Of((await recordingOf(owner).film.end()).slice(offset, offset + length));
  },

  release({ owner }: Owned) {
    recordings.delete(owner);
  },
};
