import { Lightbulb, Shield, ShieldAlert } from 'lucide-react';
import type { Mode } from '../../src/protocol/access.ts';
import type { Effort } from '../../src/protocol/model.ts';
import type { SettingValues } from '../../src/protocol/settings.ts';
import { useModels } from '../data/index.ts';
import { type CsvChoice, ModePicker } from '../modes/ModePicker.tsx';
import { type Option, Select } from '../ui/Select.tsx';

export type Choices = Partial<
  Pick<SettingValues, 'model' | 'thinking' | 'permissions' | 'mode' | 'goal.verify' | 'goal.rounds'>
>;

export const MODES: Option<Mode>[] = [
  { value: 'read-only', label: 'Read only', hint: 'Changes nothing' },
  { value: 'ask', label: 'Ask', hint: 'Asks before it changes anything' },
  { value: 'workspace', label: 'Workspace', hint: 'Changes this folder freely, and asks for the rest' },
  { value: 'full', label: 'Full access', hint: 'Never asks' },
];

export const EFFORT_NAMES: Record<Effort, string> = {
  off: 'Off',
  minimal: 'Minimal',
  low: 'Low',
  medium: 'Medium',
  high: 'High',
  xhigh: 'Extra high',
  max: 'Max',
};

export function Pickers({
  folder,
  crowded,
  value,
  onChange,
  csv,
}: {
  folder?: string;
  /** The stop controls stand beside it. A narrow screen then does without the mode, which is for the next run. */
  crowded?: boolean;
  value: Choices;
  onChange(change: Choices): void;
  csv?: CsvChoice;
}) {
  const models = useModels(folder).data?.models ?? [];
  const efforts = models.find(({ ref }) => ref === value.model)?.efforts ?? [];
  return (
    <>
      <div className={crowded ? 'contents @max-xl:hidden' : 'contents'}>
        <ModePicker csv={csv} value={value.mode} onChange={(mode) => onChange({ mode })} />
      </div>
      <Select
        quiet
        label="Model"
        placeholder="Model"
        value={value.model}
        options={models.map(({ ref, name }) => ({ value: ref, label: name, hint: ref }))}
        onChange={(model) => onChange({ model })}
      />
      {efforts.length > 0 && (
        <Select
          quiet
          fixed
          className="@max-md:[&>span]:hidden"
          label="Thinking"
          placeholder="Default"
          icon={<Lightbulb />}
          value={efforts.find((effort) => effort === value.thinking)}
          options={efforts.map((effort) => ({ value: effort, label: EFFORT_NAMES[effort] }))}
          onChange={(thinking) => onChange({ thinking })}
        />
      )}
      <Select
        quiet
        fixed
        label="Permissions"
        placeholder="Permissions"
        icon={
          value.permissions === 'full' ? (
            <ShieldAlert className="text-attention" />
          ) : (
            <Shield className="@max-md:hidden" />
          )
        }
        value={value.permissions}
        options={MODES}
        onChange={(permissions) => onChange({ permissions })}
      />
    </>
  );
}
