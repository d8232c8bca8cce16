// The part of opencode 2's plugin API that witty uses.

export interface Status {
  state: "idle" | "working" | "blocked" | "done" | "error" | "clear";
  id?: string;
  app?: string;
  kind?: "permission" | "question";
  message?: string;
}

export interface Message {
  id: string;
  type: string;
  time: { created: number; completed?: number };
  model?: { id: string; providerID: string };
  content?: { type: string; text?: string }[];
  tokens?: object;
  cost?: number;
}

export interface Event {
  type: string;
  data: {
    sessionID?: string;
    form?: { sessionID: string };
    error?: { message: string };
    /** The first message that a revert removes. Ids sort by time. */
    to?: string;
  };
}

interface Session {
  id: string;
  location: object;
}

type Query<Parameters, Row> = (
  parameters: Parameters & { limit: number; cursor?: string },
) => Promise<{ data: Row[]; cursor: { next?: string | null } }>;

interface Collection<Row> {
  list(location?: object): Row[] | undefined;
}

export interface Api {
  client: {
    message: { list: Query<{ sessionID: string }, Message> };
    session: { list: Query<{ parentID: string }, Session> };
  };
  data: {
    listen(handle: (event: { details: Event }) => void): () => void;
    location: {
      agent: Collection<object>;
      model: Collection<{ id: string; providerID: string; limit: { context: number } }>;
    };
    session: {
      get(id: string): Session | undefined;
      root(id: string): string;
      family(id: string): string[];
      status(id: string): "idle" | "running";
      pending: { list(id: string): { type: string }[] };
      permission: { list(id: string): { action: string; resources: string[] }[] | undefined };
      form: {
        list(id: string): { title: string; fields: { description?: string }[] }[] | undefined;
      };
    };
  };
  keymap: { mode: { current(): string } };
  location: object | undefined;
  renderer: {
    addPostProcessFn(onFrame: () => void): void;
    removePostProcessFn(onFrame: () => void): void;
    setProgramStatus(status: Status): boolean;
  };
  ui: {
    model: { current(): object | undefined };
    router: { current(): { type: string; sessionID?: string } };
    tabs: { list(): { sessionID: string }[] };
  };
}
