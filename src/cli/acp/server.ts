// The Agent Client Protocol's methods. An editor's session is a chat, and has its id.
import { realpathSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import {
  type AgentConnection,
  agent,
  type InitializeResponse,
  type ListSessionsRequest,
  type ListSessionsResponse,
  type NewSessionRequest,
  type NewSessionResponse,
  PROTOCOL_VERSION,
  RequestError,
  type ResumeSessionRequest,
  type Stream,
} from '@agentclientprotocol/sdk';
import { version } from '../../../package.json';
import type { App } from '../../app/types.ts';
import { errorMessage, UserError } from '../../protocol/errors.ts';
import type { Overrides } from '../../protocol/settings.ts';
import { newId } from '../../store/database.ts';
import { isFolder } from '../../tools/local/paths.ts';
import { type ChatFlags, checkNames, settleTrust } from '../chat-flags.ts';
import { Editor, ERROR_CODES } from './editor.ts';
import { Pickers } from './pickers.ts';
import { Session } from './session.ts';

const SESSIONS_A_PAGE = 100;

const OFFER: InitializeResponse = {
  protocolVersion: PROTOCOL_VERSION,
  agentInfo: { name: 'coppice', title: 'Coppice', version },
  authMethods: [],
  agentCapabilities: {
    loadSession: true,
    promptCapabilities: { image: true, embeddedContext: true },
    mcpCapabilities: { http: true, sse: true },
    sessionCapabilities: { list: {}, resume: {}, close: {}, delete: {}, title: {} },
  },
};

/** An editor shows an error's message, where the SDK would put only "Internal error". */
function toRequestError(error: unknown): RequestError {
  if (error instanceof RequestError) return error;
  if (!(error instanceof UserError)) return new RequestError(ERROR_CODES.internal, errorMessage(error));
  const code = error.code === 'not_found' ? ERROR_CODES.notFound : ERROR_CODES.invalidParams;
  return new RequestError(code, errorMessage(error));
}

/** A request's handler, whose errors reach the editor with their messages. */
function handler<Params, Response>(handle: (params: Params, signal: AbortSignal) => Promise<Response>) {
  return async ({ params, signal }: { params: Params; signal: AbortSignal }): Promise<Response> => {
    try {
      return await handle(params, signal);
    } catch (error) {
      throw toRequestError(error);
    }
  };
}

function folderAt(cwd: string): string {
  if (!isAbsolute(cwd) || !isFolder(cwd)) throw new UserError(`${cwd} is not the absolute path of a folder.`);
  return realpathSync(cwd);
}

export class AcpServer {
  readonly #sessions = new Map<string, Session>();
  readonly #pickers: Pickers;
  #editor!: Editor;

  constructor(
    private readonly app: App,
    /** What each new chat starts with. */
    private readonly overrides: Overrides,
    private readonly flags: ChatFlags,
  ) {
    this.#pickers = new Pickers(app);
  }

  connect(stream: Stream): AgentConnection {
    const { app } = this;
    const connection = agent({ name: 'coppice' })
      .onRequest('initialize', ({ params }) => {
        this.#editor.capabilities = params.clientCapabilities ?? {};
        return OFFER;
      })
      .onRequest(
        'session/new',
        handler((params) => this.#create(params)),
      )
      .onRequest(
        'session/load',
        handler((params) => this.#reopen(params, { replay: true })),
      )
      .onRequest(
        'session/resume',
        handler((params) => this.#reopen(params, { replay: false })),
      )
      .onRequest(
        'session/list',
        handler(async (params) => this.#list(params)),
      )
      .onRequest(
        'session/prompt',
        handler(async ({ sessionId, prompt }, signal) => this.#find(sessionId).prompt(prompt, signal)),
      )
      .onNotification('session/cancel', ({ params }) => this.#cancel(params.sessionId))
      .onRequest(
        'session/set_config_option',
        handler(async ({ sessionId, configId, value }) => ({
          configOptions: await this.#find(sessionId).pick(configId, String(value)),
        })),
      )
      .onRequest(
        'session/set_mode',
        handler(async ({ sessionId, modeId }) => {
          await this.#find(sessionId).pick('permissions', modeId);
          return {};
        }),
      )
      .onRequest(
        'session/set_title',
        handler(async ({ sessionId, title }) => ({
          title: await (this.#sessions.get(sessionId)?.rename(title) ?? app.rename(sessionId, title).then(() => title)),
        })),
      )
      .onRequest(
        'session/close',
        handler(async ({ sessionId }) => {
          await this.#close(this.#find(sessionId).id);
          return {};
        }),
      )
      .onRequest(
        'session/delete',
        handler(async ({ sessionId }) => {
          await this.#close(sessionId);
          if (app.store.chats.get(sessionId)) await app.delete(sessionId);
          return {};
        }),
      )
      .connect(stream);
    this.#editor = new Editor(connection.client);
    return connection;
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.#sessions.keys()].map((id) => this.#close(id)));
  }

  async #create({ cwd, mcpServers }: NewSessionRequest): Promise<NewSessionResponse> {
    const { app, overrides } = this;
    const folder = folderAt(cwd);
    await settleTrust(app, folder, this.flags);
    await checkNames(app, folder, overrides);
    const session = new Session(app, this.#editor, this.#pickers, { id: newId(), folder, overrides });
    return { sessionId: session.id, ...(await this.#open(session, { mcpServers, replay: false })) };
  }

  async #reopen({ sessionId: id, cwd, mcpServers }: ResumeSessionRequest, { replay }: { replay: boolean }) {
    const chat = this.app.store.chats.get(id);
    const known = this.#sessions.get(id);
    if (!chat && !known) throw new UserError(`There is no chat ${id}.`, 'not_found');
    const folder = folderAt(cwd);
    const own = chat?.folder ?? known?.folder;
    if (folder !== own) throw new UserError(`Chat ${id} works in ${own}, and not in ${folder}.`);
    await settleTrust(this.app, folder, this.flags);
    const session = known ?? new Session(this.app, this.#editor, this.#pickers, { id, folder, overrides: {} });
    return this.#open(session, { mcpServers, replay });
  }

  async #open(session: Session, how: Parameters<Session['open']>[0]): ReturnType<Session['open']> {
    const state = await session.open(how);
    this.#sessions.set(session.id, session);
    return state;
  }

  #list({ cwd, cursor }: ListSessionsRequest): ListSessionsResponse {
    const before = cursor ? Number(cursor) : undefined;
    if (Number.isNaN(before)) throw new UserError('That cursor is not one that Coppice gave.');
    const folder = cwd ? (isFolder(cwd) ? realpathSync(cwd) : cwd) : undefined;
    const chats = this.app.store.chats.list({ folder, before, limit: SESSIONS_A_PAGE });
    const sessions = chats.map((chat) => ({
      sessionId: chat.id,
      cwd: cwd ?? chat.folder,
      title: chat.title,
      updatedAt: new Date(chat.updatedAt).toISOString(),
    }));
    return { sessions, nextCursor: chats[SESSIONS_A_PAGE - 1]?.updatedAt.toString() };
  }

  #find(id: string): Session {
    const session = this.#sessions.get(id);
    if (!session) throw new UserError(`No session ${id} is open.`, 'not_found');
    return session;
  }

  /** The id may also be that of a sub-agent's session. */
  async #cancel(id: string): Promise<void> {
    const session = this.#sessions.get(id);
    const chatId = this.app.store.agents.get(id)?.chatId ?? '';
    if (session) await session.cancel();
    else if (this.#sessions.has(chatId)) await this.app.command(chatId, { type: 'stop', agent: id });
  }

  async #close(id: string): Promise<void> {
    const session = this.#sessions.get(id);
    this.#sessions.delete(id);
    await session?.close();
  }
}
