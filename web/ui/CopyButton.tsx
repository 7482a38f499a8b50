import { Check, Copy } from 'lucide-react';
import { useState } from 'react';
import { IconButton } from './Button.tsx';
import { showError } from './Toasts.tsx';

/** `text` is a function where the whole text must be fetched first. */
export function CopyButton({ label, text }: { label: string; text: string | (() => Promise<string>) }) {
  const [copied, setCopied] = useState(false);
  async function copy(): Promise<void> {
    if (!isSecureContext) throw new Error('Browsers allow copying only over HTTPS or on localhost.');
    await navigator.clipboard.writeText(typeof text === 'string' ? text : await text());
    setCopied(true);
    setTimeout(() => setCopied(false), 1500);
  }
  return (
    <IconButton label={copied ? 'Copied' : label} onClick={() => copy().catch(showError)}>
      {copied ? <Check className="size-3.5 text-success" /> : <Copy className="size-3.5" />}
    </IconButton>
  );
}
