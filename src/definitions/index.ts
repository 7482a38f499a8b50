export { loadInstructions } from './instructions.ts';
export { loadDefinitions } from './load.ts';
