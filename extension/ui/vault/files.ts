// Reads the files that the owner picks, and words what came of an import.
import { make } from "../dom";
import type { Imported, Reason } from "./messages";

const MAX_BYTES = 16 << 20;
const LINES_LISTED = 12;
const REASONS: Record<Reason, string> = {
  duplicate: "already in the vault",
  notALogin: "not a login",
  archived: "archived",
  noAddress: "without an address",
  notAWebsite: "not for a website",
  noPassword: "without a password",
  brokenRow: "with cells that do not fit the header",
  tooLong: "with a value of over 4,096 characters",
};

export const counted = (count: number, noun: string): string => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export async function readText(file: File): Promise<string> {
  if (file.size > MAX_BYTES) throw new Error("The file is larger than 16 MiB, so it was not read.");
  const bytes = new Uint8Array(await file.arrayBuffer());
  const [first, second] = bytes;
  if (first === 0x50 && second === 0x4b && bytes[2] === 3) throw new Error("This is a zip or spreadsheet file. Export or save it as CSV.");
  if ((first === 0xff && second === 0xfe) || second === 0) return new TextDecoder("utf-16le").decode(bytes);
  if ((first === 0xfe && second === 0xff) || first === 0) return new TextDecoder("utf-16be").decode(bytes);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    return new TextDecoder("windows-1252").decode(bytes);
  }
}

function where(lines: number[]): string {
  return `${lines.length === 1 ? "line" : "lines"} ${lines.slice(0, LINES_LISTED).join(", ")}${lines.length > LINES_LISTED ? ", …" : ""}`;
}

export function describeImport({ added, skipped, withoutCode }: Imported): Node[] {
  const total = skipped.reduce((sum, { lines }) => sum + lines.length, 0);
  const items = skipped.map(({ reason, lines }) => make("li", {}, `${lines.length} ${REASONS[reason]} (${where(lines)})`));
  const codes = `The one-time code key in ${where(withoutCode)} is of a kind that is not supported, and was left out.`;
  return [
    make("p", {}, make("strong", {}, `Imported ${counted(added, "login")}, skipped ${counted(total, "row")}.`)),
    make("ul", {}, ...items),
    ...(withoutCode.length > 0 ? [make("p", {}, codes)] : []),
    make("p", {}, "Notes are not imported. The file holds your passwords unencrypted, so delete it once you are done with it."),
  ];
}
