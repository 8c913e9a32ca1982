// Wraps functions of the page, and puts them back.

export type Callable = (this: unknown, ...args: unknown[]) => unknown;
type Around = (call: (...args: unknown[]) => unknown, args: unknown[], self: unknown) => unknown;

export class Hooks {
  #undo: (() => void)[] = [];

  get installed(): boolean {
    return this.#undo.length > 0;
  }

  /** A proxy keeps the function's name, length and properties. Once removed, copies that the page took pass calls straight on. */
  wrap(owner: object, name: string, around: Around): void {
    const original: unknown = Reflect.get(owner, name);
    if (typeof original !== 'function') return;
    let live = true;
    const wrapper = new Proxy(original as Callable, {
      apply(target, self: unknown, args: unknown[]) {
        const call = (...given: unknown[]): unknown => Reflect.apply(target, self, given);
        return live ? around(call, args, self) : call(...args);
      },
    });
    Reflect.set(owner, name, wrapper);
    this.onRemove(() => {
      live = false;
      if (Reflect.get(owner, name) === wrapper) Reflect.set(owner, name, original);
    });
  }

  onRemove(undo: () => void): void {
    this.#undo.push(undo);
  }

  remove(): void {
    for (const undo of this.#undo.splice(0).reverse()) undo();
  }
}
