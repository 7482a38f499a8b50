// The names that tools give to what they can make again.

export const DEPENDENCIES = /(^|\/)(node_modules|\.?venv|vendor|site-packages)\//;

const CACHE = /cache|coverage|(^|[./_-])(te?mp|logs?)([./_-]|$)|\.(tsbuildinfo|pyc)$|junit/i;
const OUTPUT =
  `target build _build .build dist out obj bin reports test-results playwright-report htmlcov .nyc_output .gradle
  .next .nuxt .svelte-kit .turbo .nx .tox .hypothesis .dart_tool .vite .vite-temp .vitest`.split(/\s+/);
/** Packages have such names too, and installing one is no cache. */
const IN_DEPENDENCIES = /\/(\.(cache|vite|vite-temp|vitest|tmp)|__pycache__)\/|\.(tsbuildinfo|pyc)$/;

export function isCacheName(path: string): boolean {
  if (DEPENDENCIES.test(path)) return IN_DEPENDENCIES.test(path);
  return CACHE.test(path) || path.split('/').some((name) => OUTPUT.includes(name));
}

/** Such as `__pycache__` or `.pytest_cache`, which many projects do not trouble to ignore. */
export const isSureCache = (path: string): boolean => /(^|\/)(__pycache__|\.\w+cache)(\/|$)/.test(path);

/** A cache that only its tool reads, and does as well without. */
export const isToolsOwn = (path: string): boolean => isSureCache(path) || IN_DEPENDENCIES.test(path);
