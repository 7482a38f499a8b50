import { KeyRound } from 'lucide-react';
import { Empty } from '../ui/States.tsx';

export function SignedOut({ title }: { title: string }) {
  return (
    <main className="flex h-full">
      <Empty icon={<KeyRound />} title={title}>
        Open the link that Coppice printed when it started. On another device, scan a new code from Settings, under
        Devices.
      </Empty>
    </main>
  );
}
