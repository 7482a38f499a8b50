export const IS_MAC = /Mac|iPhone|iPad/.test(navigator.platform);

const NAMES: Record<string, string> = {
  mod: IS_MAC ? '⌘' : 'Ctrl',
  alt: IS_MAC ? '⌥' : 'Alt',
  shift: '⇧',
  enter: '↵',
  escape: 'Esc',
  arrowup: '↑',
  arrowdown: '↓',
};

/** Shows a shortcut that is written like `mod+shift+o`. */
export function Keys({ keys }: { keys: string }) {
  return (
    <span aria-hidden className="inline-flex gap-0.5 pointer-coarse:hidden">
      {keys.split('+').map((key) => (
        <kbd key={key} className="min-w-4.5 rounded border px-1 text-center font-sans text-xs font-normal text-muted">
          {NAMES[key] ?? key.toUpperCase()}
        </kbd>
      ))}
    </span>
  );
}
