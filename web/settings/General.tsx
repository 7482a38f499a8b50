import { EFFORTS } from '../../src/protocol/model.ts';
import { EFFORT_NAMES, modelOptions } from '../composer/choices.ts';
import { useModels } from '../data/index.ts';
import { Select } from '../ui/Select.tsx';
import { useStore } from '../ui/store.ts';
import { THEMES, theme } from '../ui/theme.ts';
import { CHOICE, ChoiceSetting } from './controls.tsx';
import { Group, Row } from './layout.tsx';
import { Records } from './Records.tsx';
import { useEditor } from './scope.tsx';

const THINKING = [
  { value: '', label: "The model's default" },
  ...EFFORTS.map((value) => ({ value, label: EFFORT_NAMES[value] })),
];

export function General() {
  const { scope, folder } = useEditor().view;
  const automatic = { value: '', label: 'Automatic', hint: 'A good model of the first connected provider' };
  const listed = modelOptions(useModels(folder).data?.models);
  // A chat is always on one model, and that is what its settings show.
  const models = scope === 'chat' ? listed : [automatic, ...listed];
  return (
    <>
      <Group title={scope === 'chat' ? 'This chat' : 'New chats'}>
        <ChoiceSetting
          name="model"
          label="Model"
          about="Sub-agents use it too, unless their definition or task names another."
          options={models}
        />
        <ChoiceSetting
          name="thinking"
          label="Thinking"
          about="Higher levels are slower and cost more."
          options={THINKING}
        />
      </Group>
      <Records />
      <Group title="Appearance">
        <Row wide label="Theme" about="For this browser only.">
          <Select label="Theme" className={CHOICE} value={useStore(theme)} options={THEMES} onChange={theme.setState} />
        </Row>
      </Group>
    </>
  );
}
