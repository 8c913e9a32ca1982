import { EVALUATED, send } from './channel';
import { jsonSafe } from './json';
import { textOf } from './logs';
import { noteCause } from './work';

type Body = (args: unknown) => Promise<unknown>;

const AsyncFunction = (async () => {}).constructor as new (parameter: string, body: string) => Body;

function compile(code: string): Body | string {
  try {
    return new AsyncFunction('__args', code);
  } catch (error) {
    if (error instanceof SyntaxError) return textOf(error);
    return "The page's Content Security Policy (CSP) forbids running code from text. Snapshots, clicks and typing still work.";
  }
}

export async function evaluate(ticket: string, code: string, args: unknown): Promise<void> {
  // The question is answered first, as the code may erase the listener for the answer with `document.open()`.
  await Promise.resolve();
  const body = compile(code);
  if (typeof body === 'string') return send(EVALUATED, { ticket, error: body });
  try {
    noteCause();
    send(EVALUATED, { ticket, value: jsonSafe(await body(args)) });
  } catch (error) {
    send(EVALUATED, { ticket, error: textOf(error) });
  }
}
