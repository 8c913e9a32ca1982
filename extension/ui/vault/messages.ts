// What engine/src/vault/owner.rs takes and gives.
import { askOwner } from "../messages";

export interface Place {
  origin: string;
  name: string;
}

export interface Row extends Place {
  username: string;
  hasCode: boolean;
}

export type Fields = Record<"url" | "name" | "username" | "password" | "totp", string>;

export interface Settings {
  autoLockMinutes: number;
  secretsOverLinks: boolean;
}

export interface State {
  initialized: boolean;
  settings: Settings;
  /** Null while the vault is locked. */
  entries: Row[] | null;
  locksAt: number;
}

export type Reason = "duplicate" | "notALogin" | "archived" | "noAddress" | "notAWebsite" | "noPassword" | "brokenRow" | "tooLong";

export interface Imported {
  added: number;
  skipped: { reason: Reason; lines: number[] }[];
  withoutCode: number[];
}

interface Exchanges {
  state: [object, State];
  create: [{ master: string }, object];
  unlock: [{ master: string }, object];
  lock: [object, object];
  read: [{ at: Place }, Fields];
  save: [{ at: Place | null; entry: Fields }, object];
  delete: [{ at: Place }, object];
  changeMaster: [{ current: string; master: string }, object];
  configure: [{ settings: Settings }, object];
  backup: [object, object];
  restore: [{ text: string; master: string }, { added: number; present: number }];
  import: [{ text: string }, Imported];
  erase: [object, object];
}

export function askVault<Type extends keyof Exchanges>(type: Type, fields: Exchanges[Type][0]): Promise<Exchanges[Type][1]> {
  return askOwner("vault", { type, ...fields });
}
