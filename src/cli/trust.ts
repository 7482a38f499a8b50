import type { Settings } from '../protocol/settings.ts';
import { say } from './output.ts';

export function mentionIgnored({ ignored }: Settings, fix: string): void {
  if (!ignored.length) return;
  say(`This folder is not trusted, so its settings for ${ignored.join(', ')} are ignored. To use them, ${fix}.`);
}
