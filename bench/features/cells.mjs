// Makers of the cells that take one call.
export const cli = (line) => (site) => site.cli(...line.split(' '));
export const chat = (line, dialog, end) => (site) => site.command(line, dialog, end);
export const api = (route, body) => (site) => site.api(route, body);
export const library =
  (method, ...args) =>
  (site) =>
    site.library[method](site.chatId, ...args);
export const browser =
  (path, ...clicks) =>
  async (site) => {
    await site.browse(path, ...clicks);
    return site.shown();
  };
