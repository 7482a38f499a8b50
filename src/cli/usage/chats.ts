import { type Command, Option } from 'commander';
import {
  AGENT,
  AGENT_OR_LATEST,
  ATTACH_FLAG,
  deltasFlag,
  EVENTS_FLAG,
  JSON_FLAG,
  lazyAction,
  WAIT_FLAG,
  wholeNumber,
} from './flags.ts';

/** The commands that read, steer and answer a chat, from any terminal. */
export function declareChats(program: Command): void {
  program
    .command('list')
    .description("list the folder's chats, newest first")
    .option('--all', 'in every folder')
    .option('--limit <count>', 'at most this many', wholeNumber(1, 1_000_000))
    .option(...JSON_FLAG)
    .action(lazyAction(() => import('../commands/list.ts'), 'list'));

  program
    .command('show')
    .description('show an agent with its sub-agents, approvals and result')
    .argument(...AGENT_OR_LATEST)
    .option('--transcript', 'print its whole conversation, with every call and result')
    .option(...JSON_FLAG)
    .action(lazyAction(() => import('../commands/show.ts'), 'show'));

  program
    .command('trace')
    .description("print an agent's runs, with all beneath them, as OTLP JSON")
    .argument(...AGENT_OR_LATEST)
    .option('--send', 'post them to traces.endpoint')
    .action(lazyAction(() => import('../commands/trace.ts'), 'trace'));

  program
    .command('send')
    .description('steer a running agent, or follow up with one that has ended')
    .argument('<id>', AGENT)
    .argument('<text...>', 'the message; - reads it from stdin')
    .option(...ATTACH_FLAG)
    .option(...WAIT_FLAG)
    .option(...EVENTS_FLAG)
    .addOption(deltasFlag())
    .action(lazyAction(() => import('../commands/send.ts'), 'send'));

  program
    .command('stop')
    .description('stop an agent with its sub-agents')
    .argument('<id>', AGENT)
    .action(lazyAction(() => import('../commands/stop.ts'), 'stop'));

  const ports = () => import('../commands/ports.ts');
  program
    .command('ports')
    .description('list the ports on which background commands listen')
    .argument('[id]', `${AGENT}; by default all in that chat`)
    .option(...JSON_FLAG)
    .action(lazyAction(ports, 'ports'));

  program
    .command('forward')
    .description("open an agent's port on this machine's loopback, and print its URL")
    .argument('<port>', 'the port in its sandbox', wholeNumber(1, 65_535))
    .argument('[id]', `${AGENT}; by default any in that chat`)
    .option('--to <port>', 'the port here; by default the same, if it is free', wholeNumber(0, 65_535))
    .action(lazyAction(ports, 'forward'));

  program
    .command('move')
    .description('point a chat at the new place of its folder')
    .argument('<id>', "the chat's id")
    .argument('[folder]', 'by default this one')
    .action(lazyAction(() => import('../commands/move.ts'), 'move'));

  const answers = () => import('../commands/answer.ts');
  program
    .command('approve')
    .description('allow what an agent has asked for')
    .argument('<approval>', 'its id')
    .addOption(new Option('--for <scope>', 'also allow calls like it from now on').choices(['chat', 'project']))
    .addOption(
      new Option('--all-edits', 'for an edit: also allow every edit in the workspace, for this chat').conflicts('for'),
    )
    .action(lazyAction(answers, 'approve'));

  program
    .command('deny')
    .description('refuse what an agent has asked for')
    .argument('<approval>', 'its id')
    .option('--reason <text>', 'tell the agent why')
    .action(lazyAction(answers, 'deny'));

  program
    .command('answer')
    .description("answer a question from the chat's agent")
    .argument('<approval>', "the question's id")
    .argument('<text...>', 'your answer')
    .action(lazyAction(answers, 'answer'));
}
