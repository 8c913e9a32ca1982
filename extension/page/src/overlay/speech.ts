// The browser's own voices. Chromium runs this in the offscreen document, where speech needs no click and
// outlasts a navigation; other browsers run it in the page.

export interface Words {
  text: string;
  /** The exact name of one of the voices. */
  voice: string;
  rate: number;
  pitch: number;
  volume: number;
}

export interface Progress {
  started: boolean;
  over: boolean;
  error?: string;
}

export interface SpeechOps {
  /** `loading` while an empty list may yet fill. */
  voices(): { voices: { name: string; lang: string; local: boolean; default: boolean }[]; loading: boolean };
  /** Queues an utterance and gives its number. */
  say(words: Words): number;
  utterance(args: { number: number }): Progress;
  speechStatus(): { speaking: boolean; pending: boolean };
  hush(): null;
}

const VOICES_MS = 1500;
const UTTERANCES_KEPT = 100;

const synthesis = (): SpeechSynthesis | undefined => ('speechSynthesis' in window ? speechSynthesis : undefined);
/** An utterance that nothing refers to may be collected before its events fire. */
const utterances = new Map<number, { utterance: SpeechSynthesisUtterance; progress: Progress }>();
let count = 0;
let firstAsked: number | undefined;

export const speechOps: SpeechOps = {
  voices() {
    firstAsked ??= performance.now();
    const voices = (synthesis()?.getVoices() ?? []).map((voice) => ({ name: voice.name, lang: voice.lang, local: voice.localService, default: voice.default }));
    return { voices, loading: synthesis() !== undefined && voices.length === 0 && performance.now() - firstAsked < VOICES_MS };
  },
  say({ text, voice: name, rate, pitch, volume }) {
    const voice = speechSynthesis.getVoices().find((one) => one.name === name) ?? null;
    const utterance = Object.assign(new SpeechSynthesisUtterance(text), { voice, lang: voice?.lang ?? '', rate, pitch, volume });
    const progress: Progress = { started: false, over: false };
    utterance.addEventListener('start', () => (progress.started = true));
    utterance.addEventListener('end', () => (progress.over = true));
    utterance.addEventListener('error', ({ error }) => Object.assign(progress, { over: true, error }));
    utterances.set(++count, { utterance, progress });
    utterances.delete(count - UTTERANCES_KEPT);
    speechSynthesis.speak(utterance);
    return count;
  },
  utterance: ({ number }) => utterances.get(number)?.progress ?? { started: false, over: true, error: 'interrupted' },
  speechStatus: () => ({ speaking: synthesis()?.speaking ?? false, pending: synthesis()?.pending ?? false }),
  hush() {
    synthesis()?.cancel();
    for (const { progress } of utterances.values()) if (!progress.over) Object.assign(progress, { over: true, error: 'stopped' });
    return null;
  },
};
