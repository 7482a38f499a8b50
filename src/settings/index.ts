export { coppiceHome } from './home.ts';
export { loadSettings } from './load.ts';
export { checkOverrides, describeSetting, parseOverrides } from './overrides.ts';
export { saveSetting } from './save.ts';
export { isTrusted, trustFolder } from './trust.ts';
