/** The folders of src/, from the top down. Each may import only those after it. */
const LAYERS = [
  'cli',
  'server',
  'app',
  'traces',
  'features',
  'engines',
  'runtime',
  'tools',
  'models',
  'definitions',
  'settings',
  'store',
  'protocol',
];

const within = (layers) => `^src/(${layers.join('|')})/`;

module.exports = {
  forbidden: [
    { name: 'no-cycles', from: {}, to: { circular: true, viaOnly: { dependencyTypesNot: ['type-only'] } } },
    ...LAYERS.map((layer, index) => ({
      name: `${layer}-imports-only-down`,
      from: { path: within([layer]), pathNot: 'optional-tools' },
      to: { path: '^(src|web|tests)/', pathNot: within(LAYERS.slice(index)) },
    })),
    { name: 'web-imports-only-protocol', from: { path: '^web/' }, to: { path: '^src/', pathNot: '^src/protocol/' } },
    { name: 'protocol-runs-in-a-browser', from: { path: '^src/protocol/' }, to: { dependencyTypes: ['core'] } },
  ].map((rule) => ({ severity: 'error', ...rule })),
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'require', 'node', 'default'] },
  },
};
