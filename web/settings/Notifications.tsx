import { useState } from 'react';
import { call } from '../data/index.ts';
import { runAction } from '../keyboard/actions.ts';
import { notifying } from '../shell/attention.ts';
import { Badge } from '../ui/Badge.tsx';
import { Button } from '../ui/Button.tsx';
import { useStore } from '../ui/store.ts';
import { UrlSetting } from './controls.tsx';
import { Fault, Group, Row } from './layout.tsx';
import { useEditor, useSetting } from './scope.tsx';
import { useOutcome } from './useOutcome.ts';

const ABOUT = {
  default: 'Shown while Coppice is open in a tab that you are not looking at.',
  granted:
    "Shown while Coppice is open in a tab that you are not looking at. Turn them off in the browser's site settings.",
  denied: "This browser blocks them. Allow them in the browser's site settings.",
  unavailable: 'This browser offers none here. Most need HTTPS or localhost.',
};

function BrowserNotifications() {
  const permission = useStore(notifying);
  return (
    <Row label="Browser notifications" about={ABOUT[permission]}>
      {permission === 'default' ? (
        <Button onClick={() => runAction('notifications')}>Turn on</Button>
      ) : (
        <Badge tone={permission === 'granted' ? 'accent' : 'neutral'}>{permission === 'granted' ? 'On' : 'Off'}</Badge>
      )}
    </Row>
  );
}

function WebhookTest() {
  const { place } = useEditor();
  const { run, busy, error } = useOutcome();
  const [sent, setSent] = useState(false);
  async function send(): Promise<void> {
    setSent(false);
    await call('POST /settings/webhook-test', { query: place });
    setSent(true);
  }
  const about = <span role="status">{sent ? 'The webhook took it.' : 'Posts a sample notification.'}</span>;
  return (
    <Row label="Test" about={about} below={<Fault>{error}</Fault>}>
      <Button disabled={busy} onClick={() => run(send)}>
        Send a test
      </Button>
    </Row>
  );
}

export function Notifications() {
  const webhook = useSetting('notify.webhook').value;
  return (
    <>
      <Group title="In this browser" about="When something needs you or a turn ends, the tab's title says so.">
        <BrowserNotifications />
      </Group>
      <Group title="Anywhere else" about="The server posts the same news as JSON, even with no page open.">
        <UrlSetting
          name="notify.webhook"
          label="Webhook"
          about="It gets the chat's title, folder and link."
          placeholder="https://"
        />
        {webhook && <WebhookTest key={webhook} />}
      </Group>
    </>
  );
}
