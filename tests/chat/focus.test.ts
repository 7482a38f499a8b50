import { expect, onTestFinished, test, vi } from 'vitest';
import { Focus, GRACE_MS } from '../../src/cli/chat/input/focus.ts';

/** A question that has just come over an empty box. */
function asked() {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const box = { text: '' };
  const focus = new Focus(() => box.text === '', vi.fn());
  focus.update();
  const press = (text = box.text) => {
    focus.restart();
    box.text = text;
    focus.update();
  };
  const after = (ms) => vi.advanceTimersByTime(ms) && focus.isOnQuestion;
  return { focus, press, after };
}

test('a question takes the keys after a lull, however much else changes meanwhile', () => {
  const { focus, after } = asked();
  expect(after(GRACE_MS - 1)).toBe(false);
  focus.update();
  expect(after(2)).toBe(true);
});

test('a message that is begun as the question comes keeps the keys, until a lull after it has gone', () => {
  const { press, after } = asked();
  after(GRACE_MS - 1);
  press('n');
  expect(after(100 * GRACE_MS)).toBe(false);
  press('');
  expect(after(GRACE_MS - 1)).toBe(false);
  press();
  expect([after(GRACE_MS - 1), after(2)]).toEqual([false, true]);
});

test('a key that waited while the process was busy still goes to the message', () => {
  const { focus, press, after } = asked();
  const whenInputIsRead = vi.fn(() => focus.isOnQuestion || press('y'));
  setTimeout(whenInputIsRead, GRACE_MS);
  expect([after(10 * GRACE_MS), whenInputIsRead.mock.calls.length]).toEqual([false, 1]);
});

test('Tab turns at once, and a turn to the message holds until that is sent', () => {
  const { focus, press, after } = asked();
  focus.toggle();
  expect(focus.isOnQuestion).toBe(true);
  focus.toggle();
  press();
  expect(after(100 * GRACE_MS)).toBe(false);
  focus.release();
  press();
  expect(after(GRACE_MS + 1)).toBe(true);
});
