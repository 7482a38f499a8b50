import { ChoiceSetting, SwitchSetting, UrlSetting } from './controls.tsx';
import { Group } from './layout.tsx';

const KEPT = [
  ...['7', '14', '30', '90'].map((value) => ({ value, label: `${value} days` })),
  { value: 'always', label: 'Always' },
];

const toDays = (value: unknown): number => Number(value) || Infinity;

const loss = (from: unknown, to: unknown): string | undefined =>
  toDays(to) < toDays(from)
    ? `Tool inputs and results that are older than ${to} days are removed now, for good.`
    : undefined;

export function Records() {
  return (
    <Group title="Records">
      <ChoiceSetting
        name="retention.days"
        label="Keep sub-agent tool output"
        about="Older inputs and results go for good. Summaries and final results stay."
        options={KEPT}
        loss={loss}
      />
      <SwitchSetting
        name="traces.capture"
        label="Capture traces"
        about="Runs can be searched and exported, and their requests shown. Transcripts are kept either way."
      />
      <UrlSetting
        name="traces.endpoint"
        label="OpenTelemetry collector"
        about="Gets the timing and usage of each turn, and no text."
        placeholder="http://localhost:4318"
      />
    </Group>
  );
}
