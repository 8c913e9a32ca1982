// Where a link, a form or `window.open` sends its page. Used in both worlds.

function namesFrame(name: string): boolean {
  return Array.from(document.querySelectorAll('iframe, frame')).some((frame) => frame.getAttribute('name') === name);
}

function namesSibling(name: string): boolean {
  try {
    return window.parent !== window && Reflect.get(window.parent.frames, name) !== undefined;
  } catch {
    return false;
  }
}

export function staysInFrame(target: string): boolean {
  if (target === '' || target === window.name || /^_self$/i.test(target)) return true;
  return window.top === window && /^_(top|parent)$/i.test(target);
}

export function opensNewTab(target: string): boolean {
  return !staysInFrame(target) && !/^_(top|parent)$/i.test(target) && !namesFrame(target) && !namesSibling(target);
}
