import type { DefinitionView, RoleModel } from '../../src/protocol/api/views.ts';
import { MODEL_SOURCES } from '../agents/status.ts';
import { EFFORT_NAMES } from '../composer/choices.ts';
import { Badge } from '../ui/Badge.tsx';
import { cx } from '../ui/cx.ts';
import { Facts } from '../ui/Facts.tsx';
import { type Option, Select } from '../ui/Select.tsx';
import { Checkbox } from '../ui/Switch.tsx';
import { CHOICE, OverriddenBadge } from './controls.tsx';
import { Fault, Fold, Row } from './layout.tsx';
import { useEditor, useSetting } from './scope.tsx';
import { useOutcome } from './useOutcome.ts';

const ORIGINS = { 'built-in': 'Built-in', global: 'Global', project: 'Project' };
const PARENT = { value: 'inherit', label: 'Parent model', hint: 'Whatever the agent that starts it runs on' };

function describe(outcome: RoleModel): string {
  if ('problem' in outcome) return `None, so delegating to it fails. ${outcome.problem}`;
  const { model, source, note } = outcome;
  return `${model}, ${MODEL_SOURCES[source]}${note ? `. ${note}` : ''}`;
}

function Details({ definition }: { definition: DefinitionView }) {
  const { description, source, model, fallbackModels = [], thinking, tools, only, deny, readOnly } = definition;
  const facts = {
    Description: description,
    Source: source,
    Model: model ? [model, ...fallbackModels].join(', else ') : 'Not set',
    Thinking: thinking === 'inherit' ? "The parent's" : thinking ? EFFORT_NAMES[thinking] : 'Not set',
    Tools: tools.join(', ') || 'None',
    'Only for': only.join(', '),
    Never: deny.join(', '),
    Access: readOnly && 'Read only',
  };
  return <Facts facts={facts} className="mt-2 rounded-md bg-side p-3 text-xs text-soft" />;
}

export function DefinitionRow({ definition, models }: { definition: DefinitionView; models: Option[] }) {
  const { name, description, scope, delegable, effective, inherited } = definition;
  const isGlobal = useEditor().view.scope === 'global';
  const model = useSetting(`agents.${name}.model`);
  const pinned = useSetting(`agents.${name}.pinned`);
  const { run, error } = useOutcome();
  const none = {
    value: '',
    label: isGlobal ? 'Use agent definition' : 'Inherited',
    hint: describe(inherited),
  };

  async function choose(value: string): Promise<void> {
    await model.save(value || undefined);
    // A pin that is left behind would catch the next override unseen.
    if (!value && pinned.own !== undefined) await pinned.save(undefined);
  }
  const pin = (on: boolean) => run(() => pinned.save(on === Boolean(pinned.inherited.value) ? undefined : on));

  const badges = (
    <>
      <span className="text-xs font-normal text-muted">{ORIGINS[scope]}</span>
      {!delegable && <Badge>Not offered as a sub-agent</Badge>}
      <OverriddenBadge setting={model} />
    </>
  );
  const below = (
    <>
      <div className="flex flex-wrap items-center justify-between gap-x-6 gap-y-1.5 text-xs text-soft">
        <p className={cx('wrap-anywhere', 'problem' in effective && 'text-danger')}>
          <span className="text-muted">Effective:</span> {describe(effective)}
        </p>
        {model.value && (
          <label className="flex items-center gap-2 pointer-coarse:min-h-11 @xl:w-56">
            <Checkbox checked={Boolean(pinned.value)} onCheckedChange={pin} />
            Pinned, whatever a task asks for
          </label>
        )}
      </div>
      <Fault>{error}</Fault>
      <Fold label="Definition and tools" className="w-fit text-xs">
        <Details definition={definition} />
      </Fold>
    </>
  );
  return (
    <Row wide label={name} badge={badges} about={<p className="line-clamp-2">{description}</p>} below={below}>
      <Select
        label={`Model for ${name}`}
        className={CHOICE}
        value={model.own ?? ''}
        options={[none, PARENT, ...models]}
        onChange={(value) => run(() => choose(value))}
      />
    </Row>
  );
}
