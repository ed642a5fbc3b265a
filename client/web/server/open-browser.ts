import { spawn } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { html } from '../../../shared/page/markup.ts';

/** By way of a private file, since other users can read a command's arguments. The address is printed as well. */
export function openBrowser(url: string): void {
  const folder = mkdtempSync(join(tmpdir(), 'annal-web-'));
  process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
  const file = join(folder, 'open.html');
  writeFileSync(file, html`<!doctype html><meta http-equiv="refresh" content="0;url=${url}">`.source);
  const opener = process.platform === 'darwin' ? 'open' : 'xdg-open';
  spawn(opener, [file], { stdio: 'ignore', detached: true })
    .on('error', () => {})
    .unref();
}
