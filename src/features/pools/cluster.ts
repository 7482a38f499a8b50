import { randomUUID } from 'node:crypto';
import type { WorkerInfo } from '../../protocol/workers.ts';
import { ownQueue, ROSTER_QUEUE } from './contract.ts';
import {
  type ActivityHandle,
  type ActivityOptions,
  type Client,
  type ClientSdk,
  connectionSettings,
  unreachable,
} from './temporal.ts';

const CONNECT_MS = 10_000;
const ROLL_CALL_MS = 5000;
const ACTIVITY_QUEUE = 2;
/** About a minute, which sees a restart of Temporal through. */
const PATIENCE = { maxAttempts: 60, maxIntervalMs: () => 1000 };

/** Coppice's connection to one Temporal service. */
export class Cluster {
  #rollCall: Promise<WorkerInfo[]> | undefined;

  private constructor(
    private readonly client: Client,
    readonly address: string,
  ) {}

  static async connect(sdk: NodeJS.Require, address: string, env: NodeJS.ProcessEnv): Promise<Cluster> {
    const temporal: ClientSdk = sdk('@temporalio/client');
    const { options, namespace } = connectionSettings(sdk, address, env);
    const interceptors = [temporal.makeGrpcRetryInterceptor(temporal.defaultGrpcRetryOptions(PATIENCE))];
    try {
      const connection = await temporal.Connection.connect({
        ...options,
        interceptors,
        connectTimeout: CONNECT_MS,
        channelArgs: { 'grpc.max_reconnect_backoff_ms': 2000 },
      });
      return new Cluster(new temporal.Client({ connection, namespace }), address);
    } catch (error) {
      throw unreachable(address, error);
    }
  }

  async start<Result>(name: string, options: Omit<ActivityOptions, 'id'>): Promise<ActivityHandle<Result>> {
    try {
      return await this.client.activity.start<Result>(name, { id: `coppice-${name}-${randomUUID()}`, ...options });
    } catch (error) {
      throw unreachable(this.address, error);
    }
  }

  /** The workers that answer now. Those who ask at the same time share one roll call. */
  workers(): Promise<WorkerInfo[]> {
    this.#rollCall ??= this.#callRoll().finally(() => {
      this.#rollCall = undefined;
    });
    return this.#rollCall;
  }

  /** Temporal goes on listing a worker for minutes after it has died, so each is asked. */
  async #callRoll(): Promise<WorkerInfo[]> {
    const { client } = this;
    const queue = {
      namespace: client.options.namespace,
      taskQueue: { name: ROSTER_QUEUE },
      taskQueueType: ACTIVITY_QUEUE,
    };
    const { pollers } = await client
      .withDeadline(Date.now() + CONNECT_MS, () => client.workflowService.describeTaskQueue(queue))
      .catch((error) => {
        throw unreachable(this.address, error);
      });
    const answers = pollers.map(async ({ identity }) => {
      const options = { taskQueue: ownQueue(identity), scheduleToCloseTimeout: ROLL_CALL_MS };
      const asked = await this.start<WorkerInfo>('describe', { ...options, retry: { maximumAttempts: 1 } });
      return asked.result().catch(() => []);
    });
    return (await Promise.all(answers)).flat().sort((a, b) => a.name.localeCompare(b.name));
  }

  close(): Promise<void> {
    return this.client.connection.close();
  }
}
