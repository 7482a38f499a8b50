import { UserError } from '../../protocol/errors.ts';
import type { RunHandle } from '../../runtime/index.ts';
import { denies } from '../../tools/rules.ts';
import { skillIntent } from './catalogue.ts';
import type { Skill } from './find.ts';
import { expandFile } from './prompt-files/expand.ts';
import { findByName } from './prompt-files/prompt-file.ts';

/** Gives a sub-agent the whole text of the skills that its role names. One that cannot be had is skipped, with a note. */
export async function preload(run: RunHandle, catalogue: Skill[], names: string[]): Promise<void> {
  const { inbox } = run;
  const isDue = inbox.has(({ brief }) => brief) && !inbox.has(({ from, loaded }) => from === 'runtime' && loaded);
  if (!isDue) return;
  const expansions = [];
  for (const name of names) {
    try {
      const skill = findByName(catalogue, name);
      const denied = skill && denies(run.access().deny, skillIntent(skill.name)) && 'a deny rule covers it';
      if (!skill || skill.hiddenBecause || denied)
        throw new UserError(`${skill?.hiddenBecause || denied || 'there is no such skill'}.`);
      expansions.push(await expandFile(skill, { run, args: '', key: `preload ${name}` }));
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      run.append({ kind: 'note', text: `The skill ${name} was not preloaded: ${error.message}`, warns: true });
    }
  }
  if (expansions.length === 0) return;
  const text = ['Your role comes with these skills.', ...expansions.map((each) => each.text)].join('\n\n');
  run.chat.post(run.agent.id, {
    from: 'runtime',
    text,
    brief: true,
    loaded: expansions.flatMap(({ loaded = [] }) => loaded),
  });
}
