import { Lightbulb, Shield, ShieldAlert } from 'lucide-react';
import { useModels } from '../data/index.ts';
import { type CsvChoice, ModePicker } from '../modes/ModePicker.tsx';
import { Select } from '../ui/Select.tsx';
import { type Choices, EFFORT_NAMES, MODES, modelOptions } from './choices.ts';

export function Pickers({
  folder,
  crowded,
  value,
  onChange,
  csv,
  unattended,
}: {
  folder?: string;
  /** The stop controls stand beside it. A narrow screen then does without the mode, which is for the next run. */
  crowded?: boolean;
  value: Choices;
  onChange(change: Choices): void;
  csv?: CsvChoice;
  unattended?: boolean;
}) {
  const models = useModels(folder).data?.models ?? [];
  const efforts = models.find(({ ref }) => ref === value.model)?.efforts ?? [];
  return (
    <>
      <div className={crowded ? 'contents @max-xl:hidden' : 'contents'}>
        <ModePicker csv={csv} unattended={unattended} value={value.mode} onChange={(mode) => onChange({ mode })} />
      </div>
      <Select
        quiet
        label="Model"
        placeholder="Model"
        value={value.model}
        options={modelOptions(models)}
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
