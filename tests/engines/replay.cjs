// Stands in for a vendor's package, and plays the recording that REPLAY names. It keeps in step with Coppice: it waits
// wherever the recording has Coppice sending something or answering a question.
const { EventEmitter, on } = require('node:events');
const { readFileSync } = require('node:fs');
const { createInterface } = require('node:readline');

const recording = (folder) =>
  readFileSync(process.env.REPLAY, 'utf8')
    .replaceAll('/WORKSPACE', folder)
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

const coppice = new EventEmitter();
const sent = on(coppice, 'sent');

/** As a program that speaks JSON-RPC. */
exports.serve = async () => {
  const lines = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
  for (const line of recording(process.cwd())) {
    if (line.heard) console.log(JSON.stringify(line.heard));
    else {
      const { value, done } = await lines.next();
      if (done) return;
      const method = JSON.parse(value).method ?? 'answer';
      if (method !== line.sent) throw new Error(`The recording has ${line.sent} where Coppice sent ${method}.`);
    }
  }
};

/** As the Claude Agent SDK. */
exports.query = ({ prompt, options }) => ({
  interrupt: async () => {},
  stopTask: async () => coppice.emit('sent'),
  async *[Symbol.asyncIterator]() {
    await prompt[Symbol.asyncIterator]().next();
    for (const { heard } of recording(options.cwd)) {
      if (!heard) await sent.next();
      else if (heard.canUseTool) await options.canUseTool(...heard.canUseTool);
      else yield heard;
    }
  },
});

/** As the Copilot SDK. */
exports.CopilotClient = class {
  async start() {}
  async stop() {}
  async createSession({ workingDirectory, onEvent, onPermissionRequest }) {
    async function send() {
      for (const { heard } of recording(workingDirectory)) {
        if (!heard) await sent.next();
        else if (heard.permission) await onPermissionRequest(heard.permission);
        else onEvent(heard);
      }
    }
    const cancel = async () => ({ cancelled: coppice.emit('sent') });
    return { sessionId: 'replayed', send, abort: async () => {}, rpc: { tasks: { cancel } } };
  }
};
