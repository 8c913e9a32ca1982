import type { ActOps, Request } from '../protocol';

export function prepare(_request: Request): void {}

export const actOps: Partial<ActOps> = {};
