import { Menu } from '@base-ui/react/menu';
import { Check, ChevronDown } from 'lucide-react';
import type { ReactElement, ReactNode } from 'react';
import { buttonClass } from './Button.tsx';
import { cx } from './cx.ts';
import { ITEM } from './Menu.tsx';

export interface Option<Value extends string = string> {
  value: Value;
  label: string;
  /** A second, quieter line. */
  hint?: string;
}

interface Props<Value extends string> {
  /** Names the control for screen readers. */
  label: string;
  value: Value | undefined;
  options: readonly Option<Value>[];
  onChange(value: Value): void;
  /** Shown while there is no value. */
  placeholder?: string;
  icon?: ReactNode;
  /** Small and borderless, for toolbars. */
  quiet?: boolean;
  /** Keeps its width while its neighbours shrink. */
  fixed?: boolean;
  /** Replaces the usual button. */
  trigger?: ReactElement;
  id?: string;
  className?: string;
}

const SEARCH_FROM = 10;

/** Picks one value. A long list gets a search box. */
export function Select<Value extends string>(props: Props<Value>) {
  const { label, value, options, onChange, placeholder, icon, quiet, fixed, trigger, className, id } = props;
  const shown = options.find((option) => option.value === value)?.label ?? value ?? placeholder ?? 'Choose';
  const searchable = options.length >= SEARCH_FROM;
  const items = (
    <Menu.RadioGroup value={value ?? ('' as Value)} onValueChange={onChange}>
      {options.map((option) => (
        <Menu.RadioItem
          key={option.value}
          value={option.value}
          label={`${option.label} ${option.hint ?? ''}`}
          closeOnClick
          className={cx(ITEM, 'py-1')}
        >
          <span className="min-w-0 flex-1">
            <span className="block truncate">{option.label}</span>
            {option.hint && <span className="block text-xs text-muted">{option.hint}</span>}
          </span>
          <Menu.RadioItemIndicator keepMounted render={<Check />} className="data-unchecked:invisible" />
        </Menu.RadioItem>
      ))}
    </Menu.RadioGroup>
  );
  const menu = (
    <Menu.Root>
      {trigger ? (
        <Menu.Trigger render={trigger} />
      ) : (
        <Menu.Trigger
          aria-label={`${label}: ${shown}`}
          className={cx(
            quiet ? buttonClass('ghost', 'sm') : buttonClass(),
            'min-w-0 font-normal',
            !fixed && 'shrink!',
            className,
          )}
          id={id}
        >
          {icon}
          <span className="flex-1 truncate text-left">{shown}</span>
          <ChevronDown className={cx('-mr-0.5 size-3.5 text-muted', quiet && '@max-xl:hidden')} />
        </Menu.Trigger>
      )}
      <Menu.Portal>
        <Menu.Positioner sideOffset={4} align="start" collisionPadding={8} className="z-50">
          <Menu.Popup className="popup flex max-h-[min(24rem,var(--available-height))] max-w-[min(24rem,var(--available-width))] min-w-[max(10rem,var(--anchor-width))] flex-col">
            {searchable ? (
              <>
                <Menu.Input
                  aria-label="Search"
                  placeholder="Search…"
                  className="h-9 w-80 max-w-full shrink-0 border-b px-3 outline-none"
                />
                <Menu.Empty className="px-3 pt-2 text-muted empty:hidden">Nothing matches.</Menu.Empty>
                <Menu.List className="overflow-y-auto p-1 outline-none">{items}</Menu.List>
              </>
            ) : (
              <div className="overflow-y-auto p-1">{items}</div>
            )}
          </Menu.Popup>
        </Menu.Positioner>
      </Menu.Portal>
    </Menu.Root>
  );
  return searchable ? <Menu.FilterProvider>{menu}</Menu.FilterProvider> : menu;
}
