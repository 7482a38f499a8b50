export const instruction = (schema: object): string =>
  `Your last message must be only a JSON value that matches this schema:\n${JSON.stringify(schema)}`;
