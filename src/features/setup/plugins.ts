import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { SetupItem } from '../../protocol/setup.ts';
import type { Survey } from '../../runtime/index.ts';
import { statIfExists } from '../../settings/files.ts';
import { claudeSettings, findPlaces, type Place, type SubPaths } from '../../setup/places.ts';
import { type LoadedPlugin, loadPlugins } from '../../setup/plugins/load.ts';
import { objectIn, readJsonIfValid } from '../../setup/read.ts';

/** Extensions that only their own tool can load. */
const FOREIGN: SubPaths = {
  opencode: ['plugins', 'plugin'],
  pi: ['extensions'],
  gemini: { personal: ['extensions'] },
  copilot: { personal: ['installed-plugins'] },
};

function toItem({ name, root, off, problems, switchedBy, isBroken }: LoadedPlugin): SetupItem {
  const item: SetupItem = { kind: 'plugin', name, source: root, active: !off };
  const reasons = off ? [off] : [...problems];
  if (isBroken && existsSync(join(root, 'hooks'))) item.guard = true;
  if (switchedBy) item.covers = [switchedBy.path];
  if (switchedBy && !switchedBy.isTrusted && switchedBy.on !== item.active && !isBroken) {
    item.needsTrust = true;
    item.grants = switchedBy.on ? 'turns the plugin on, with its hooks and servers' : 'turns the plugin off';
    reasons.push(`${switchedBy.path} turns it ${switchedBy.on ? 'on' : 'off'}, once you trust the folder.`);
  }
  return reasons.length > 0 ? { ...item, reason: reasons.join(' ') } : item;
}

function notInstalled(survey: Survey, installed: LoadedPlugin[]): SetupItem[] {
  const reason = 'It is enabled, but not installed. Install it with Claude Code, or with coppice add.';
  return claudeSettings(survey).flatMap(({ path }) =>
    Object.entries(objectIn(readJsonIfValid(path), 'enabledPlugins'))
      .filter(([id, on]) => on === true && !installed.some(({ name }) => id.startsWith(`${name}@`)))
      .map(([id]): SetupItem => ({ kind: 'plugin', name: id, source: path, active: false, reason })),
  );
}

function foreign({ path, tool }: Place): SetupItem[] {
  const names = statIfExists(path)?.isDirectory() ? readdirSync(path) : [];
  const isCode = tool === 'opencode' || tool === 'pi';
  const reason = isCode
    ? `It is code for ${tool}, which Coppice cannot run.`
    : `Coppice does not load what ${tool} has installed. Install it with coppice add.`;
  return names
    .filter((name) => !name.startsWith('.') && !name.endsWith('.json'))
    .map((name) => ({ kind: 'plugin', name, source: join(path, name), active: false, reason }));
}

export async function surveyPlugins(survey: Survey, stores: Place[]): Promise<SetupItem[]> {
  const installed = await loadPlugins(survey, stores);
  const items = installed.map(toItem);
  if (survey.brief) return items;
  return [...items, ...notInstalled(survey, installed), ...findPlaces(survey, FOREIGN).flatMap(foreign)];
}
