import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ADD_ONS } from '../../src/app/add-ons.ts';
import { openStore } from '../../src/app/open-store.ts';

/** Makes an add-on look installed, with these files in its node_modules. */
export function fakeAddOn(home, name, files = {}) {
  const folder = join(home, 'add-ons', name);
  const manifest = JSON.stringify({ private: true, dependencies: ADD_ONS[name].packages });
  for (const [path, text] of Object.entries({ '../package.json': manifest, ...files })) {
    mkdirSync(dirname(join(folder, 'node_modules', path)), { recursive: true });
    writeFileSync(join(folder, 'node_modules', path), text);
  }
  return join(folder, 'node_modules');
}

function reading({ home }, read) {
  const store = openStore({ COPPICE_HOME: home });
  try {
    return read(store);
  } finally {
    store.close();
  }
}

export const recordOf = (coppice, id) => reading(coppice, (store) => store.records.page(id));
export const agentOf = (coppice, id) => reading(coppice, (store) => store.agents.get(id));
export const turnOf = (coppice, id) => reading(coppice, (store) => store.chats.get(id).turn);

/** The processes that were started with this test's scratch folder in their environment, and still live. */
export function processesLeft({ root }) {
  return (process.platform === 'linux' ? readdirSync('/proc') : []).flatMap((pid) => {
    try {
      const isOurs = /^\d+$/.test(pid) && readFileSync(`/proc/${pid}/environ`, 'latin1').includes(root);
      return isOurs ? [{ pid: Number(pid), command: readFileSync(`/proc/${pid}/cmdline`, 'latin1') }] : [];
    } catch {
      return [];
    }
  });
}

export const outline = ({ name, state, result, children }) => ({
  name,
  state,
  result,
  children: children.map(outline),
});
