// A row for each kind of setting. Each saves itself, and says where its value comes from.

import { type ComponentProps, type ReactNode, useState } from 'react';
import type { SettingKey } from '../../src/protocol/settings.ts';
import { Badge } from '../ui/Badge.tsx';
import { Confirm } from '../ui/Dialog.tsx';
import { Input } from '../ui/Input.tsx';
import { type Option, Select } from '../ui/Select.tsx';
import { Switch } from '../ui/Switch.tsx';
import { Fault, Row } from './layout.tsx';
import { type Setting, SOURCE_NAMES, useSetting } from './scope.tsx';
import { useOutcome } from './useOutcome.ts';

const TEXT_BUTTON =
  'relative rounded-sm font-medium text-accent before:absolute before:-inset-y-1 before:inset-x-0 hover:underline focus-visible:outline-offset-2 pointer-coarse:before:-inset-y-3.5';

interface Props {
  name: SettingKey;
  label: string;
  about?: ReactNode;
}

export function OverriddenBadge({ setting }: { setting: Pick<Setting<unknown>, 'own' | 'ignored'> }) {
  if (setting.ignored) return <Badge tone="attention">Ignored until trusted</Badge>;
  return setting.own === undefined ? null : <Badge tone="accent">Overridden</Badge>;
}

/** A global webhook, say, overrides nothing: it is just set. */
const standsAlone = ({ source, inherited }: Setting<unknown>): boolean =>
  source === 'global' && inherited.value === undefined;

interface OriginProps {
  setting: Setting<unknown>;
  /** Puts a value into words. */
  show(value: unknown): string;
  onReset(): void;
}

function Origin({ setting, show, onReset }: OriginProps) {
  const { own, source, inherited } = setting;
  if (own === undefined)
    return source === 'default' ? null : <p className="text-xs text-soft">From {SOURCE_NAMES[source]}</p>;
  const where = inherited.source === 'default' ? '' : `, from ${SOURCE_NAMES[inherited.source]}`;
  return (
    <p className="text-xs text-muted wrap-anywhere">
      <button type="button" className={TEXT_BUTTON} onClick={onReset}>
        {standsAlone(setting) ? 'Clear' : 'Reset to default'}
      </button>
      {inherited.value !== undefined && ` (${show(inherited.value)}${where})`}
    </p>
  );
}

function SettingRow({
  setting,
  show,
  onReset,
  error,
  ...row
}: OriginProps & ComponentProps<typeof Row> & { error?: string }) {
  const below = (
    <>
      <Fault>{error}</Fault>
      <Origin setting={setting} show={show} onReset={onReset} />
    </>
  );
  return <Row {...row} badge={!standsAlone(setting) && <OverriddenBadge setting={setting} />} below={below} />;
}

interface TypedProps extends Props {
  show(value: unknown): string;
  read(typed: string): unknown;
  wide?: boolean;
  input: ComponentProps<'input'>;
}

/** Saves on Enter or on leaving. What was refused stays in the box, to be mended. */
function TypedSetting({ name, show, read, input, ...row }: TypedProps) {
  const setting: Setting<unknown> = useSetting(name);
  const [typed, setTyped] = useState<string>();
  const { run, error, clear } = useOutcome();
  const shown = setting.value === undefined ? '' : show(setting.value);

  function discard(): void {
    setTyped(undefined);
    clear();
  }
  function commit(): void {
    if (typed === undefined) return;
    if (typed.trim() === shown) discard();
    else {
      run(async () => {
        await setting.save(typed.trim() ? read(typed.trim()) : undefined);
        setTyped((now) => (now === typed ? undefined : now));
      });
    }
  }
  function reset(): void {
    discard();
    run(() => setting.save(undefined));
  }

  return (
    <SettingRow {...row} setting={setting} show={show} error={error} onReset={reset}>
      <Input
        {...input}
        aria-label={row.label}
        aria-invalid={Boolean(error)}
        autoComplete="off"
        spellCheck={false}
        value={typed ?? shown}
        onChange={({ target }) => {
          clear();
          setTyped(target.value);
        }}
        onBlur={() => error || commit()}
        onKeyDown={({ key }) => (key === 'Enter' ? commit() : key === 'Escape' && discard())}
      />
    </SettingRow>
  );
}

