import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, createSecureServer } from 'node:http2';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';

/** Stands before Temporal's development server, which has no TLS: it wants a client certificate and an API key. */
export async function startGateway(upstream, folder, apiKey) {
  const [keyPath, certPath] = ['key.pem', 'cert.pem'].map((name) => join(folder, name));
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=localhost';
  const extensions = ['subjectAltName=DNS:localhost', 'basicConstraints=CA:FALSE'].flatMap((each) => ['-addext', each]);
  execFileSync('openssl', [...request.split(' '), ...extensions, '-keyout', keyPath, '-out', certPath], {
    stdio: 'pipe',
  });
  const [key, cert] = [keyPath, certPath].map((path) => readFileSync(path));
  const temporal = connect(`http://${upstream}`).on('error', () => {});
  const server = createSecureServer({ key, cert, ca: cert, requestCert: true }).listen(0, '127.0.0.1');
  server.on('stream', (stream, headers) => {
    stream.on('error', () => {});
    if (headers.authorization !== `Bearer ${apiKey}`) {
      const refusal = { 'content-type': 'application/grpc', 'grpc-status': '7', 'grpc-message': 'Wrong API key' };
      return stream.respond(refusal, { endStream: true });
    }
    const onward = temporal.request({ ...headers, ':scheme': 'http' }).on('error', () => {});
    let trailers = {};
    onward.on('trailers', (received) => {
      trailers = received;
    });
    onward.on('response', (answer) => {
      if (stream.closed) return;
      stream.respond(answer, 'grpc-status' in answer ? { endStream: true } : { waitForTrailers: true });
      onward.pipe(stream);
    });
    stream.on('wantTrailers', () => stream.sendTrailers(trailers)).on('close', () => onward.close());
    stream.pipe(onward);
  });
  await once(server, 'listening');
  onTestFinished(() => {
    server.close();
    temporal.destroy();
  });
  return {
    address: `127.0.0.1:${server.address().port}`,
    env: {
      TEMPORAL_API_KEY: apiKey,
      TEMPORAL_TLS_SERVER_NAME: 'localhost',
      TEMPORAL_TLS_SERVER_CA_CERT_PATH: certPath,
      TEMPORAL_TLS_CLIENT_CERT_PATH: certPath,
      TEMPORAL_TLS_CLIENT_KEY_PATH: keyPath,
    },
  };
}
