import { type FeatureUsage, JSON_FLAG, lazyAction } from '../../../cli/usage/flags.ts';
import { commandAt } from '../../../cli/usage/help.ts';

const SERVER = ['<server>', 'its name, as `mcp list` gives it'] as const;

export const usage: FeatureUsage = {
  declare(program) {
    const code = () => import('./servers.ts');
    const mcp = commandAt(program, ['mcp']);
    mcp
      .command('list')
      .description('list the MCP servers of this folder, and how each last started')
      .option('--check', 'start each of them now')
      .option(...JSON_FLAG)
      .action(lazyAction(code, 'list'));
    mcp
      .command('login')
      .argument(...SERVER)
      .description('sign in to a server')
      .option('--no-open', 'do not open a browser')
      .action(lazyAction(code, 'login'));
    mcp
      .command('logout')
      .argument(...SERVER)
      .description("forget a server's tokens")
      .action(lazyAction(code, 'logout'));
  },
};
