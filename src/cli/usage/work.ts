import type { Command } from 'commander';
import { defaultCommand, lazyAction, TRUST_FLAG, WAIT_FLAG, wholeNumber, withChatFlags } from './flags.ts';
import { withSettingFlags } from './run.ts';

/** The ways to set agents working, other than `run`. */
export function declareWork(program: Command): void {
  defaultCommand(program, 'serve')
    .description('open the workbench on this folder; the default')
    .option('--port <number>', 'by default the first free one from 4280', wholeNumber(0, 65_535))
    .option('--host <address>', 'where to listen; by default 127.0.0.1')
    .option('--public-url <url>', 'the origin at which a proxy serves it')
    .option('--no-open', 'do not open a browser')
    .option(...TRUST_FLAG)
    .action(lazyAction(() => import('../commands/serve.ts'), 'serve'));

  withSettingFlags(program.command('acp'))
    .description('serve an editor such as Zed or a JetBrains IDE, by the Agent Client Protocol')
    .action(lazyAction(() => import('../commands/acp.ts'), 'acp'));

  const mcp = program.command('mcp').description("serve Coppice's sub-agents over MCP, or look after your MCP servers");
  withChatFlags(defaultCommand(mcp, 'serve'))
    .description("serve Coppice's sub-agents to another tool, on stdio; the default")
    .option(...TRUST_FLAG)
    .option(...WAIT_FLAG)
    .action(lazyAction(() => import('../commands/mcp.ts'), 'mcp'));
}
