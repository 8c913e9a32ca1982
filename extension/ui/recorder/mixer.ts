// A recording's sound: speech and live audio, laid on one timeline. Times are seconds from its start.
import { AudioSample } from "mediabunny";

export const SAMPLE_RATE = 48_000;
const CHANNELS = 2;
/** Live sound that has fallen this far behind the clock starts afresh from it. */
const DRIFT = 0.2;

interface Clip {
  /** In samples. */
  start: number;
  channels: Float32Array[];
  gain: number;
  isSpeech: boolean;
}

const endOf = (clip: Clip): number => clip.start + (clip.channels[0]?.length ?? 0);
const samples = (seconds: number): number => Math.round(seconds * SAMPLE_RATE);

export class Mixer {
  #clips: Clip[] = [];
  #mixed = 0;
  #liveEnd = 0;

  /** When the speech that is queued ends; 0 with none. */
  get speechEnd(): number {
    return Math.max(0, ...this.#clips.filter((clip) => clip.isSpeech).map(endOf)) / SAMPLE_RATE;
  }

  /** Speech follows any that is under way. */
  addSpeech(now: number, speech: AudioBuffer, gain: number): void {
    this.#clips.push({ start: samples(Math.max(now, this.speechEnd)), channels: [speech.getChannelData(0)], gain, isSpeech: true });
  }

  cutSpeech(now: number): void {
    for (const clip of this.#clips.filter((one) => one.isSpeech)) {
      clip.channels = clip.channels.map((channel) => channel.subarray(0, Math.max(0, samples(now) - clip.start)));
    }
    this.#clips = this.#clips.filter((clip) => endOf(clip) > clip.start);
  }

  addLive(now: number, data: AudioData): void {
    const channels = Array.from({ length: Math.min(data.numberOfChannels, CHANNELS) }, (_, planeIndex) => {
      const channel = new Float32Array(data.numberOfFrames);
      data.copyTo(channel, { planeIndex, format: "f32-planar" });
      return channel;
    });
    const start = this.#liveEnd < samples(now - DRIFT) ? samples(now) : this.#liveEnd;
    this.#clips.push({ start, channels, gain: 1, isSpeech: false });
    this.#liveEnd = start + data.numberOfFrames;
  }

  /** The sound up to `time` that has not been taken yet, a second at a time. */
  *take(time: number): Generator<AudioSample> {
    while (this.#mixed < samples(time)) {
      const [from, to] = [this.#mixed, Math.min(samples(time), this.#mixed + SAMPLE_RATE)];
      const data = new Float32Array((to - from) * CHANNELS);
      for (const clip of this.#clips) {
        for (let side = 0; side < CHANNELS; side++) {
          const source = clip.channels[side] ?? clip.channels[0];
          for (let at = Math.max(from, clip.start), end = Math.min(to, endOf(clip)); at < end; at++) {
            const index = (at - from) * CHANNELS + side;
            data[index] = (data[index] ?? 0) + (source?.[at - clip.start] ?? 0) * clip.gain;
          }
        }
      }
      this.#mixed = to;
      this.#clips = this.#clips.filter((clip) => endOf(clip) > to);
      yield new AudioSample({ data, format: "f32", numberOfChannels: CHANNELS, sampleRate: SAMPLE_RATE, timestamp: from / SAMPLE_RATE });
    }
  }
}
