// A checkout at a path of its own is unknown to what is installed outside the project. So the ways that lead to the
// user's folder are bent to the checkout. Otherwise a check would fail or, with no sandbox, pass on the user's code.
import { existsSync, mkdirSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { entriesIn, movedPath, within } from '../local/paths.ts';
import type { CheckoutLayout } from '../workspace.ts';

/** Python runs this as it starts, in any environment, once that environment's editable installs are in place. */
const sitecustomize = ({ origin, top }: CheckoutLayout): string => `import os, sys
from importlib.util import spec_from_file_location

ORIGIN, CHECKOUT = ${JSON.stringify(`${origin}/`)}, ${JSON.stringify(`${top}/`)}

def own(path):
    real = os.path.join(os.path.realpath(path), '')
    is_users = real.startswith(ORIGIN) and not real.startswith(CHECKOUT)
    return (CHECKOUT + real[len(ORIGIN):])[:-1] if is_users else path

class CheckoutFinder:
    others = list(sys.meta_path)

    @classmethod
    def find_spec(cls, name, path=None, target=None):
        specs = (finder.find_spec(name, path, target) for finder in cls.others if hasattr(finder, 'find_spec'))
        spec = next(filter(None, specs), None)
        if not spec or not spec.has_location or own(spec.origin) == spec.origin:
            return spec
        if not os.path.exists(own(spec.origin)):
            raise ModuleNotFoundError('The checkout has no ' + own(spec.origin), name=name)
        return spec_from_file_location(name, own(spec.origin))

# Where the user's folder is closed, Python has passed over the editable installs that lead there.
def editables(site):
    names = os.listdir(site) if site.endswith('-packages') and os.path.isdir(site) else []
    for name in sorted(name for name in names if name.endswith('.pth')):
        try:
            with open(os.path.join(site, name), 'rb') as file:
                lines = [os.fsdecode(line.rstrip()) for line in file]
        except OSError:
            continue
        for line in lines:
            path = os.path.join(site, line)
            if own(path) != path:
                yield path

for name, module in list(sys.modules.items()):
    if name.startswith('__editable__') and hasattr(module, 'MAPPING'):
        module.MAPPING.update({package: own(path) for package, path in module.MAPPING.items()})

paths = [path for path in sys.path if path != os.path.dirname(__file__)]
sys.path[:] = dict.fromkeys(own(each) for path in paths for each in [path, *editables(path)])
sys.meta_path.insert(0, CheckoutFinder)

# The environment may have one of its own.
this = sys.modules.pop(__name__)
try:
    import sitecustomize
except ImportError:
    sys.modules[__name__] = this
`;

/** Programs in PATH that are links into the user's folder, as `npm link` makes them, each with the checkout's own file. */
function linkedPrograms({ origin, top }: CheckoutLayout, PATH: string): Map<string, string> {
  const first = new Map<string, string | undefined>();
  for (const folder of PATH.split(':').filter(isAbsolute)) {
    for (const entry of entriesIn(folder).filter(({ name }) => !first.has(name))) {
      const path = join(folder, entry.name);
      const target = entry.isSymbolicLink() && existsSync(path) ? realpathSync.native(path) : top;
      first.set(entry.name, within(top, target) ? undefined : movedPath(target, origin, top));
    }
  }
  return new Map([...first].filter((each): each is [string, string] => each[1] !== undefined));
}

/** The variables that make Python and PATH lead to the checkout, and the folders that they name. */
export function redirects(
  checkout: CheckoutLayout | undefined,
  env: NodeJS.ProcessEnv,
): { variables: Record<string, string>; folders: string[] } {
  if (!checkout?.state || checkout.overlays) return { variables: {}, folders: [] };
  const python = join(checkout.state, 'python');
  const programs = join(checkout.state, 'linked-programs');
  if (!existsSync(python)) {
    for (const folder of [programs, python]) mkdirSync(folder, { recursive: true });
    writeFileSync(join(python, 'sitecustomize.py'), sitecustomize(checkout));
    for (const [name, own] of linkedPrograms(checkout, env.PATH ?? '')) symlinkSync(own, join(programs, name));
  }
  const PYTHONPATH = [python, env.PYTHONPATH].filter(Boolean).join(':');
  return { variables: { PYTHONPATH, PATH: `${programs}:${env.PATH}` }, folders: [python, programs] };
}
