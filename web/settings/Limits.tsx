import { countsAllTokens } from '../../src/protocol/settings.ts';
import { ChoiceSetting, NumberSetting } from './controls.tsx';
import { Group } from './layout.tsx';
import { useSetting } from './scope.tsx';

const WHEN_FULL = [
  { value: 'queue', label: 'Queue it', hint: 'It starts when another finishes' },
  { value: 'refuse', label: 'Refuse it', hint: 'Its parent is told' },
];

export function Limits() {
  const counted = countsAllTokens(useSetting('budget.tokens').source)
    ? 'on every model, whether its price is known or not.'
    : 'where the price is unknown. A value that you set counts every model.';
  return (
    <>
      <Group title="Sub-agents">
        <NumberSetting
          name="subagents.parallel"
          label="Working at once"
          about="Under one chat, at all depths. The chat itself does not count."
        />
        <ChoiceSetting
          name="subagents.whenFull"
          label="When one more starts"
          about="What happens while that many are working."
          options={WHEN_FULL}
        />
        <NumberSetting
          name="subagents.depth"
          label="Depth"
          about="0 turns sub-agents off. 1 lets only the chat start them."
        />
        <NumberSetting name="subagents.total" label="Starts in a turn" about="From one message of yours to the next." />
      </Group>
      <Group title="Each run" about="A sub-agent that reaches a limit keeps its partial work, and can be resumed.">
        <NumberSetting name="subagents.modelCalls" label="Model calls" about="The last one asks for a summary." />
        <NumberSetting name="subagents.toolCalls" label="Tool calls" />
        <NumberSetting
          name="subagents.minutes"
          label="Minutes of work"
          about="Waiting for a slot, a sub-agent or you does not count."
        />
        <NumberSetting
          name="background.hours"
          label="Hours in the background"
          about="Background sub-agents and commands end after this long."
        />
      </Group>
      <Group title="Each command">
        <NumberSetting
          name="sandbox.megabytes"
          label="Megabytes of memory"
          about="With all that it starts. One that takes more is ended, and the others go on."
        />
      </Group>
      <Group title="Budget" about="For one turn's whole tree. When it runs out, you can top up and go on.">
        <NumberSetting name="budget.usd" label="US dollars" />
        <NumberSetting name="budget.tokens" label="Tokens" about={`Input and output together, ${counted}`} />
        <NumberSetting
          name="budget.askAboveUsd"
          label="Ask above, in dollars"
          about="A fan-out estimated above this shows its count, models and estimate first."
        />
        <NumberSetting
          name="budget.askAboveTokens"
          label="Ask above, in estimated tokens"
          about="The same, where the price is unknown."
        />
      </Group>
    </>
  );
}
