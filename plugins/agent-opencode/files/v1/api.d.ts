// The part of opencode 1's plugin API that witty uses.

interface Session {
  id: string;
  parentID?: string;
}

interface Status {
  type: "idle" | "busy" | "retry";
  message?: string;
}

export interface Message {
  id: string;
  sessionID: string;
  role: "user" | "assistant";
  time: { created: number; completed?: number };
  providerID: string;
  modelID: string;
  tokens: object;
  cost: number;
  /** True for the result of a compaction. */
  summary?: boolean;
}

export interface Part {
  type: string;
  text?: string;
}

interface Events {
  "message.removed": { messageID: string };
  "message.updated": { info: Message };
  "permission.asked": object;
  "permission.replied": { reply: string };
  "question.asked": object;
  "question.rejected": object;
  "session.created": { info: Session };
  "session.error": { error?: { name: string; data: { message?: string } } };
  "session.status": { status: Status };
}

type Query<Row> = (of: { sessionID: string }) => Promise<{ data?: Row[] }>;

export interface Api {
  client: {
    session: { messages: Query<{ info: Message; parts: Part[] }>; children: Query<Session> };
  };
  event: {
    on<Type extends keyof Events>(
      type: Type,
      handle: (event: { properties: Events[Type] & { sessionID?: string } }) => void,
    ): () => void;
  };
  lifecycle: { signal: AbortSignal; onDispose(dispose: () => void): void };
  renderer: {
    currentFocusedEditor: object | null;
    addPostProcessFn(onFrame: () => void): void;
    removePostProcessFn(onFrame: () => void): void;
    writeOut(text: string): void;
  };
  route: { current: { name: string; params?: { sessionID?: string } } };
  state: {
    provider: { id: string; models: Record<string, { limit: { context: number } }> }[];
    part(message: string): Part[];
    session: {
      get(id: string): Session | undefined;
      messages(id: string): Message[];
      status(id: string): Status | undefined;
      permission(id: string): { permission: string; patterns: string[] }[];
      question(id: string): { questions: { question: string }[] }[];
    };
  };
  ui: { dialog: { open: boolean } };
}
