// The messages that background/src/control.rs answers.
export const api = (globalThis as { browser?: typeof chrome }).browser ?? chrome;

export type LinkName = "gateway" | "local";

export interface LinkView {
  state: "off" | "connecting" | "connected" | "failed";
  problem: { cause: string; message: string } | null;
  /** The saved settings, by the name of their form field. */
  fields: Record<string, string>;
  mcpUrl: string | null;
}

export interface Overview {
  stopped: boolean;
  driver: "cdp" | "scripting";
  tools: number;
  missing: { api: string; tools: string[] }[];
}

export type View = Record<LinkName, LinkView> & { overview: Overview };

export interface Refusal {
  field?: string;
  message: string;
}

export type Command =
  | { type: "state" | "wake" | "resume" }
  | { type: "connect"; link: LinkName; fields: Record<string, string> }
  | { type: "disconnect"; link: LinkName };

export type Answer = View | { error: Refusal };

export async function ask(command: Command): Promise<Answer> {
  try {
    const answer: Answer | undefined = await api.runtime.sendMessage({ target: "background", ...command });
    return answer ?? { error: { message: "The extension's background did not answer." } };
  } catch (error) {
    return { error: { message: `The extension's background did not answer: ${String(error)}` } };
  }
}
