import { Check, Copy } from 'lucide-react';
import { useState } from 'react';
import { Button, IconButton } from './Button.tsx';
import { showError } from './Toasts.tsx';
import { Tooltip } from './Tooltip.tsx';

interface Props {
  label: string;
  /** A function where the whole text must be fetched first. */
  text: string | (() => Promise<string>);
  /** Why there is nothing to copy yet. */
  unavailable?: string | false;
}

export function CopyButton({ label, text, unavailable }: Props) {
  const [copied, setCopied] = useState(false);
  async function copy(): Promise<void> {
    if (!isSecureContext) throw new Error('Browsers allow copying only over HTTPS or on localhost.');
    await navigator.clipboard.writeText(typeof text === 'string' ? text : await text());
    setCopied(true);
    setTimeout(() => setCopied(false), 1500);
  }
  if (unavailable) {
    return (
      <Tooltip label={unavailable}>
        <Button aria-label={label} aria-disabled variant="ghost" size="icon" className="opacity-45">
          <Copy className="size-3.5" />
        </Button>
      </Tooltip>
    );
  }
  return (
    <IconButton label={copied ? 'Copied' : label} onClick={() => copy().catch(showError)}>
      {copied ? <Check className="size-3.5 text-success" /> : <Copy className="size-3.5" />}
    </IconButton>
  );
}
