import { Ellipsis } from 'lucide-react';
import { useState } from 'react';
import type { ProviderView } from '../../../src/protocol/api/views.ts';
import { formatTokens, plural } from '../../../src/protocol/format.ts';
import { EFFORTS, type Effort, type Model, type Speed } from '../../../src/protocol/model.ts';
import { EFFORT_NAMES } from '../../composer/choices.ts';
import { call, refresh } from '../../data/index.ts';
import { Button } from '../../ui/Button.tsx';
import { Confirm } from '../../ui/Dialog.tsx';
import { Menu, MenuItem } from '../../ui/Menu.tsx';
import { type Option, Select } from '../../ui/Select.tsx';
import { NumberSetting, PriceSetting } from '../controls.tsx';
import { CARD, Fault, Fold, Row } from '../layout.tsx';
import { useEditor, useSetting } from '../scope.tsx';
import { useOutcome } from '../useOutcome.ts';
import { disconnect } from './connect.ts';

const SPEEDS: Option<Speed>[] = [
  { value: 'standard', label: 'Standard' },
  { value: 'fast', label: 'Fast', hint: 'Costs more' },
];
const dollars = new Intl.NumberFormat('en-US', { style: 'currency', currency: 'USD', maximumFractionDigits: 3 });

function formatModelPrice({ price }: Model): string {
  if (!price) return 'Unknown';
  if (!price.input && !price.output) return 'Free';
  return [price.input, price.output].map((usd) => `${price.estimated ? '~' : ''}${dollars.format(usd)}`).join(' / ');
}

/** The models whose price the catalogue does not give, or the user has given. */
function Prices({ models }: { models: Model[] }) {
  const { values } = useEditor().view;
  const open = models.filter(({ ref, price }) => !price || price.estimated || `models.${ref}.price` in values);
  if (open.length === 0) return null;
  return (
    <Fold label="Prices" className="h-10 px-4">
      <p className="px-4 pb-2 text-xs text-muted">
        Dollars for a million tokens, in / out, and if you like, cache read / cache write. Until you give a price, costs
        and budgets use the estimate marked ~.
      </p>
      {open.map((model) => (
        <PriceSetting
          key={model.ref}
          name={`models.${model.ref}.price`}
          label={model.id}
          placeholder={formatModelPrice(model)}
        />
      ))}
    </Fold>
  );
}

