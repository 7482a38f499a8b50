import { type KeyboardEvent, useState } from 'react';
import { completeSlashCommand, parseSlashCommand } from '../../src/protocol/slash-commands.ts';
import { useQuery } from '../data/index.ts';
import { cx } from '../ui/cx.ts';
import { ITEM } from '../ui/Menu.tsx';
import { useListKeys } from '../ui/useListKeys.ts';

const MAX_SHOWN = 50;

interface Source {
  text: string;
  caret: number;
  folder?: string;
  /** Replaces the text from `start` to the caret. */
  insert(start: number, text: string): void;
}

/** Offers commands and skills after a `/` that begins the message, and then says what arguments the chosen one takes. */
export function useSlashCommands({ text, caret, folder, insert }: Source) {
  const commands =
    useQuery('GET /projects/commands', text.startsWith('/') ? { query: { folder } } : undefined).data ?? [];
  const typed = /^\/(\S*)$/.exec(text.slice(0, Math.min(caret, 201)))?.[1];
  const [dismissed, setDismissed] = useState(false);
  if (typed === undefined && dismissed) setDismissed(false);
  const search = dismissed ? undefined : typed;
  const choices = search === undefined ? [] : completeSlashCommand(commands, search).slice(0, MAX_SHOWN);
  const keys = useListKeys(choices, search, ({ name }) => insert(0, `/${name} `));
  const written = parseSlashCommand(text);
  const awaitsArguments = choices.length === 0 && !written?.args;
  const hint = awaitsArguments && commands.find(({ name }) => name === written?.name)?.hint;
  // With the name typed in full, there is nothing to complete, unless it needs arguments.
  const isReadyToSend = text === `/${keys.highlighted?.name}` && !keys.highlighted?.hint?.startsWith('<');

  return {
    input: choices.length > 0 ? keys.input : {},
    /** Returns whether the list used the key. */
    onKeyDown(event: KeyboardEvent): boolean {
      if (event.key === 'Escape' && choices.length > 0) setDismissed(true);
      return !(event.key === 'Enter' && isReadyToSend) && keys.onKeyDown(event);
    },
    hint: hint && <p className="truncate px-3.5 font-mono text-xs text-muted">{hint}</p>,
    list: choices.length > 0 && (
      // biome-ignore lint/a11y/useAriaPropsSupportedByRole: the role is spread in
      <div
        aria-label="Commands"
        className="popup absolute bottom-full left-0 z-10 mb-2 max-h-[min(18rem,35dvh_-_3rem)] w-full overflow-y-auto p-1"
        {...keys.list}
      >
        {choices.map((choice, index) => (
          <div key={choice.name} title={choice.source} className={cx(ITEM, 'gap-3')} {...keys.option(choice, index)}>
            <span className="max-w-[70%] shrink-0 truncate font-medium">/{choice.name}</span>
            <span className="flex-1 truncate text-xs text-muted">{choice.description}</span>
          </div>
        ))}
      </div>
    ),
  };
}
