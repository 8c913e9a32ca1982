// One WebM in the making. Its clock is real time, whether or not new pictures come.
import { AudioSampleSource, BufferTarget, CanvasSource, Output, WebMOutputFormat } from "mediabunny";
import { Mixer } from "./mixer";

const MAX_WIDTH = 1920;
const MAX_HEIGHT = 1080;
const MAX_MINUTES = 30;
const MAX_MIB = 200;
const VIDEO_BITS_PER_SECOND = 3_000_000;
const AUDIO_BITS_PER_SECOND = 96_000;
/** A still picture is repeated this often, so that a player can seek to any time. */
const REPEAT_MS = 500;
const KEY_FRAME_SECONDS = 3;
/** The sound is written this far behind the clock, to let live audio arrive. */
const SOUND_LAG_SECONDS = 0.5;
const LAST_FRAME_SECONDS = 0.1;

export type Picture = ImageBitmap | VideoFrame;

const sizeOf = (picture: Picture): [number, number] =>
  picture instanceof VideoFrame ? [picture.displayWidth, picture.displayHeight] : [picture.width, picture.height];

export class Film {
  /** New pictures, without the repeats. */
  frames = 0;
  bytes = 0;
  /** Why it ended by itself, if it did. */
  cause: string | undefined;
  readonly mixer = new Mixer();
  readonly #stop = new AbortController();
  readonly #output = new Output({ format: new WebMOutputFormat(), target: new BufferTarget() });
  readonly #canvas: OffscreenCanvas;
  readonly #video: CanvasSource;
  readonly #audio: AudioSampleSource | undefined;
  readonly #began = performance.now();
  #endedAt: number | undefined;
  #lastFrame = -1;
  #work: Promise<unknown>;
  #file: Promise<Blob> | undefined;

  /** The first picture sets the size. */
  constructor(first: Picture, hasSound: boolean) {
    const [width, height] = sizeOf(first);
    const scale = Math.min(1, MAX_WIDTH / width, MAX_HEIGHT / height);
    const even = (length: number) => Math.max(2, Math.floor((length * scale) / 2) * 2);
    this.#canvas = new OffscreenCanvas(even(width), even(height));
    const onEncodedPacket = ({ byteLength }: { byteLength: number }) => (this.bytes += byteLength);
    this.#video = new CanvasSource(this.#canvas, { codec: "vp9", bitrate: VIDEO_BITS_PER_SECOND, keyFrameInterval: KEY_FRAME_SECONDS, onEncodedPacket });
    this.#output.addVideoTrack(this.#video);
    if (hasSound) {
      this.#audio = new AudioSampleSource({ codec: "opus", bitrate: AUDIO_BITS_PER_SECOND, onEncodedPacket });
      this.#output.addAudioTrack(this.#audio);
    }
    this.#work = this.#output.start();
    void this.show(first).then(() => this.#repeat());
  }

  /** Aborted at the end. */
  get running(): AbortSignal {
    return this.#stop.signal;
  }

  get hasSound(): boolean {
    return this.#audio !== undefined;
  }

  get seconds(): number {
    return ((this.#endedAt ?? performance.now()) - this.#began) / 1000;
  }

  get msSinceEnd(): number {
    return this.#endedAt === undefined ? 0 : performance.now() - this.#endedAt;
  }

  /** Adds a picture, and closes it. Resolves once the encoder has taken it. */
  show(picture: Picture): Promise<void> {
    if (this.running.aborted) return Promise.resolve(picture.close());
    return this.#inTurn(() => {
      const [width, height] = sizeOf(picture);
      const { width: across, height: down } = this.#canvas;
      const scale = Math.min(across / width, down / height);
      const [left, top] = [Math.floor((across - width * scale) / 2), Math.floor((down - height * scale) / 2)];
      // The encoder reads every frame back, so the canvas is better off the GPU.
      const context = this.#canvas.getContext("2d", { alpha: false, willReadFrequently: true });
      context?.fillRect(0, 0, across, down);
      context?.drawImage(picture, left, top, across - 2 * left, down - 2 * top);
      picture.close();
      this.frames++;
      return this.#write();
    });
  }

  /** Gives the file, however often it is called. */
  end(cause?: string): Promise<Blob> {
    if (this.#file) return this.#file;
    this.cause = cause;
    this.#endedAt = performance.now();
    this.#file = this.#work.then(() => this.#finalise());
    // A failure is reported to whoever asks for the file.
    this.#file.catch(() => {});
    this.#stop.abort();
    return this.#file;
  }

  #inTurn(step: () => Promise<void>): Promise<void> {
    const done = this.#work.then(step).catch((error: unknown) => void this.end(`the encoder failed (${String(error)})`));
    this.#work = done;
    return done;
  }

  async #repeat(): Promise<void> {
    while (!this.running.aborted) {
      if (this.seconds - this.#lastFrame >= REPEAT_MS / 1000) await this.#inTurn(() => this.#write());
      if (this.seconds >= MAX_MINUTES * 60) void this.end(`it reached the limit of ${MAX_MINUTES} minutes`);
      if (this.bytes >= MAX_MIB << 20) void this.end(`it reached the limit of ${MAX_MIB} MiB`);
      await new Promise((wake) => setTimeout(wake, REPEAT_MS));
    }
  }

  async #write(): Promise<void> {
    // WebM counts in milliseconds, and two frames must not share one.
    this.#lastFrame = this.#lastFrame < 0 ? 0 : Math.max(this.seconds, this.#lastFrame + 0.002);
    await this.#video.add(this.#lastFrame, LAST_FRAME_SECONDS);
    await this.#writeSound(this.seconds - SOUND_LAG_SECONDS);
  }

  async #writeSound(until: number): Promise<void> {
    if (!this.#audio) return;
    for (const sample of this.mixer.take(until)) {
      await this.#audio.add(sample);
      sample.close();
    }
  }

  async #finalise(): Promise<Blob> {
    await this.#write();
    await this.#writeSound(this.#lastFrame + LAST_FRAME_SECONDS);
    await this.#output.finalize();
    const file = new Blob([this.#output.target.buffer ?? ""], { type: "video/webm" });
    this.#output.target.buffer = null;
    this.bytes = file.size;
    return file;
  }
}
