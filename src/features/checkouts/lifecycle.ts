// A run's time in a private checkout: entering it, saving each step, and leaving it.
import {
  enterCheckout,
  git,
  isIsolated,
  openCheckout,
  saveStep,
  setUpCheckout,
  storedCheckout,
} from '../../feature-kit/run-checkout.ts';
import { errorMessage } from '../../protocol/errors.ts';
import { clip } from '../../protocol/format.ts';
import type { RunHandle, RunHooks, Verdict } from '../../runtime/index.ts';

const FILES_ON_RECORD = 1000;
const WHOLE_CHAT =
  "You work in a private copy of that folder, which the user will review and merge. Use relative paths. Never try to bring your work into the user's files yourself.";

export function checkoutHooks(run: RunHandle): RunHooks {
  /** The files that this step's calls wrote. Undefined once a call may have written any. */
  let written: string[] | undefined = [];
  return {
    async start() {
      // Another feature may have entered it already, to serve it from elsewhere.
      if (run.workspace === run.chat.workspace) await enterCheckout(run);
    },
    prompt: () => WHOLE_CHAT,
    async beforeStep() {
      // A read-only chat leaves the set-up for when it may write, as after its plan is approved.
      if (!run.parent && storedCheckout(run)?.ready === false) await setUpCheckout(run);
    },
    afterCall({ id, tool, result }) {
      if (run.state.writing.has(id) && !tool?.namesChange) written = undefined;
      else if (result.changed) written?.push(result.changed);
      return undefined;
    },
    async afterStep() {
      const files = written;
      written = [];
      if (files?.length !== 0) await saveStep(run, files);
    },
    // What later features run must see the chat's own files.
    async leave() {
      await openCheckout(run);
    },
    end: (verdict) => leaveCheckout(run, verdict),
  };
}

/** Saves an isolated run's work to its ref, whatever the verdict, and frees the disk once nobody needs the files. */
async function leaveCheckout(run: RunHandle, verdict: Verdict): Promise<Verdict> {
  const { chat, agent, launch } = run;
  // A halt leaves things as a crash would, for the process that takes the chat next.
  const stored = chat.isHalted ? undefined : storedCheckout(run);
  if (!stored || !isIsolated(run)) return verdict;
  const { owner, checkout } = stored;
  const notes = [verdict.detail];
  let { facts } = verdict;
  // A chat's next turn goes on in it, with the servers and the build output of this one.
  const isChats = !run.parent;
  if (!isChats) {
    notes.push(chat.processes.endWith(agent.id));
    await chat.processes.endAllOf((id) => chat.store.agents.launch(id).checkout === launch.checkout);
  }
  notes.push(run.workspace.leftBehind?.());
  try {
    // The next step of a chain goes on in it, and so may a process that has taken over the chat.
    const shares = (other: RunHandle): boolean => other.launch.checkout === launch.checkout && !other.isEnding;
    const isNeeded = isChats || chat.isHalted || [...chat.runs.values()].some(shares);
    if (!isNeeded) chat.store.checkouts.setReady(owner, false);
    const written = chat.store.files.writtenIn(checkout.top);
    const {
      commit,
      unsaved,
      setAside = [],
      putBack = [],
    } = await (isNeeded ? git(run).save(checkout) : git(run).remove(checkout, { written }));
    if (unsaved.length > 0) notes.push(`Its ref lacks ${clip(unsaved.join('; '), 300)}. See ${checkout.top}.`);
    if (setAside.length > 0) {
      const commits = clip(setAside.map((id) => id.slice(0, 10)).join(', '), 300);
      notes.push(`A merge leaves out what it stashed or left on another branch, which is in ${commits}.`);
    }
    if (putBack.length > 0) {
      const names = clip(putBack.join(', '), 300);
      notes.push(
        `Git took uncommitted or merged changes out of ${names} in its checkout. A merge leaves those in place.`,
      );
    }
    const neverRan = verdict.state === 'not_started' || (launch.after && run.inbox.has((mail) => mail.brief));
    if (neverRan) return verdict;
    run.update({ checkout: { ref: checkout.ref, base: checkout.base } });
    const files = await git(run).changed(checkout, commit);
    facts = {
      ...facts,
      filesChanged: files.slice(0, FILES_ON_RECORD).map(({ name }) => name),
      checkout: agent.checkout,
    };
  } catch (error) {
    notes.push(`Its work could not be saved (${errorMessage(error)}), so its files are kept in ${checkout.top}.`);
  }
  return { ...verdict, facts, detail: notes.filter(Boolean).join(' ') || undefined };
}
