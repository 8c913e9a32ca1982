import type { ErrorCode } from './protocol';

/** A failure that the engine understands. Its message is shown to the agent. */
export class OpError extends Error {
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string) {
    super(message);
    this.code = code;
  }

  static stale(message: string): OpError {
    return new OpError('stale', message);
  }

  static notReady(message: string): OpError {
    return new OpError('not_ready', message);
  }

  static refused(message: string): OpError {
    return new OpError('refused', message);
  }
}

export const { stale, notReady, refused } = OpError;
