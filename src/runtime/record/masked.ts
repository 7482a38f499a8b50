import type { Agent } from '../../protocol/agent.ts';
import type { Question } from '../../protocol/chat.ts';
import { clip } from '../../protocol/format.ts';
import type { EntryBody, Mail } from '../../protocol/record.ts';
import type { Masks } from '../../store/masks.ts';
import type { Redactor } from '../../tools/secrets/redactor.ts';

export const LATEST_CHARS = 100;

/** The record's boundary: a running chat's tables pass all that they store through these, whoever wrote it. */
export const recordMasks = (redactor: Redactor): Masks => ({
  entry: (body) => maskEntry(body, redactor) as typeof body,
  mail: (mail) => maskMail(mail, redactor),
  question: (question) => maskQuestion(question, redactor),
  agent: (changes) => maskRow(changes, redactor),
  prefix: (prefix) => redactor.maskData(prefix, 'user'),
  words: (text) => redactor.mask(text, 'model'),
  output: (text) => redactor.mask(text),
});

function maskMail(mail: Mail, redactor: Redactor): Mail {
  if (mail.loaded || mail.options || mail.attachments) return redactor.maskData(mail, 'user');
  return { ...mail, text: redactor.mask(mail.text, 'user') };
}

function maskQuestion(question: Question, redactor: Redactor): Question {
  if (question.kind !== 'tool' || !question.changes) return redactor.maskData(question, 'model');
  const changes = question.changes.map((file) => ({ ...file, patch: redactor.maskPatch(file.path, file.patch) }));
  return redactor.maskData({ ...question, changes }, 'model');
}

/** Most changes are to states and counts, and pass as they are. */
function maskRow(changes: Partial<Agent>, redactor: Redactor): Partial<Agent> {
  const { name, latest, doing, detail, step, phases, phasesBegun } = changes;
  if (!(name || latest || doing || detail || step || phases || phasesBegun)) return changes;
  return {
    ...changes,
    ...((step || phases || phasesBegun) && redactor.maskData({ step, phases, phasesBegun }, 'model')),
    ...(detail && { detail: redactor.mask(detail, 'model') }),
    ...(name && { name: redactor.mask(name, 'user') }),
    ...(doing && { doing: clip(redactor.mask(doing), LATEST_CHARS) }),
    ...(latest && { latest: clip(redactor.mask(latest), LATEST_CHARS) }),
  };
}

function maskEntry(body: EntryBody, redactor: Redactor): EntryBody {
  switch (body.kind) {
    case 'message':
      return { ...body, text: redactor.mask(body.text, 'user') };
    case 'result': {
      const { text, ran, diff, changed = '' } = body;
      return {
        ...body,
        text: ran ? redactor.maskOutput(ran.command, redactor.mask(text)) : redactor.mask(text),
        ...(ran && { ran: redactor.maskData(ran, 'model') }),
        ...(diff && { diff: { ...diff, patch: redactor.maskPatch(changed, diff.patch) } }),
      };
    }
    case 'text':
      return { ...body, text: redactor.mask(body.text, 'model') };
    case 'thought': {
      const text = redactor.mask(body.text, 'model');
      // Changed reasoning no longer matches its signature, and the provider's own copy may hold the secret too.
      return text === body.text ? body : { kind: 'thought', text };
    }
    case 'call':
      return { ...body, input: redactor.mask(body.input, 'model') };
    case 'step':
      return body.refusal ? { ...body, refusal: redactor.mask(body.refusal, 'model') } : body;
    case 'ending':
      return body.detail ? { ...body, detail: redactor.mask(body.detail) } : body;
    case 'note':
    case 'epoch':
      return redactor.maskData(body, 'user');
    default:
      return body;
  }
}
