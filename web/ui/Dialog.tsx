import { Dialog as Base } from '@base-ui/react/dialog';
import { X } from 'lucide-react';
import type { ReactNode } from 'react';
import { Button, GuardedButton } from './Button.tsx';
import { cx } from './cx.ts';
import { useBusy } from './useBusy.ts';

const BOTTOM =
  'max-md:inset-x-0 max-md:bottom-0 max-md:rounded-t-2xl max-md:pb-[env(safe-area-inset-bottom)] max-md:data-ending-style:translate-y-8 max-md:data-starting-style:translate-y-8';
const PLACES = {
  center: `${BOTTOM} max-h-[90dvh] md:top-[14dvh] md:left-1/2 md:max-h-[78dvh] md:w-136 md:-translate-x-1/2 md:rounded-xl short:max-h-[calc(100dvh-1rem)]! md:short:top-2`,
  right: `${BOTTOM} md:inset-y-2 md:right-2 md:w-[min(44rem,calc(100vw-4rem))] md:rounded-xl md:data-ending-style:translate-x-6`,
  left: 'inset-y-0 left-0 w-72 data-ending-style:-translate-x-8 data-starting-style:-translate-x-8',
};

interface SheetProps extends Pick<Base.Popup.Props, 'initialFocus' | 'finalFocus' | 'role' | 'aria-label'> {
  open: boolean;
  /** `reason` is Base UI's, such as `escape-key` or `outside-press`. */
  onClose(reason: string): void;
  place: keyof typeof PLACES;
  /** Comes in front of other sheets. */
  front?: boolean;
  className?: string;
  children: ReactNode;
}

/** A bare modal surface. On a phone, `center` and `right` rise from the bottom. */
export function Sheet({ open, onClose, place, front, className, ...popup }: SheetProps) {
  // It does not fade in: that draws the whole window again for each frame, just when its content needs the time.
  const layer = cx('fixed data-ending-style:opacity-0', front ? 'z-40' : 'z-30');
  return (
    <Base.Root open={open} onOpenChange={(next, { reason }) => next || onClose(reason)}>
      <Base.Portal>
        <Base.Backdrop forceRender data-backdrop className={cx(layer, 'inset-0 bg-scrim transition-opacity')} />
        <Base.Popup
          className={cx(
            layer,
            'flex flex-col overflow-hidden bg-canvas shadow-overlay transition-[opacity,translate] duration-150 outline-none',
            PLACES[place],
            className,
          )}
          {...popup}
        />
      </Base.Portal>
    </Base.Root>
  );
}

interface DialogProps
  extends Pick<SheetProps, 'open' | 'onClose' | 'front' | 'className' | 'initialFocus' | 'children'> {
  title: string;
  description?: ReactNode;
}

export function Dialog({ title, description, children, ...sheet }: DialogProps) {
  return (
    <Sheet place="center" {...sheet}>
      <div className="flex scroll-pb-16 flex-col gap-4 overflow-y-auto p-5">
        <div className="pr-8">
          <Base.Title className="text-lg font-semibold wrap-anywhere">{title}</Base.Title>
          {description && <Base.Description className="mt-1 text-soft">{description}</Base.Description>}
        </div>
        {children}
      </div>
      <Base.Close aria-label="Close" render={<Button variant="ghost" size="icon" className="absolute top-4 right-4" />}>
        <X />
      </Base.Close>
    </Sheet>
  );
}

/** A dialog's buttons, the main one last. They stay in sight while a long dialog scrolls. */
export function DialogActions({ children }: { children: ReactNode }) {
  return (
    <div className="sticky -bottom-5 -mt-2 -mb-3 flex flex-wrap justify-end gap-2 bg-canvas pt-2 pb-3 max-md:*:flex-1">
      {children}
    </div>
  );
}

interface ConfirmProps extends Pick<DialogProps, 'open' | 'title' | 'description'> {
  /** The label of the button that goes ahead. */
  verb: string;
  onConfirm(): Promise<unknown>;
  onClose(): void;
}

/** Asks before something that cannot be undone, and closes once that is done. */
export function Confirm({ verb, onConfirm, ...dialog }: ConfirmProps) {
  const [busy, run] = useBusy();
  return (
    <Dialog {...dialog}>
      <DialogActions>
        <Button onClick={dialog.onClose}>Cancel</Button>
        <GuardedButton variant="danger" disabled={busy} onClick={() => run(() => onConfirm().then(dialog.onClose))}>
          {verb}
        </GuardedButton>
      </DialogActions>
    </Dialog>
  );
}
