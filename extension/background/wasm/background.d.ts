// What src/lib.rs exports. The build puts the real module at this path beside the loader.
export interface Background {
  onEvent(name: string, args: unknown[]): void;
  onMessage(message: unknown): Promise<unknown>;
  wake(): void;
}
export function start(): Promise<Background>;
export default function init(): Promise<unknown>;
