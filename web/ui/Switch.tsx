import { Checkbox as BaseCheckbox } from '@base-ui/react/checkbox';
import { Switch as BaseSwitch } from '@base-ui/react/switch';
import { Check } from 'lucide-react';

/** Name either control with `aria-label`, or put it inside a `<label>`. */
export function Switch(props: BaseSwitch.Root.Props) {
  return (
    <BaseSwitch.Root
      className="relative inline-flex h-4.5 w-8 shrink-0 rounded-full bg-muted/60 p-0.5 transition-colors before:absolute before:-inset-3 focus-visible:outline-offset-2 data-checked:bg-accent data-disabled:opacity-45"
      {...props}
    >
      <BaseSwitch.Thumb className="size-3.5 rounded-full bg-canvas transition-transform data-checked:translate-x-3.5" />
    </BaseSwitch.Root>
  );
}

export function Checkbox(props: BaseCheckbox.Root.Props) {
  return (
    <BaseCheckbox.Root
      className="inline-flex size-4 shrink-0 items-center justify-center rounded border border-muted text-on-accent focus-visible:outline-offset-2 data-checked:border-accent data-checked:bg-accent data-disabled:opacity-45"
      {...props}
    >
      <BaseCheckbox.Indicator render={<Check className="size-3 stroke-3" />} />
    </BaseCheckbox.Root>
  );
}
