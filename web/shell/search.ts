/** Router options by which every search parameter is text. By default, an id made of digits would be read as a number. */
export const plainSearch = {
  parseSearch: (search: string): Record<string, string> => Object.fromEntries(new URLSearchParams(search)),
  stringifySearch: (search: Record<string, string>): string =>
    String(new URLSearchParams(Object.entries(search).filter(([, value]) => value))).replace(/^./, '?$&'),
};
