import { Link } from '@tanstack/react-router';
import { SearchX } from 'lucide-react';
import { buttonClass } from '../ui/Button.tsx';
import { Empty } from '../ui/States.tsx';
import { TopBar } from './TopBar.tsx';

export function NotFound({ title = 'There is no such page' }: { title?: string }) {
  return (
    <div className="flex flex-1 flex-col">
      <TopBar bare />
      <Empty icon={<SearchX />} title={title}>
        It may have been deleted, or the address may be wrong.
        <Link to="/" className={`${buttonClass()} mt-2`}>
          New chat
        </Link>
      </Empty>
    </div>
  );
}
