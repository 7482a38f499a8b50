// node examples/library.mjs [PROMPT] [MODEL]
import { createCoppice } from 'coppice';

const health = {
  name: 'service_health',
  description: 'Say whether a service is healthy.',
  schema: { type: 'object', properties: { service: { type: 'string' } }, required: ['service'] },
  run: ({ service }) => (service === 'billing' ? 'unhealthy: 40% of requests time out' : 'healthy'),
};

const [prompt = 'Is the billing service healthy?', model] = process.argv.slice(2);
const coppice = createCoppice({ tools: [health], answersApprovals: true });
const run = await coppice.run(prompt, model ? { model } : {});
process.once('SIGINT', () => run.stop());

for await (const event of run) {
  if (event.type === 'agent') console.error(`${event.nickname}: ${event.state}`);
  if (event.type === 'approval' && !event.answer) {
    const isOurs = event.question.kind === 'tool' && event.question.intent.tool === health.name;
    await (isOurs ? run.approve(event.id) : run.deny(event.id, 'Only health checks are allowed.'));
  }
  if (event.type === 'done') console.log(event.result);
}
await coppice.close();
