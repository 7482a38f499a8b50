import { useNavigate, useRouter, useSearch } from '@tanstack/react-router';
import { GitBranch, Play } from 'lucide-react';
import { CompareFields, useCompareForm } from '../compare/CompareFields.tsx';
import { Composer } from '../composer/Composer.tsx';
import { type Choices, useNewChoices } from '../composer/choices.ts';
import { Pickers } from '../composer/Pickers.tsx';
import type { Delivery } from '../composer/useMessage.ts';
import { CsvFields, type CsvForm, startCsvJob } from '../csv/CsvFields.tsx';
import { startChat, startDemo, useModels, useProjects, useSession, useSettings } from '../data/index.ts';
import { ModeFields } from '../modes/ModeFields.tsx';
import { TopBar } from '../shell/TopBar.tsx';
import { FolderNotices } from '../trust/TrustNotice.tsx';
import { Button } from '../ui/Button.tsx';
import { useFormDraft } from '../ui/formDraft.ts';
import { Select } from '../ui/Select.tsx';
import { LoadFailed, NotLoaded } from '../ui/States.tsx';
import { useBusy } from '../ui/useBusy.ts';
import { FirstRun } from './FirstRun.tsx';
import { ProjectPicker } from './ProjectPicker.tsx';

const WORKPLACES = [
  { value: 'folder', label: 'In the folder', hint: 'Works on your own files' },
  { value: 'checkout', label: 'Private checkout', hint: 'Works on a copy, which you review and merge' },
];

/** All of the form but its message, which the composer keeps. */
interface Options {
  folder?: string;
  chosen: Choices;
  csv?: CsvForm;
}

const useOptions = () => useFormDraft<Options>('new.options', { chosen: {} });

function Start({ folder }: { folder: string }) {
  const navigate = useNavigate();
  const models = useModels(folder);
  const { data: settings } = useSettings({ folder });
  const options = useOptions();
  const { chosen, csv } = options.values;
  const choices = useNewChoices(folder, chosen, (next) => options.change({ chosen: next }));
  const compare = useCompareForm('new', choices.value.model);
  const setCsv = (form?: CsvForm): void => options.change({ csv: form });
  const [busy, run] = useBusy();
  const router = useRouter();
  /** A slow answer must not take the user away from a page that they have gone to since. */
  function open(chatId: string): void {
    if (router.state.location.pathname === '/') navigate({ to: '/chats/$chatId', params: { chatId } });
  }
  const tryDemo = (): void => run(() => startDemo().then(({ id }) => open(id)));
  const delivery: Delivery = {
    async send(message, key) {
      const title = compare.chosen ? message.text : undefined;
      const chat = { ...message, text: compare.message(message.text), title, folder, settings: chosen };
      return (await (csv ? startCsvJob(csv, chat, key) : startChat(chat, key))).id;
    },
    onSent(chatId) {
      options.discard();
      compare.choose(false);
      open(chatId);
    },
  };
  function pickFolder(picked: string): void {
    options.change({ folder: picked });
    navigate({ to: '/', search: { folder: picked } });
  }

  if (!models.data)
    return <NotLoaded title="This project could not be opened" error={models.error} onRetry={models.retry} />;
  if (!models.data.preferred) return <FirstRun busy={busy} onDemo={tryDemo} />;
  return (
    <div className="m-auto flex w-full max-w-180 flex-col gap-3 px-2 md:px-4 md:pb-[14dvh]">
      <h1 className="px-2 pb-2 text-center text-xl font-semibold tracking-tight">What needs doing?</h1>
      <Composer
        name="new"
        placeholder={csv ? 'What should be done for each row?' : 'Describe a task. Type @ to mention a file.'}
        folder={folder}
        delivery={delivery}
        fields={([attached]) =>
          csv ? (
            <CsvFields folder={folder} attachment={attached?.id} value={csv} onChange={setCsv} />
          ) : compare.chosen ? (
            <CompareFields form={compare} folder={folder} />
          ) : (
            <ModeFields {...choices} />
          )
        }
        pickers={
          <Pickers
            csv={{ chosen: Boolean(csv), choose: (on) => setCsv(on ? (csv ?? {}) : undefined) }}
            compare={compare}
            folder={folder}
            {...choices}
          />
        }
      />
      <div className="flex flex-wrap gap-x-1 px-1">
        <ProjectPicker folder={folder} onPick={pickFolder} />
        <Select
          quiet
          label="Where it works"
          icon={<GitBranch />}
          value={choices.value['checkout.wholeChat'] ? 'checkout' : 'folder'}
          options={WORKPLACES}
          onChange={(place) => choices.onChange({ 'checkout.wholeChat': place === 'checkout' })}
        />
        <Button variant="ghost" size="sm" className="ml-auto font-normal" disabled={busy} onClick={tryDemo}>
          <Play />
          Try the demo
        </Button>
      </div>
      {settings && <FolderNotices folder={folder} settings={settings} />}
    </div>
  );
}

export function NewChat() {
  const session = useSession();
  const picked = useOptions().values.folder;
  const isProject = useProjects().data?.some((project) => project.folder === picked);
  const folder = useSearch({ strict: false }).folder ?? (isProject ? picked : session.data?.folder);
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
