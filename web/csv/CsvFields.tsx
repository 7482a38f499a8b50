import { useId } from 'react';
import { PARALLEL, parseSchema, TABLE_FILE } from '../../src/protocol/csv.ts';
import { UserError } from '../../src/protocol/errors.ts';
import { clip, dotted } from '../../src/protocol/format.ts';
import type { Choices } from '../composer/choices.ts';
import { addChat } from '../data/chats.ts';
import { call, settingValue, useFileSearch, useQuery, useSettings } from '../data/index.ts';
import { cx } from '../ui/cx.ts';
import { Input } from '../ui/Input.tsx';
import { Checkbox } from '../ui/Switch.tsx';

const FIELDS = {
  csv: { label: 'CSV file or .xlsx', placeholder: 'Name or attach it', width: 'col-span-3' },
  out: { label: 'Output file', placeholder: 'NAME-results.csv', width: 'col-span-3' },
  idColumn: { label: 'ID column', placeholder: 'None', width: 'col-span-2' },
  limit: { label: 'Trial rows', placeholder: 'All', width: 'col-span-2' },
  parallel: { label: 'At once', placeholder: String(PARALLEL.usual), width: 'col-span-2' },
  budget: { label: 'Budget in $', placeholder: 'As set', width: 'col-span-2' },
  schema: { label: 'Result schema', placeholder: 'JSON Schema', width: 'col-span-4' },
  pool: { label: 'Pool', placeholder: 'This machine', width: 'col-span-2' },
} as const;
type Name = keyof typeof FIELDS;

/** As typed. */
export type CsvForm = Partial<Record<Name, string>> & { headerless?: boolean };

export function startCsvJob(
  form: CsvForm,
  chat: { folder: string; text: string; attachments: string[]; settings: Choices },
  key: string,
) {
  const typed = (name: Name): string | undefined => form[name]?.trim() || undefined;
  function amount(name: Name): number | undefined {
    const text = typed(name);
    if (!text) return undefined;
    if (Number(text) > 0) return Number(text);
    throw new UserError(`"${FIELDS[name].label}" must be a number above 0.`);
  }
  const { folder, text, attachments, settings } = chat;
  if (attachments.length > 1) throw new UserError('Attach only the CSV file.');
  const schema = typed('schema');
  const body = {
    folder,
    text,
    attachment: attachments[0],
    settings: { ...settings, 'budget.usd': amount('budget') },
    csv: typed('csv'),
    out: typed('out'),
    idColumn: typed('idColumn'),
    pool: typed('pool'),
    headerless: form.headerless,
    limit: amount('limit'),
    parallel: amount('parallel'),
    schema: schema ? parseSchema(schema) : undefined,
  };
  return call('POST /csv-jobs', { body }, key).then(addChat);
}

interface Props {
  folder: string;
  /** The id of the file that is attached to the message. */
  attachment?: string;
  value: CsvForm;
  onChange(form: CsvForm): void;
}

/** Only the user can tell a header from a first row of plain words, so it is shown before the job starts. */
function Header({ folder, attachment, value, onChange }: Props) {
  const csv = value.csv?.trim() || undefined;
  const { data, error } = useQuery(
    'GET /csv-header',
    csv || attachment ? { query: { folder, csv, attachment } } : undefined,
  );
  const id = useId();
  // Half a name is not worth a complaint.
  if (!data && !(error && (!csv || TABLE_FILE.test(csv)))) return null;
  const taken =
    data &&
    dotted(data.title && `“${clip(data.title, 60)}” is left out as a title`, `Header: ${data.columns.join(', ')}`);
  return (
    <div className="col-span-6 flex items-center gap-3 text-xs text-soft">
      <p
        role="status"
        className={cx('flex-1 wrap-anywhere', taken || value.headerless ? 'line-clamp-2' : 'text-attention')}
      >
        {value.headerless ? 'Every line is a row.' : (taken ?? error)}
      </p>
      <label htmlFor={id} className="flex shrink-0 items-center gap-2 pointer-coarse:min-h-8">
        <Checkbox
          id={id}
          checked={value.headerless ?? false}
          onCheckedChange={(headerless) => onChange({ ...value, headerless })}
        />
        No header row
      </label>
    </div>
  );
}

/** What a job needs besides its instruction. It stands at the top of the composer. */
export function CsvFields(props: Props) {
  const { folder, value, onChange } = props;
  const hasWorkers = settingValue(useSettings({ folder }).data, 'workers.temporal');
  const names = (Object.keys(FIELDS) as Name[]).filter((name) => name !== 'pool' || hasWorkers);
  const id = useId();
  const found = [...useFileSearch(folder, value.csv || '.csv'), ...useFileSearch(folder, value.csv || '.xlsx')];
  const files = [...new Set(found)].filter((path) => TABLE_FILE.test(path));
  return (
    <div className="grid grid-cols-6 gap-2 border-b px-3.5 py-2.5">
      {names.map((name) => (
        <div key={name} className={cx('flex min-w-0 flex-col gap-1', FIELDS[name].width)}>
          <label htmlFor={id + name} className="text-xs text-soft">
            {FIELDS[name].label}
          </label>
          <Input
            id={id + name}
            list={name === 'csv' ? id : undefined}
            placeholder={FIELDS[name].placeholder}
            spellCheck={false}
            autoCapitalize="off"
            value={value[name] ?? ''}
            onChange={({ target }) => onChange({ ...value, [name]: target.value })}
          />
        </div>
      ))}
      <Header {...props} />
      <datalist id={id}>
        {files.map((path) => (
          <option key={path} value={path} />
        ))}
      </datalist>
    </div>
  );
}
