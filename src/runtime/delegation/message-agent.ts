import * as z from 'zod/mini';
import { type Agent, takesMessages } from '../../protocol/agent.ts';
import { UserError } from '../../protocol/errors.ts';
import type { Mail } from '../../protocol/record.ts';
import { canBeFollowedUp, planFollowUp } from '../launch/follow-up.ts';
import type { Feature } from '../seam/feature.ts';
import type { CallContext, RuntimeTool } from '../seam/handles.ts';
import type { Result } from '../seam/values.ts';
import { describeChild, findChild } from './roster.ts';
import { conversationTool } from './sub-agent-tools.ts';

const DESCRIPTION = 'Steer a running sub-agent, follow up with a finished one, or resume one that stopped or failed.';

function send({ run }: CallContext, child: Agent, mail: Mail[]): Result {
  const isLive = run.chat.runs.has(child.id);
  if (!isLive) run.children.admit(1);
  for (const each of mail) run.chat.post(child.id, each);
  run.children.wake(child.id, true);
  return {
    text: `${child.nickname} ${isLive ? 'reads it at its next step' : 'is working again'}. Its result will come by itself.`,
  };
}

/** A completed one-shot stays as it is, and a new sub-agent goes on from it. */
async function followUp(features: Feature[], context: CallContext, child: Agent, mail: Mail[]): Promise<Result> {
  if (!canBeFollowedUp(child)) throw new UserError(`${describeChild(child)} takes no follow-ups. Delegate a new task.`);
  const plan = planFollowUp(context, child, mail);
  const carried = ['record'];
  for (const feature of features) feature.followUp?.({ earlier: child, agent: plan.agent, carried });
  const [next] = await context.run.children.start(context, async () => [plan]);
  const from = `${child.nickname}'s ${carried.join(' and ')}`;
  return { text: `${next?.nickname} goes on from ${from}. Its result will come by itself.` };
}

/** The `message_agent` tool, with the options of a task that these features let a parent change. */
export function messageAgentTool(features: Feature[]): RuntimeTool {
  const changeable = features
    .flatMap(({ taskOptions = {} }) => Object.entries(taskOptions))
    .flatMap(([name, { schema, change }]) => (change ? { name, schema, ...change } : []));
  const optionSchemas = Object.fromEntries(changeable.map(({ name, schema }) => [name, z.optional(schema)]));

  return conversationTool<{ id: string; message: string } & Record<string, unknown>>({
    name: 'message_agent',
    description: [DESCRIPTION, ...changeable.map(({ summary }) => summary)].join(' '),
    input: z.object({ ...optionSchemas, id: z.string(), message: z.string().check(z.minLength(1)) }),
    changes: true,
    passesWords: true,
    async run({ id, message, ...options }, context) {
      context.signal.throwIfAborted();
      const child = findChild(context.run, id);
      const changes = changeable
        .filter(({ name }) => options[name] !== undefined)
        .map(
          ({ name, announce }): Mail => ({
            from: 'runtime',
            text: announce(options[name]),
            options: { [name]: options[name] },
          }),
        );
      const mail: Mail[] = [{ from: 'parent', text: message }, ...changes];
      return takesMessages(child) ? send(context, child, mail) : followUp(features, context, child, mail);
    },
  });
}