/** Thin spaces group the digits, since a comma means a fraction to half the world. */
const showNumber = (value: unknown): string =>
  Number(value).toLocaleString('en-US', { maximumFractionDigits: 20, useGrouping: 'min2' }).replaceAll(',', '\u202f');

function readNumber(typed: string): number {
  const digits = typed.replace(/\s/g, '');
  if (/^-?\d*\.?\d+$/.test(digits)) return Number(digits);
  throw new Error('Enter a number in digits, with no commas, such as 1500 or 2.5.');
}

export function NumberSetting({ placeholder, ...props }: Props & { placeholder?: string }) {
  const input = { placeholder, inputMode: 'decimal', className: 'w-28 text-right tabular-nums' } as const;
  return <TypedSetting {...props} show={showNumber} read={readNumber} input={input} />;
}

const showPrice = (value: unknown): string => (value as number[]).join(' / ');

function readPrice(typed: string): number[] {
  const dollars = typed.replaceAll('$', '').split('/').map(readNumber);
  if (dollars.length < 2) throw new Error('Enter the price of input, then of output, such as 3 / 15.');
  return dollars;
}

export function PriceSetting({ placeholder, ...props }: Props & { placeholder: string }) {
  const input = { placeholder, className: 'w-36 text-right tabular-nums' } as const;
  return <TypedSetting {...props} show={showPrice} read={readPrice} input={input} />;
}

export function UrlSetting({ placeholder, ...props }: Props & { placeholder: string }) {
  const input = { placeholder, inputMode: 'url', className: 'w-full @xl:w-72' } as const;
  return <TypedSetting {...props} wide show={String} read={String} input={input} />;
}

export const CHOICE = 'w-full @xl:w-56';

interface ChoiceProps extends Props {
  options: readonly Option[];
  /** What a change would destroy, if anything. The user is then asked first. */
  loss?(from: unknown, to: unknown): string | undefined;
}

/** The option with an empty value stands for no value. */
export function ChoiceSetting({ name, options, loss, ...row }: ChoiceProps) {
  const setting: Setting<unknown> = useSetting(name);
  const { run, error } = useOutcome();
  const [asked, setAsked] = useState<{ value?: string; warning: string }>();
  const save = (value?: string) => run(() => setting.save(value || undefined));
  const show = (value: unknown) => options.find((option) => option.value === String(value))?.label ?? String(value);
  function choose(value?: string): void {
    const warning = loss?.(setting.value, value || setting.inherited.value);
    if (warning) setAsked({ value, warning });
    else save(value);
  }
  return (
    <SettingRow {...row} wide setting={setting} show={show} error={error} onReset={() => choose()}>
      <Select
        label={row.label}
        className={CHOICE}
        value={String(setting.value ?? '')}
        options={options}
        onChange={choose}
      />
      {asked && (
        <Confirm
          open
          onClose={() => setAsked(undefined)}
          title={row.label}
          description={asked.warning}
          verb="Remove"
          onConfirm={() => save(asked.value)}
        />
      )}
    </SettingRow>
  );
}

export function SwitchSetting({ name, ...row }: Props) {
  const setting: Setting<unknown> = useSetting(name);
  const { run, error } = useOutcome();
  const save = (on: boolean) => run(() => setting.save(on === Boolean(setting.inherited.value) ? undefined : on));
  return (
    <Row {...row} below={<Fault>{error}</Fault>}>
      <Switch aria-label={row.label} checked={Boolean(setting.value)} onCheckedChange={save} />
    </Row>
  );
}
