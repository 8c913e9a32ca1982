// Reads pictures and recordings with ffmpeg, which shares no code with what wrote them.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";

export const COLOURS = { red: [255, 0, 0], green: [0, 255, 0], blue: [0, 0, 255], yellow: [255, 255, 0], white: [255, 255, 255], black: [0, 0, 0] };
const SAMPLE_RATE = 8000;

function run(program, args, input) {
  return new Promise((resolve, reject) => {
    const options = { encoding: "buffer", maxBuffer: 1 << 30 };
    const child = execFile(program, ["-v", "error", ...args], options, (error, stdout) => (error ? reject(error) : resolve(stdout)));
    child.stdin.on("error", () => {}).end(input);
  });
}

/** `colour` is a name in COLOURS, or red, green and blue. */
export function isNear(pixel, colour, tolerance = 50) {
  const wanted = COLOURS[colour] ?? colour;
  return Math.abs(pixel[0] - wanted[0]) <= tolerance && Math.abs(pixel[1] - wanted[1]) <= tolerance && Math.abs(pixel[2] - wanted[2]) <= tolerance;
}

function pictureOf(rgb, width, height) {
  assert.equal(rgb.length, width * height * 3, "the size of the decoded picture");
  const at = (x, y) => {
    const start = (Math.floor(y) * width + Math.floor(x)) * 3;
    return [rgb[start], rgb[start + 1], rgb[start + 2]];
  };
  return {
    width,
    height,
    at,
    /** The pixels of a colour within `[x, y, width, height]`. */
    count(colour, [left, top, across, down] = [0, 0, width, height]) {
      let count = 0;
      for (let y = top; y < top + down; y++) for (let x = left; x < left + across; x++) count += isNear(at(x, y), colour);
      return count;
    },
    expect: (x, y, colour) => assert.ok(isNear(at(x, y), colour), `the pixel at ${x},${y} is ${at(x, y)}, not ${colour}`),
  };
}

export async function screenshot(agent, args) {
  const { blocks, json, text } = await agent.ok("screenshot", args);
  const rgb = await run("ffmpeg", ["-f", "mjpeg", "-i", "-", "-f", "rawvideo", "-pix_fmt", "rgb24", "-"], Buffer.from(blocks[0].data, "base64"));
  return { ...pictureOf(rgb, json.width, json.height), base64: blocks[0].data, text };
}

/** The file that the result of a `record` stop names, in the browser's downloads. */
export async function filmOf(stack, { filename }) {
  const path = join(stack.downloads, filename);
  const { format, streams } = JSON.parse(await run("ffprobe", ["-show_format", "-show_streams", "-of", "json", path]));
  const video = streams.find((stream) => stream.codec_type === "video");

  async function frames(width, height, before = [], after = []) {
    const output = ["-an", "-fps_mode", "passthrough", "-s", `${width}x${height}`, "-f", "rawvideo", "-pix_fmt", "rgb24", "-"];
    const rgb = await run("ffmpeg", [...before, "-i", path, ...after, ...output]);
    const size = width * height * 3;
    return Array.from({ length: rgb.length / size }, (_, index) => pictureOf(rgb.subarray(index * size, (index + 1) * size), width, height));
  }

  return {
    bytes: readFileSync(path),
    seconds: Number(format.duration),
    video,
    lastFrame: async () => (await frames(video.width, video.height, ["-sseof", "-1"])).at(-1),
    /** The named colours that the middle of the picture goes through. */
    async colours() {
      const names = (await frames(16, 16)).flatMap((frame) => Object.keys(COLOURS).filter((name) => isNear(frame.at(8, 8), name)));
      return names.filter((name, index) => name !== names[index - 1]);
    },
    /** How many seconds of the sound are not silence. */
    async loudSeconds() {
      const pcm = await run("ffmpeg", ["-i", path, "-vn", "-ac", "1", "-ar", String(SAMPLE_RATE), "-f", "s16le", "-"]);
      const loudTenths = new Set();
      for (let at = 0; at < pcm.length; at += 2) if (Math.abs(pcm.readInt16LE(at)) > 1000) loudTenths.add(Math.floor((at * 5) / SAMPLE_RATE));
      return loudTenths.size / 10;
    },
  };
}
