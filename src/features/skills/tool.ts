import * as z from 'zod/mini';
import { isNo } from '../../definitions/fields.ts';
import { SKILL_TOOL } from '../../protocol/definition.ts';
import { UserError } from '../../protocol/errors.ts';
import { nearest } from '../../protocol/nearest.ts';
import type { CallContext, Result, RunHandle, RuntimeTool, ToolHolder } from '../../runtime/index.ts';
import { locate } from '../../setup/places.ts';
import { currentSkills, skillIntent, usableSkills } from './catalogue.ts';
import type { Skill } from './find.ts';
import { fitListing, searchSkills } from './listing.ts';
import { fieldText } from './prompt-files/document.ts';
import { findByName } from './prompt-files/prompt-file.ts';

const input = z.object({ name: z.string(), arguments: z.optional(z.string()) });
type Input = z.infer<typeof input>;

/** The files are read anew, so a skill that was written a moment ago loads too. */
async function findSkill(run: RunHandle, name: string): Promise<Skill> {
  const { files: skills } = await currentSkills(locate(run.chat.services, run.chat.folder), run);
  const skill = findByName(skills, name);
  if (skill?.hiddenBecause) throw new UserError(`You may not load ${name}: ${skill.hiddenBecause}.`);
  if (skill) return skill;
  const usable = usableSkills(skills, { deny: run.access().deny, only: run.launch.only });
  const names = usable.map((each) => each.name);
  const found = searchSkills(usable, `${name} ${nearest(name, names, 2) ?? ''}`);
  throw new UserError(
    `No skill has this name. ${found.length > 0 ? `The nearest:\n${found.join('\n')}` : 'None is like it.'}`,
  );
}

async function load(skill: Skill, args: string, context: CallContext): Promise<Result> {
  const { run, call } = context;
  const [{ expandFile }, { delegateFile, runsInSubAgent }] = await Promise.all([
    import('./prompt-files/expand.ts'),
    import('./prompt-files/sub-agent.ts'),
  ]);
  // Its commands may have side effects, which wait until the reply stands.
  await run.raceWithAbort(context.replyEnded);
  const key = `skill ${call}`;
  if (runsInSubAgent(skill, run))
    return delegateFile(skill, { args, key, background: !isNo(fieldText(skill, 'background')) }, context);
  const { text, loaded } = await expandFile(skill, { run, args, key });
  return { text, loaded };
}

const SKILL: RuntimeTool<Input> = {
  name: SKILL_TOOL,
  description: "Load a skill's instructions, and then follow them.",
  input,
  changes: false,
  waits: true,
  aliases: new Map(Object.entries({ skill: 'name', command: 'name', args: 'arguments' })),
  async prepare({ name, arguments: args = '' }, context) {
    const skill = await findSkill(context.run, name.trim().replace(/^[/$]/, ''));
    return { intent: skillIntent(skill.name, args), execute: () => load(skill, args, context) };
  },
};

/** The tool with its listing, unless the holder could load no skill. */
export function skillTools(catalogue: Skill[], { run, role, deny }: ToolHolder): RuntimeTool[] {
  // A sub-agent at work has its listing already.
  if (run && role) return [SKILL as RuntimeTool];
  const usable = usableSkills(catalogue, { deny, only: role?.only });
  if (usable.length === 0) return [];
  const listed = usable.filter(({ paths }) => paths.length === 0);
  const byWindow = new Map<number, string>();
  function guidance(contextWindow: number): string {
    const text = byWindow.get(contextWindow) ?? fitListing(listed, contextWindow).text;
    byWindow.set(contextWindow, text);
    return text;
  }
  return [{ ...SKILL, guidance } as RuntimeTool];
}
