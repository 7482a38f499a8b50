import { UserError } from '../../protocol/errors.ts';
import { findAgent } from '../find.ts';
import { type FollowOptions, follow, isAttended } from '../follow/follow.ts';
import { readPrompt } from '../input.ts';
import { EXIT, say, toJson } from '../output.ts';
import { agentLabel } from '../text/agents.ts';
import { withApp } from '../with-app.ts';

export async function send(folder: string, id: string, words: string[], options: FollowOptions): Promise<number> {
  const text = await readPrompt(words, 'ignored');
  if (!text) throw new UserError('The message is empty. Give its text after the id.');
  return withApp({ attended: isAttended(options) }, async (app) => {
    const { agent, chat } = findAgent(app.store, folder, id);
    return follow(app, options, {
      agent,
      async begin() {
        await app.command(chat.id, { type: 'message', agent: agent.id, text });
        return chat.id;
      },
      elsewhere() {
        if (options.json) process.stdout.write(`${toJson({ type: 'sent', agent: agent.id })}\n`);
        else say(`Sent to ${agentLabel(agent)}, which reads it at its next step.`);
        return EXIT.ok;
      },
    });
  });
}
