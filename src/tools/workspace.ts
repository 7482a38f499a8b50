/** Where an agent's files and commands live. */
export interface Workspace {
  root: string;
}
