import { useNavigate, useSearch } from '@tanstack/react-router';
import { Play } from 'lucide-react';
import { useState } from 'react';
import { Composer } from '../composer/Composer.tsx';
import { useNewChoices } from '../composer/choices.ts';
import { Pickers } from '../composer/Pickers.tsx';
import { CsvFields, type CsvForm, startCsvJob } from '../csv/CsvFields.tsx';
import { startChat, useModels, useSession, useSettings } from '../data/index.ts';
import { ModeFields } from '../modes/ModeFields.tsx';
import { TopBar } from '../shell/TopBar.tsx';
import { Button } from '../ui/Button.tsx';
import { LoadFailed, Loading } from '../ui/States.tsx';
import { useBusy } from '../ui/useBusy.ts';
import { FirstRun } from './FirstRun.tsx';
import { ProjectPicker, TrustNotice } from './ProjectPicker.tsx';

const DEMO = { text: 'Give me a tour of this folder, using sub-agents.', settings: { model: 'demo' } };

function Start({ folder }: { folder: string }) {
  const navigate = useNavigate();
  const models = useModels(folder);
  const { data: settings } = useSettings({ folder });
  const { chosen, choices } = useNewChoices(folder);
  const [busy, run] = useBusy();
  const [csv, setCsv] = useState<CsvForm>();
  const open = ({ id }: { id: string }): Promise<void> => navigate({ to: '/chats/$chatId', params: { chatId: id } });
  const start = (chat: Parameters<typeof startChat>[0]): Promise<void> => startChat({ folder, ...chat }).then(open);
  const tryDemo = (): void => run(() => start(DEMO));

  if (!models.data)
    return models.error ? (
      <LoadFailed title="This project could not be opened" error={models.error} onRetry={models.retry} />
    ) : (
      <Loading />
    );
  if (!models.data.preferred) return <FirstRun busy={busy} onDemo={tryDemo} />;
  return (
    <div className="m-auto flex w-full max-w-180 flex-col gap-3 px-2 md:px-4 md:pb-[14dvh]">
      <h1 className="px-2 pb-2 text-center text-xl font-semibold tracking-tight">What needs doing?</h1>
      <Composer
        name="new"
        placeholder={csv ? 'What should be done for each row?' : 'Describe a task. Type @ to mention a file.'}
        folder={folder}
        onSend={async (message) => {
          const chat = { ...message, folder, settings: chosen };
          await (csv ? startCsvJob(csv, chat).then(open) : start(chat));
        }}
        fields={([attached]) =>
          csv ? (
            <CsvFields folder={folder} attachment={attached?.id} value={csv} onChange={setCsv} />
          ) : (
            <ModeFields {...choices} />
          )
        }
        pickers={
          <Pickers
            csv={{ chosen: Boolean(csv), choose: (on) => setCsv(on ? (csv ?? {}) : undefined) }}
            folder={folder}
            {...choices}
          />
        }
      />
      <div className="flex justify-between gap-2 px-1">
        <ProjectPicker folder={folder} />
        <Button variant="ghost" size="sm" className="font-normal" disabled={busy} onClick={tryDemo}>
          <Play />
          Try the demo
        </Button>
      </div>
      {settings && <TrustNotice folder={folder} ignored={settings.ignored} />}
    </div>
  );
}

export function NewChat() {
  const session = useSession();
  const folder = useSearch({ strict: false }).folder ?? session.data?.folder;
  return (
    <div className="flex min-w-0 flex-1 flex-col">
      <TopBar bare />
      <div className="flex flex-1 flex-col overflow-y-auto">
        {folder ? (
          <Start folder={folder} />
        ) : (
          session.error && (
            <LoadFailed title="Coppice could not be loaded" error={session.error} onRetry={session.retry} />
          )
        )}
      </div>
    </div>
  );
}
