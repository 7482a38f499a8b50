export interface Grant {
  path: string;
  access: 'none' | 'read' | 'write';
  /** What is shown at the path, if that is not the path's own file. */
  source?: string;
  /** What is shown in place of a closed file or folder, if not an empty one. */
  shown?: string;
  /** Set on a closed folder that refuses a look-up, rather than seem empty. */
  isShut?: boolean;
  /** Set on a folder that keeps the entries which it has as the command starts. */
  isMirror?: boolean;
}
