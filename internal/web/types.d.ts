// The rows of the HTTP API, as far as the page reads them.

type Status = "failing" | "needs_user" | "degraded" | "healthy" | "unknown" | "removed";

interface ServerName { proxy: string; server: string }

interface FixStep {
  type: "link" | "command" | "button";
  label: string;
  command?: string;
  url?: string;
  fixer_key?: string;
  destructive?: boolean;
}

interface Server extends ServerName {
  status: Status;
  code: string;
  cause: string;
  since?: string;
  failures: number;
  last_success?: string;
  last_error?: string;
  confidence?: string;
  evidence?: string;
  fix_steps?: FixStep[];
  transport?: string;
  client?: string;
  connection?: { description?: string; operation_count?: number };
  stale?: boolean;
  flapping?: boolean;
  mute?: { until?: string; until_recovered?: boolean };
  healing?: { phase: string; attempts: number; last_error?: string; safe_profile?: boolean };
}

interface ServerEvent extends ServerName {
  id: string;
  time: string;
  kind?: string;
  code?: string;
  cause?: string;
  message?: string;
  stderr?: string;
  phase?: string;
  exit_code?: number;
  signal?: string;
  errno?: string;
  http_status?: number;
  rule?: string;
}

interface Incident extends ServerName {
  start: string;
  end?: string;
  duration_seconds: number;
  codes: string[];
  failures: number;
  fixer_key?: string;
  regression?: boolean;
  stale?: boolean;
}

interface Fix extends ServerName {
  id: string;
  time: string;
  asker?: string;
  fixer_key: string;
  code?: string;
  mode: string;
  outcome: string;
  plan?: string;
  preview?: string;
  failure_msg?: string;
  undo_of?: string;
  changed?: string[];
  next?: string;
  next_code?: string;
  held?: boolean;
  stale?: boolean;
}

interface FixRequest extends ServerName { code?: string; fixer_key?: string; undo_of?: string }
interface FixerRate { fixer_key: string; executed: number; succeeded: number; success_rate: number }
interface Outage { code: string; cause: string; since: string; count: number; proxies: number; stale?: number; servers: ServerName[] }
interface Reliability extends ServerName { availability: number; incidents: number; mean_recovery_seconds: number; strip: number[] }
interface TrendPoint { time: string; code: string; count: number }
interface CodeCount { code: string; count: number; servers: number; last_seen: string }
interface ProxyBeat { proxy: string; last_beat: string; state: string; dropped: number; spool_bytes: number }
interface Rejected { id: string; time: string; proxy: string; reason: string; start?: string }
interface Totals { servers: Partial<Record<Status, number>> | null; rejected: number }
interface Session { name: string; role: string; version: string }

interface CatalogEntry {
  code: string;
  severity: string;
  status: Status;
  user_message: string;
  fix_steps: FixStep[];
  docs_url: string;
  retryable?: boolean;
  deprecated?: boolean;
  replaced_by?: string;
}

interface Health {
  stages: string[] | null;
  healing: boolean;
  lag: Record<string, number> | null;
  streams: { name: string; messages: number; bytes: number }[] | null;
  database_bytes: number;
  spool_bytes: number;
  proxies: ProxyBeat[] | null;
  problems: string[] | null;
}

// The page's own shapes.

type Child = Node | string | number | null | undefined | false | Child[];
type Query = Record<string, string | number | undefined>;

/** The stretch of time that charts and strips show, in milliseconds. */
interface Stretch { name: string; start: number; step: number; steps: number }

interface Page { title: string; content: Child }

/** A view loads what the address asks for and draws it. */
type View = (params: URLSearchParams, session: Session) => Promise<Page>;
