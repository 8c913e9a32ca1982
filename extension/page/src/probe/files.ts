// Files for the page. Used in both worlds.

import type { Upload } from '../protocol';

export function toFile({ name, type, base64 }: Upload): File {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < binary.length; index++) bytes[index] = binary.charCodeAt(index);
  return new File([bytes], name, { type });
}

export function newTransfer(files: Upload[], text?: string): DataTransfer {
  const transfer = new DataTransfer();
  for (const file of files) transfer.items.add(toFile(file));
  if (text !== undefined) transfer.setData('text/plain', text);
  return transfer;
}

export function isFileInput(node: unknown): node is HTMLInputElement {
  return node instanceof HTMLInputElement && node.type === 'file';
}

/** Gives the reason when the input cannot take the files. */
export function fillFileInput(input: HTMLInputElement, files: FileList | null): string | undefined {
  if (input.matches(':disabled')) return 'The file input is disabled.';
  if (files && files.length > 1 && !input.multiple) return `The file input takes one file, not ${files.length}.`;
  input.files = files;
  input.dispatchEvent(new Event('input', { bubbles: true, composed: true }));
  input.dispatchEvent(new Event('change', { bubbles: true }));
  return undefined;
}