function ModelTable({ label, models }: { label: string; models: Model[] }) {
  if (!models.length)
    return <p className="px-4 pb-3 text-xs text-muted">None is known. Test the connection, or edit it to name one.</p>;
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it.
    <section aria-label={`Models of ${label}`} tabIndex={0} className="mb-2 max-h-64 overflow-y-auto px-4">
      <table className="w-full text-xs [&_tr>*]:py-1 [&_tr>*+*]:pl-4 [&_tr>*+*]:text-right [&_tr>*+*]:tabular-nums">
        <thead className="sticky top-0 bg-raised text-left whitespace-nowrap text-muted *:*:font-normal">
          <tr>
            <th>Model</th>
            <th>Context</th>
            <th>In / out per 1M</th>
          </tr>
        </thead>
        <tbody className="text-soft">
          {models.map((model) => (
            <tr key={model.ref}>
              <td className="font-mono text-fg wrap-anywhere">{model.id}</td>
              <td>{formatTokens(model.contextWindow)}</td>
              <td className="whitespace-nowrap">{formatModelPrice(model)}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}

function SubagentLine({ provider: { name, label }, models }: { provider: ProviderView; models: Model[] }) {
  const effort = useSetting(`providers.${name}.subagentEffort`);
  const speed = useSetting(`providers.${name}.subagentSpeed`);
  const { run, error } = useOutcome();
  const offered = EFFORTS.filter(
    (level) => level === effort.value || models.some(({ efforts }) => efforts.includes(level)),
  );
  const efforts: Option<Effort | ''>[] = [
    { value: '', label: 'Lowest effort', hint: 'With no ceiling: a task or definition may ask for more' },
    ...offered.map((value) => ({ value, label: value === 'off' ? 'No thinking' : `${EFFORT_NAMES[value]} effort` })),
  ];
  const sellsFast = speed.value === 'fast' || models.some((model) => model.fast);
  const about = effort.value
    ? `Sub-agents on ${label} run at this effort and speed. An agent can ask for less, never more.`
    : offered.length
      ? 'A level set here is their default and their ceiling.'
      : 'Its models have no thinking levels to choose from.';
  return (
    <Row wide label="Sub-agents" about={about} below={<Fault>{error}</Fault>}>
      {offered.length > 0 && (
        <Select
          label="Effort"
          className="flex-1 @xl:w-40 @xl:flex-none"
          value={effort.value ?? ''}
          options={efforts}
          onChange={(value) => run(() => effort.save(value || undefined))}
        />
      )}
      {sellsFast && (
        <Select
          label="Speed"
          className="w-28"
          value={speed.value ?? 'standard'}
          options={SPEEDS}
          onChange={(value) => run(() => speed.save(value))}
        />
      )}
    </Row>
  );
}

export function ProviderCard({
  provider,
  models,
  onEdit,
}: {
  provider: ProviderView;
  models: Model[];
  onEdit(): void;
}) {
  const { name, label, baseUrl, key, keyVariable, payer } = provider;
  const { run, busy, error } = useOutcome();
  const [answered, setAnswered] = useState<number>();
  const [leaving, setLeaving] = useState(false);
  const hasSaved = useSetting(`providers.${name}.baseUrl`).own !== undefined || key === 'saved';
  const paidBy =
    key === 'saved' ? 'Saved key' : key ? `Key from ${keyVariable}` : payer === 'local' ? 'Local' : 'No key';

  async function test(): Promise<void> {
    setAnswered(undefined);
    setAnswered((await call('POST /providers/:name/test', { name })).length);
    await refresh();
  }

  const outcome = (
    <>
      <p role="status" className="text-xs text-success empty:hidden">
        {answered === 0 && 'It answers, but lists no models.'}
        {answered ? `It works, and lists ${plural(answered, 'model')}.` : null}
      </p>
      <Fault>{error}</Fault>
    </>
  );
  return (
    <section aria-label={label} className={CARD}>
      <Row label={label} about={`${paidBy} · ${baseUrl}`} below={outcome}>
        <Button aria-disabled={busy} onClick={() => run(test)}>
          {busy ? 'Testing…' : 'Test'}
        </Button>
        <Menu
          trigger={
            <Button aria-label={`More for ${label}`} variant="ghost" size="icon" className="-mr-1.5">
              <Ellipsis />
            </Button>
          }
        >
          <MenuItem onClick={onEdit}>Edit connection…</MenuItem>
          {hasSaved && (
            <MenuItem danger onClick={() => setLeaving(true)}>
              Disconnect…
            </MenuItem>
          )}
        </Menu>
      </Row>
      <Fold label={plural(models.length, 'model')} className="h-10 px-4">
        <ModelTable label={label} models={models} />
      </Fold>
      <Prices models={models} />
      <SubagentLine provider={provider} models={models} />
      <Fold label="Limits" className="h-10 px-4">
        <NumberSetting
          name={`providers.${name}.concurrency`}
          label="Requests at once"
          about="A local server does best with 1."
          placeholder="No limit"
        />
        <NumberSetting
          name={`providers.${name}.contextWindow`}
          label="Context window"
          about="In tokens, for all of its models."
          placeholder="Automatic"
        />
      </Fold>
      <Confirm
        open={leaving}
        onClose={() => setLeaving(false)}
        title={`Disconnect ${label}?`}
        description="Its saved key, address and settings are removed. Agents that run on it stop at their next step."
        verb="Disconnect"
        onConfirm={() => disconnect(provider)}
      />
    </section>
  );
}
