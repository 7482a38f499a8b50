// Preloaded into Coppice in place of a name server: a name under .test is this machine, and no other exists.
const dns = require('node:dns/promises');
const { isIP } = require('node:net');

dns.lookup = async (name) => {
  if (isIP(name)) return [{ address: name, family: isIP(name) }];
  if (name === 'localhost' || name.endsWith('.test')) return [{ address: '127.0.0.1', family: 4 }];
  throw new Error(`getaddrinfo ENOTFOUND ${name}`);
};
