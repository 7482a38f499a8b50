import type { Definition } from '../../protocol/definition.ts';
import { UserError } from '../../protocol/errors.ts';
import { clip } from '../../protocol/format.ts';

const ROLES_LISTED = 300;
/** Past this, roles are listed by name alone, and then not at all: `delegate` lists them when given a wrong one. */
const ROSTER_CHARS = { described: 3000, named: 1500 };

export function findRole(name: string, definitions: Definition[]): Definition {
  const roles = definitions.filter((definition) => definition.delegable);
  const role =
    roles.find((each) => each.name === name) ?? roles.find((each) => each.name.toLowerCase() === name.toLowerCase());
  if (role) return role;
  const names = roles.slice(0, ROLES_LISTED).map((each) => each.name);
  throw new UserError(`There is no agent "${name}". Valid: ${names.join(', ')}.`);
}

/** What `delegate` says of its `agent` argument. */
export function describeRoles(definitions: Definition[]): string {
  const rank = { 'built-in': 0, project: 1, global: 2 };
  const roles = definitions.filter((role) => role.delegable).sort((a, b) => rank[a.scope] - rank[b.scope]);
  let described = '';
  let named = '';
  let unlisted = 0;
  for (const { name, description } of roles) {
    if (described.length < ROSTER_CHARS.described) described += `\n${name}: ${clip(description, 160)}`;
    else if (named.length < ROSTER_CHARS.named) named += `${named ? ', ' : '\nAlso: '}${name}`;
    else unlisted++;
  }
  return `The role; general by default.${described}${named}${unlisted ? `, and ${unlisted} more` : ''}`;
}
