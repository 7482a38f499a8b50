/** Where one tool keeps its definitions, and what is peculiar to it. */
export interface Format {
  tool: 'coppice' | 'claude' | 'opencode' | 'codex' | 'copilot' | 'gemini' | 'cursor' | 'pi';
  project: string[];
  /** Under the user's home folder; Coppice's own are under its home. */
  global: string[];
  /** Without this, a file with no `name` is named after itself. */
  needsName?: true;
  /** Whether subfolders are left out. */
  flat?: true;
}

/** Of two files in one place that give the same name, the earlier format's wins. */
export const FORMATS: Format[] = [
  { tool: 'coppice', project: ['.coppice/agents'], global: ['agents'] },
  { tool: 'claude', project: ['.claude/agents'], global: ['.claude/agents'], needsName: true },
  {
    tool: 'opencode',
    project: ['.opencode/agents', '.opencode/agent'],
    global: ['.config/opencode/agents', '.config/opencode/agent'],
  },
  { tool: 'codex', project: ['.codex/agents'], global: ['.codex/agents'], needsName: true },
  { tool: 'copilot', project: ['.github/agents'], global: ['.copilot/agents'] },
  { tool: 'gemini', project: ['.gemini/agents'], global: ['.gemini/agents'], needsName: true, flat: true },
  { tool: 'cursor', project: ['.cursor/agents'], global: ['.cursor/agents'] },
  { tool: 'pi', project: ['.pi/agents'], global: ['.pi/agent/agents'] },
];

/** Also translations, such as `README.zh-CN.md`, but not an agent in `readme-writer.md`. */
const README = /^readme([._][a-z]{2}([-_][a-z]+)?)?\.md$/i;

export function isDefinitionFile({ tool }: Format, fileName: string): boolean {
  if (tool === 'codex') return /\.toml$/i.test(fileName);
  return /\.md$/i.test(fileName) && !README.test(fileName) && !(tool === 'gemini' && fileName.startsWith('_'));
}
