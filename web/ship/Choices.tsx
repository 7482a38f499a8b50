import type { ReactElement, ReactNode } from 'react';
import { Virtualizer } from 'virtua';
import { Checkbox } from '../ui/Switch.tsx';

interface ListProps<Item> {
  label: string;
  items: Item[];
  children(item: Item): ReactElement;
}

/** Up to this many are all drawn, so that the list takes its height from them. */
const FEW = 50;

export function Choices<Item>({ label, items, children }: ListProps<Item>) {
  return (
    <fieldset aria-label={label} className="max-h-56 min-w-0 overflow-y-auto rounded-md border py-1">
      {items.length > FEW ? <Virtualizer data={items}>{children}</Virtualizer> : items.map(children)}
    </fieldset>
  );
}

interface Props {
  checked: boolean;
  onChange(checked: boolean): void;
  /** Beneath the label. */
  detail?: ReactNode;
  children: ReactNode;
}

export function Choice({ checked, onChange, detail, children }: Props) {
  return (
    <div className="px-2.5 py-1 wrap-anywhere">
      <label className="relative flex items-center gap-2 pointer-coarse:min-h-9">
        <Checkbox checked={checked} onCheckedChange={onChange} />
        <span className="flex min-w-0 flex-wrap items-center gap-x-2">{children}</span>
      </label>
      {detail && <p className="pl-6 text-xs whitespace-pre-wrap text-soft">{detail}</p>}
    </div>
  );
}
