/** The folders of src/, from the top down. Each may import only those after it. */
const LAYERS = [
  'features',
  'cli',
  'server',
  'app',
  'traces',
  'feature-kit',
  'history',
  'engines',
  'runtime',
  'tools',
  'models',
  'definitions',
  'setup',
  'settings',
  'store',
  'time',
  'protocol',
];

/** The same for the folders of src/runtime/. */
const RUNTIME_LAYERS = [
  'host',
  'supervisor',
  'loop',
  'run',
  'delegation',
  'launch',
  'chat',
  'budget',
  'calls',
  'seam',
  'record',
];

const FEATURE_LIST = '^src/app/features.ts$';

const within = (parent, folders) => `^${parent}/(${folders.join('|')})/`;

const importsOnlyDown = (parent, layers, scope) =>
  layers.map((layer, index) => ({
    name: `${layer}-imports-only-down`,
    from: { path: within(parent, [layer]), pathNot: FEATURE_LIST },
    to: { path: scope, pathNot: within(parent, layers.slice(index)) },
  }));

module.exports = {
  forbidden: [
    // Imports of types count too.
    { name: 'no-cycles', from: {}, to: { circular: true } },
    ...importsOnlyDown('src', LAYERS, '^(src|web|tests)/'),
    ...importsOnlyDown('src/runtime', RUNTIME_LAYERS, '^src/runtime/'),
    {
      name: 'runtime-has-one-entry-point',
      from: { pathNot: '^src/runtime/' },
      to: { path: '^src/runtime/', pathNot: '^src/runtime/index.ts$' },
    },
    {
      name: 'the-list-imports-only-features',
      from: { path: FEATURE_LIST },
      to: { pathNot: ['^src/features/[^/]+/index.ts$', '^src/app/types.ts$'] },
    },
    {
      name: 'no-feature-imports-another',
      from: { path: '^src/features/([^/]+)/' },
      to: { path: '^src/features/', pathNot: '^src/features/$1/' },
    },
    {
      name: 'only-routes-import-the-server',
      from: { path: '^src/features/', pathNot: '/routes.ts$' },
      to: { path: '^src/server/' },
    },
    {
      name: 'only-commands-import-the-cli',
      from: { path: '^src/features/', pathNot: '/cli/' },
      to: { path: '^src/cli/' },
    },
    { name: 'web-imports-only-protocol', from: { path: '^web/' }, to: { path: '^src/', pathNot: '^src/protocol/' } },
    { name: 'protocol-runs-in-a-browser', from: { path: '^src/protocol/' }, to: { dependencyTypes: ['core'] } },
  ].map((rule) => ({ severity: 'error', ...rule })),
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'require', 'node', 'default'] },
  },
};
