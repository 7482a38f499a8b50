import { useId } from 'react';
import { PARALLEL, parseSchema } from '../../src/protocol/csv.ts';
import { UserError } from '../../src/protocol/errors.ts';
import type { Choices } from '../composer/choices.ts';
import { learnChat } from '../data/chats.ts';
import { call, useFileSearch } from '../data/index.ts';
import { cx } from '../ui/cx.ts';
import { Input } from '../ui/Input.tsx';

const FIELDS = {
  csv: ['CSV file', 'In this folder, or attach one', 'col-span-3'],
  out: ['Output file', 'NAME-results.csv', 'col-span-3'],
  idColumn: ['ID column', 'None', 'col-span-2'],
  limit: ['Trial rows', 'All', 'col-span-2'],
  parallel: ['At once', String(PARALLEL.usual), 'col-span-2'],
  budget: ['Budget in $', 'As set', 'col-span-2'],
  schema: ['Result schema', 'JSON Schema; its properties become columns', 'col-span-4'],
} as const;
type Name = keyof typeof FIELDS;

/** As typed. */
export type CsvForm = Partial<Record<Name, string>>;

export function startCsvJob(
  form: CsvForm,
  chat: { folder: string; text: string; attachments: string[]; settings: Choices },
) {
  const typed = (name: Name): string | undefined => form[name]?.trim() || undefined;
  function amount(name: Name): number | undefined {
    if (!typed(name) || Number(typed(name)) > 0) return typed(name) ? Number(typed(name)) : undefined;
    throw new UserError(`"${FIELDS[name][0]}" must be a number above 0.`);
  }
  const { folder, text, attachments, settings } = chat;
  if (attachments.length > 1) throw new UserError('Attach only the CSV file.');
  const schema = typed('schema');
  const body = {
    ...{ folder, text, attachment: attachments[0], settings: { ...settings, 'budget.usd': amount('budget') } },
    ...{ csv: typed('csv'), out: typed('out'), idColumn: typed('idColumn') },
    ...{ limit: amount('limit'), parallel: amount('parallel'), schema: schema ? parseSchema(schema) : undefined },
  };
  return call('POST /csv-jobs', { body }).then(learnChat);
}

/** What a job needs besides its instruction. It stands at the top of the composer. */
export function CsvFields({
  folder,
  value,
  onChange,
}: {
  folder: string;
  value: CsvForm;
  onChange(form: CsvForm): void;
}) {
  const id = useId();
  const files = useFileSearch(folder, value.csv || '.csv').filter((path) => /\.[ct]sv$/i.test(path));
  return (
    <div className="grid grid-cols-6 gap-2 border-b px-3.5 py-2.5">
      {(Object.keys(FIELDS) as Name[]).map((name) => (
        <div key={name} className={cx('flex min-w-0 flex-col gap-1', FIELDS[name][2])}>
          <label htmlFor={id + name} className="text-xs text-soft">
            {FIELDS[name][0]}
          </label>
          <Input
            id={id + name}
            list={name === 'csv' ? id : undefined}
            placeholder={FIELDS[name][1]}
            spellCheck={false}
            autoCapitalize="off"
            value={value[name] ?? ''}
            onChange={({ target }) => onChange({ ...value, [name]: target.value })}
          />
        </div>
      ))}
      <datalist id={id}>
        {files.map((path) => (
          <option key={path} value={path} />
        ))}
      </datalist>
    </div>
  );
}
