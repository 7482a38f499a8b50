// The pieces that saved workflows have in common. The functions stand at the end of a file, so that its steps come first.

export const NOTE = `// Whatever follows the workflow's name is added to each prompt.
const note = args ? '\\n\\n' + asText(args) : '';`;

export const TASK = `async function task(label, prompt, options) {
  return { label, result: await agent(prompt, { label, ...options }) };
}`;

export const TASK_WITH_NOTE = TASK.replace('agent(prompt,', 'agent(prompt + note,');

export const CHAIN = `/** Each step gets the result of the one before it. One that does not finish ends the chain. */
async function chain(steps) {
  const done = [];
  for (const step of steps) {
    const previous = done.length > 0 ? done.at(-1).result : '';
    if (previous === null) break;
    done.push(await step(asText(previous)));
  }
  return done;
}`;

export const MERGE_ALL = `async function mergeAll(tasks) {
  for (const each of tasks.filter(({ result }) => result !== null)) {
    const { ok, output } = await merge(each.label);
    if (!ok) each.result = \`\${asText(each.result)}\\n\\nNot merged. \${output}\`;
  }
}`;

export const REPORT = `function report(tasks) {
  return tasks.map(({ label, result }) => \`## \${label}\\n\\n\${asText(result ?? 'It did not finish.')}\`).join('\\n\\n');
}

function asText(value) {
  return typeof value === 'string' ? value : JSON.stringify(value, null, 2);
}`;
