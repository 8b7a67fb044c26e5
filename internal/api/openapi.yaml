openapi: 3.1.0
info:
  title: mcpx
  version: '1'
  description: >-
    Diagnostics for MCP servers. Reading takes the role reader or operator, posting events the role proxy,
    and fixes and mutes the role operator. The owner's token may do all. Later releases may add fields.
security:
  - bearer: []
paths:
  /healthz:
    get:
      operationId: checkAlive
      summary: Whether the process answers
      security: []
      responses:
        '200':
          description: It does.
          content: {application/json: {schema: {$ref: '#/components/schemas/Check'}}}
        default: {$ref: '#/components/responses/Error'}
  /readyz:
    get:
      operationId: checkReady
      summary: Whether events can be stored
      security: []
      responses:
        '200':
          description: They can; otherwise the status is 503.
          content: {application/json: {schema: {$ref: '#/components/schemas/Check'}}}
        default: {$ref: '#/components/responses/Error'}
  /metrics:
    get:
      operationId: scrape
      summary: Metrics for Prometheus
      responses:
        '200':
          description: The text exposition format.
          content: {text/plain: {schema: {type: string}}}
        default: {$ref: '#/components/responses/Error'}
  /:
    get:
      operationId: showDashboard
      summary: The dashboard
      responses:
        '200':
          description: The page. Without a token the status is 401, and the body a sign-in form.
          content: {text/html: {schema: {type: string}}}
        default: {$ref: '#/components/responses/Error'}
  /assets/{name}:
    parameters:
      - {name: name, in: path, required: true, schema: {type: string}}
    get:
      operationId: getAsset
      summary: One of the dashboard's files
      responses:
        '200':
          description: The file.
        default: {$ref: '#/components/responses/Error'}
  /api/v1/events:
    get:
      operationId: listEvents
      summary: Events with their verdicts, newest first
      parameters:
        - $ref: '#/components/parameters/proxy'
        - $ref: '#/components/parameters/server'
        - $ref: '#/components/parameters/code'
        - $ref: '#/components/parameters/status'
        - $ref: '#/components/parameters/search'
        - $ref: '#/components/parameters/since'
        - $ref: '#/components/parameters/limit'
        - $ref: '#/components/parameters/offset'
      responses:
        '200':
          description: One page of rows.
          headers: {Link: {$ref: '#/components/headers/Link'}}
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Event'}}}}
        default: {$ref: '#/components/responses/Error'}
    post:
      operationId: postEvents
      summary: Store raw events
      parameters:
        - {name: proxy, in: query, description: For the events that name none., schema: {type: string}}
      requestBody:
        description: One object, an array or JSON lines, whatever the content type; up to 16 MiB, plain or gzip.
        required: true
        content:
          application/json:
            schema:
              oneOf:
                - {$ref: '#/components/schemas/Event'}
                - {type: array, items: {$ref: '#/components/schemas/Event'}}
          application/x-ndjson: {schema: {type: string}}
      responses:
        '202':
          description: The accepted events are stored.
          content: {application/json: {schema: {$ref: '#/components/schemas/Receipt'}}}
        4XX:
          description: No event was taken. If the body could be read, the answer is a receipt.
          content:
            application/json:
              schema:
                anyOf:
                  - {$ref: '#/components/schemas/Receipt'}
                  - {$ref: '#/components/schemas/Error'}
        '503':
          description: The log cannot take them now. Send them again after Retry-After seconds.
          content: {application/json: {schema: {$ref: '#/components/schemas/Error'}}}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/diagnostics/fix:
    post:
      operationId: fix
      summary: Preview, execute or undo a fix, and wait for its end
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/FixRequest'}}}
      responses:
        '200':
          description: The request has ended, also if its outcome is failed or blocked.
          content:
            application/json:
              schema:
                type: object
                required: [success, data]
                properties:
                  success: {const: true}
                  data: {$ref: '#/components/schemas/Fix'}
        '404':
          description: There is no such server, or no such fix to undo.
          content: {application/json: {schema: {$ref: '#/components/schemas/Error'}}}
        '409':
          description: Several proxies have a server of that name.
          content: {application/json: {schema: {$ref: '#/components/schemas/Error'}}}
        '429':
          description: Too soon after another execution. Ask again after Retry-After seconds.
          content: {application/json: {schema: {$ref: '#/components/schemas/Error'}}}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/mutes:
    post:
      operationId: mute
      summary: Mute a server's notifications, or end a mute
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/MuteRequest'}}}
      responses:
        '202':
          description: It is stored.
          content: {application/json: {schema: {$ref: '#/components/schemas/Mute'}}}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/stream:
    get:
      operationId: follow
      summary: Changes of state and classified failures, as server-sent events
      parameters:
        - {name: events, in: query, schema: {enum: [state, code, 'state,code'], default: 'state,code'}}
        - $ref: '#/components/parameters/proxy'
        - $ref: '#/components/parameters/server'
        - $ref: '#/components/parameters/code'
        - {name: Last-Event-ID, in: header, description: 'The id to go on after, or 0 for all that the log holds.', schema: {type: string}}
        - {name: last_event_id, in: query, description: For clients that cannot set the header., schema: {type: string}}
      responses:
        '200':
          description: Frames named state (a StateChange), code (an Event) and gap (the log no longer holds all since the id).
          content: {text/event-stream: {schema: {type: string}}}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/servers:
    get:
      operationId: listServers
      summary: The state of each server, worst first
      parameters:
        - $ref: '#/components/parameters/proxy'
        - $ref: '#/components/parameters/server'
        - $ref: '#/components/parameters/code'
        - $ref: '#/components/parameters/status'
        - $ref: '#/components/parameters/search'
        - $ref: '#/components/parameters/since'
        - $ref: '#/components/parameters/limit'
        - $ref: '#/components/parameters/offset'
      responses:
        '200':
          description: One page of rows.
          headers: {Link: {$ref: '#/components/headers/Link'}}
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Server'}}}}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/connections:
    get:
      operationId: listConnections
      summary: The connections that proxies have bound
      parameters:
        - $ref: '#/components/parameters/proxy'
        - $ref: '#/components/parameters/server'
        - $ref: '#/components/parameters/code'
        - $ref: '#/components/parameters/status'
        - $ref: '#/components/parameters/search'
        - $ref: '#/components/parameters/since'
        - $ref: '#/components/parameters/limit'
        - $ref: '#/components/parameters/offset'
      responses:
        '200':
          description: One page of rows.
          headers: {Link: {$ref: '#/components/headers/Link'}}
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Connection'}}}}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/reliability:
    get:
      operationId: listReliability
      summary: Each server's record over the time that since gives, in the order of /servers
      parameters:
        - $ref: '#/components/parameters/proxy'
        - $ref: '#/components/parameters/server'
        - $ref: '#/components/parameters/code'
        - $ref: '#/components/parameters/status'
        - $ref: '#/components/parameters/search'
        - $ref: '#/components/parameters/since'
        - $ref: '#/components/parameters/limit'
        - $ref: '#/components/parameters/offset'
      responses:
        '200':
          description: One page of rows.
          headers: {Link: {$ref: '#/components/headers/Link'}}
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Reliability'}}}}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/outages:
    get:
      operationId: listOutages
      summary: Causes that several servers have in common now
      parameters:
        - $ref: '#/components/parameters/proxy'
        - $ref: '#/components/parameters/server'
        - $ref: '#/components/parameters/code'
        - $ref: '#/components/parameters/status'
        - $ref: '#/components/parameters/search'
        - $ref: '#/components/parameters/since'
        - $ref: '#/components/parameters/limit'
        - $ref: '#/components/parameters/offset'
        - {name: members, in: query, description: The most servers to name in each., schema: {type: integer, minimum: 0}}
      responses:
        '200':
          description: One page of rows.
          headers: {Link: {$ref: '#/components/headers/Link'}}
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Outage'}}}}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/codes:
    get:
      operationId: listCodes
      summary: How often each code occurred, most frequent first
      parameters:
        - $ref: '#/components/parameters/proxy'
        - $ref: '#/components/parameters/server'
        - $ref: '#/components/parameters/code'
        - $ref: '#/components/parameters/status'
        - $ref: '#/components/parameters/search'
        - $ref: '#/components/parameters/since'
        - $ref: '#/components/parameters/limit'
        - $ref: '#/components/parameters/offset'
      responses:
        '200':
          description: One page of rows.
          headers: {Link: {$ref: '#/components/headers/Link'}}
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/CodeCount'}}}}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/fixers:
    get:
      operationId: listFixers
      summary: How often each fixer's executions worked
      parameters:
        - $ref: '#/components/parameters/proxy'
        - $ref: '#/components/parameters/server'
        - $ref: '#/components/parameters/code'
        - $ref: '#/components/parameters/status'
        - $ref: '#/components/parameters/search'
        - $ref: '#/components/parameters/since'
        - $ref: '#/components/parameters/limit'
        - $ref: '#/components/parameters/offset'
      responses:
        '200':
          description: One page of rows.
          headers: {Link: {$ref: '#/components/headers/Link'}}
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/FixerRate'}}}}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/proxies:
    get:
      operationId: listProxies
      summary: Each proxy's latest heartbeat
      parameters:
        - $ref: '#/components/parameters/limit'
        - $ref: '#/components/parameters/offset'
      responses:
        '200':
          description: One page of rows.
          headers: {Link: {$ref: '#/components/headers/Link'}}
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Proxy'}}}}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/incidents:
    get:
      operationId: listIncidents
      summary: Incidents, newest first
      parameters:
        - $ref: '#/components/parameters/proxy'
        - $ref: '#/components/parameters/server'
        - $ref: '#/components/parameters/code'
        - $ref: '#/components/parameters/status'
        - $ref: '#/components/parameters/search'
        - $ref: '#/components/parameters/since'
        - $ref: '#/components/parameters/limit'
        - $ref: '#/components/parameters/offset'
      responses:
        '200':
          description: One page of rows.
          headers: {Link: {$ref: '#/components/headers/Link'}}
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Incident'}}}}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/fixes:
    get:
      operationId: listFixes
      summary: Attempts at fixes, newest first
      parameters:
        - $ref: '#/components/parameters/proxy'
        - $ref: '#/components/parameters/server'
        - $ref: '#/components/parameters/code'
        - $ref: '#/components/parameters/status'
        - $ref: '#/components/parameters/search'
        - $ref: '#/components/parameters/since'
        - $ref: '#/components/parameters/limit'
        - $ref: '#/components/parameters/offset'
        - {name: id, in: query, schema: {type: string}}
      responses:
        '200':
          description: One page of rows.
          headers: {Link: {$ref: '#/components/headers/Link'}}
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Fix'}}}}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/rejected:
    get:
      operationId: listRejected
      summary: Input that could not be read, newest first
      parameters:
        - $ref: '#/components/parameters/proxy'
        - $ref: '#/components/parameters/server'
        - $ref: '#/components/parameters/code'
        - $ref: '#/components/parameters/status'
        - $ref: '#/components/parameters/search'
        - $ref: '#/components/parameters/since'
        - $ref: '#/components/parameters/limit'
        - $ref: '#/components/parameters/offset'
      responses:
        '200':
          description: One page of rows.
          headers: {Link: {$ref: '#/components/headers/Link'}}
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Rejected'}}}}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/shapes:
    get:
      operationId: listShapes
      summary: Unclassified failures grouped by their wording, most frequent first
      parameters:
        - $ref: '#/components/parameters/proxy'
        - $ref: '#/components/parameters/server'
        - $ref: '#/components/parameters/code'
        - $ref: '#/components/parameters/status'
        - $ref: '#/components/parameters/search'
        - $ref: '#/components/parameters/since'
        - $ref: '#/components/parameters/limit'
        - $ref: '#/components/parameters/offset'
      responses:
        '200':
          description: One page of rows.
          headers: {Link: {$ref: '#/components/headers/Link'}}
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Shape'}}}}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/trend:
    get:
      operationId: getTrend
      summary: Failures by code in steps of time; since is 24h by default
      parameters:
        - $ref: '#/components/parameters/proxy'
        - $ref: '#/components/parameters/server'
        - $ref: '#/components/parameters/code'
        - $ref: '#/components/parameters/status'
        - $ref: '#/components/parameters/search'
        - $ref: '#/components/parameters/since'
        - {name: step, in: query, description: 'A minute or more, and at most 2000 steps.', schema: {type: string, default: 1h}}
      responses:
        '200':
          description: All points.
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/TrendPoint'}}}}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/totals:
    get:
      operationId: getTotals
      summary: The projection's counters
      responses:
        '200':
          description: The counters.
          content: {application/json: {schema: {$ref: '#/components/schemas/Totals'}}}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/status:
    get:
      operationId: getStatus
      summary: The pipeline's own health
      responses:
        '200':
          description: What mcpx status shows.
          content: {application/json: {schema: {$ref: '#/components/schemas/Health'}}}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/catalog:
    get:
      operationId: getCatalog
      summary: Every code, with its meaning and fix steps
      responses:
        '200':
          description: The catalog, sorted by code.
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/CatalogEntry'}}}}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/openapi.yaml:
    get:
      operationId: describe
      summary: This file
      responses:
        '200':
          description: The file.
          content: {application/yaml: {schema: {type: string}}}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/session:
    get:
      operationId: getSession
      summary: Whose token this is
      responses:
        '200':
          description: Its name and role.
          content: {application/json: {schema: {$ref: '#/components/schemas/Session'}}}
        default: {$ref: '#/components/responses/Error'}
    post:
      operationId: signIn
      summary: Trade a token for the dashboard's cookie
      responses:
        '200':
          description: The cookie is set.
          content: {application/json: {schema: {$ref: '#/components/schemas/Session'}}}
        default: {$ref: '#/components/responses/Error'}
    delete:
      operationId: signOut
      summary: Remove the cookie
      responses:
        '204':
          description: It is removed.
        default: {$ref: '#/components/responses/Error'}
components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}
  parameters:
    proxy: {name: proxy, in: query, description: The exact name., schema: {type: string}}
    server: {name: server, in: query, description: The exact name., schema: {type: string}}
    code: {name: code, in: query, description: A code or a glob., schema: {type: string}, example: MCPX_OAUTH_*}
    status: {name: status, in: query, description: The server's status now., schema: {$ref: '#/components/schemas/Status'}}
    search: {name: search, in: query, description: "A part of a server's name, proxy, active code or cause.", schema: {type: string}}
    since: {name: since, in: query, description: 'A time ago, a date or an RFC 3339 time.', schema: {type: string}, example: 24h}
    limit:
      name: limit
      in: query
      description: Rows on a page. The default is 100 for history and 1000 for present state; 0 means the most, 10000.
      schema: {type: integer, minimum: 0}
    offset: {name: offset, in: query, description: Rows to pass over., schema: {type: integer, minimum: 0}}
  headers:
    Link: {description: 'The next page as rel="next", if there is one.', schema: {type: string}}
  responses:
    Error:
      description: The request was refused, or failed.
      content: {application/json: {schema: {$ref: '#/components/schemas/Error'}}}
  schemas:
    Status: {enum: [failing, needs_user, degraded, unknown, healthy, removed]}
    Severity: {enum: [info, warn, error]}
    Error:
      type: object
      required: [success, error]
      properties:
        success: {type: boolean}
        error: {type: string}
    Check:
      type: object
      required: [status]
      properties:
        status: {type: string}
    Session:
      type: object
      required: [name, role, version]
      properties:
        name: {type: string}
        role: {enum: [reader, operator, service]}
        version: {type: string}
    Receipt:
      type: object
      required: [accepted, rejected]
      properties:
        accepted: {type: integer}
        rejected: {type: array, items: {$ref: '#/components/schemas/Rejection'}}
        error: {type: string}
    Rejection:
      type: object
      required: [index, line, reason]
      properties:
        index: {type: integer, description: "Counts records from 0."}
        line: {type: integer, description: "Counts lines from 1."}
        reason: {type: string}
    Event:
      type: object
      required: [server]
      properties:
        v: {type: integer}
        id: {type: string, description: "Unique within its proxy; the same id twice is one event."}
        time: {type: string, format: date-time, description: "A sender may also give Unix seconds or milliseconds."}
        proxy: {type: string}
        server: {type: string}
        kind: {enum: [failure, ok, registered, removed, noise]}
        transport: {type: string}
        phase: {type: string}
        message: {type: string}
        stderr: {type: string}
        exit_code: {type: integer}
        signal: {type: string}
        errno: {type: string}
        http_status: {type: integer}
        survived: {type: boolean}
        backfill: {type: boolean}
        code: {type: string, description: "In a raw event, a code that the sender is sure of."}
        client: {type: string}
        labels: {type: object, additionalProperties: {type: string}}
        connection: {$ref: '#/components/schemas/ConnectionDetail'}
        severity: {$ref: '#/components/schemas/Severity'}
        confidence: {enum: [high, low]}
        cause: {type: string}
        evidence: {type: string}
        rule: {type: string}
        fix_steps: {type: array, items: {$ref: '#/components/schemas/FixStep'}}
        revision: {type: integer}
        stale: {type: boolean, readOnly: true, description: "The server's proxy has gone silent."}
        muted: {type: boolean, readOnly: true}
    StateChange:
      type: object
      required: [id, time, proxy, server, status, previous]
      properties:
        v: {type: integer}
        id: {type: string}
        time: {type: string, format: date-time}
        proxy: {type: string}
        server: {type: string}
        status: {$ref: '#/components/schemas/Status'}
        previous: {$ref: '#/components/schemas/Status'}
        code: {type: string}
        cause: {type: string}
        muted: {type: boolean}
        backfill: {type: boolean}
    FixStep:
      type: object
      required: [type, label]
      properties:
        type: {enum: [link, command, button]}
        label: {type: string}
        command: {type: string}
        url: {type: string}
        fixer_key: {type: string}
        destructive: {type: boolean}
    CatalogEntry:
      type: object
      required: [code, severity, user_message, fix_steps, docs_url, status]
      properties:
        code: {type: string}
        severity: {$ref: '#/components/schemas/Severity'}
        user_message: {type: string}
        fix_steps: {type: array, items: {$ref: '#/components/schemas/FixStep'}}
        docs_url: {type: string}
        deprecated: {type: boolean}
        replaced_by: {type: string}
        retryable: {type: boolean}
        status: {$ref: '#/components/schemas/Status'}
        symptom: {type: boolean}
    Server:
      type: object
      required: [proxy, server, status, code, cause, failures]
      properties:
        proxy: {type: string}
        server: {type: string}
        status: {$ref: '#/components/schemas/Status'}
        code: {type: string}
        cause: {type: string}
        since: {type: string, format: date-time, description: "When the open incident began, or else the status."}
        failures: {type: integer, description: "Of all time."}
        last_success: {type: string, format: date-time}
        last_error: {type: string}
        diagnostic: {$ref: '#/components/schemas/DiagnosticError'}
        confidence: {enum: [high, low]}
        evidence: {type: string}
        fix_steps: {type: array, items: {$ref: '#/components/schemas/FixStep'}}
        transport: {type: string}
        client: {type: string}
        connection: {$ref: '#/components/schemas/ConnectionDetail'}
        stale: {type: boolean, description: "The proxy's heartbeats are overdue."}
        flapping: {type: boolean}
        mute: {$ref: '#/components/schemas/Mute'}
        healing: {$ref: '#/components/schemas/Healing'}
    DiagnosticError:
      type: object
      required: [code, severity, server_id, detected_at]
      properties:
        code: {type: string}
        severity: {$ref: '#/components/schemas/Severity'}
        cause: {type: string}
        cause_type: {type: string}
        server_id: {type: string}
        detected_at: {type: string, format: date-time}
    ConnectionDetail:
      type: object
      required: [name]
      properties:
        name: {type: string}
        description: {type: string}
        is_default: {type: boolean}
        catalog_id: {type: string}
        operation_count: {type: integer}
        health: {$ref: '#/components/schemas/ConnectionHealth'}
    ConnectionHealth:
      type: object
      required: [reachable]
      properties:
        reachable: {type: boolean}
        last_success_unix: {type: integer}
        last_error: {type: string}
    Connection:
      type: object
      required: [proxy, server, name, status]
      properties:
        proxy: {type: string}
        server: {type: string}
        name: {type: string}
        description: {type: string}
        is_default: {type: boolean}
        catalog_id: {type: string}
        operation_count: {type: integer}
        health: {$ref: '#/components/schemas/ConnectionHealth'}
        status: {$ref: '#/components/schemas/Status'}
        code: {type: string}
        stale: {type: boolean}
    MuteRequest:
      type: object
      required: [server]
      properties:
        proxy: {type: string}
        server: {type: string}
        for: {type: string, description: "A duration, such as 30m or 2d."}
        until_recovered: {type: boolean}
        off: {type: boolean}
    Mute:
      type: object
      required: [id, time, proxy, server]
      properties:
        v: {type: integer}
        id: {type: string}
        time: {type: string, format: date-time}
        proxy: {type: string}
        server: {type: string}
        until: {type: string, format: date-time}
        until_recovered: {type: boolean}
        off: {type: boolean}
    Healing:
      type: object
      required: [id, time, proxy, server, phase, attempts]
      properties:
        v: {type: integer}
        id: {type: string}
        time: {type: string, format: date-time}
        proxy: {type: string}
        server: {type: string}
        phase: {type: string, description: "waiting, repairing, repaired or gave_up."}
        attempts: {type: integer}
        last_error: {type: string}
        safe_profile: {type: boolean}
    Incident:
      type: object
      required: [proxy, server, start, duration_seconds, codes, failures]
      properties:
        proxy: {type: string}
        server: {type: string}
        start: {type: string, format: date-time}
        end: {type: string, format: date-time, description: "Absent while it is open."}
        duration_seconds: {type: number}
        codes: {type: array, items: {type: string}}
        failures: {type: integer}
        fix_id: {type: string}
        fixer_key: {type: string}
        regression: {type: boolean}
        stale: {type: boolean}
        muted: {type: boolean}
    FixRequest:
      type: object
      properties:
        server: {type: string}
        code: {type: string}
        fixer_key: {type: string}
        mode: {enum: [dry_run, execute], description: "Absent means dry_run."}
        proxy: {type: string, description: "Needed if several have a server of that name."}
        plan: {type: string, description: "The hash that a dry run returned; a changed plan is blocked."}
        undo_of: {type: string, description: "The id of a fix to take back. Without it, server, code and fixer_key are required."}
    Fix:
      type: object
      required: [id, time, proxy, server, fixer_key, mode, outcome, duration_ms]
      properties:
        v: {type: integer}
        id: {type: string}
        time: {type: string, format: date-time}
        proxy: {type: string}
        server: {type: string}
        asker: {type: string}
        fixer_key: {type: string}
        code: {type: string}
        mode: {type: string}
        outcome: {enum: [success, failed, blocked, ''], description: "Empty until it has ended."}
        plan: {type: string}
        preview: {type: string}
        failure_msg: {type: string}
        undo_of: {type: string}
        changed: {type: array, items: {type: string}}
        next: {type: string, description: "What is left for a person to do."}
        next_code: {type: string, description: "The fault that showed once this one was gone."}
        retry_after_ms: {type: integer}
        duration_ms: {type: integer}
        held: {type: boolean, description: "False if its code came back, or it was undone."}
        stale: {type: boolean, description: "The server's proxy has gone silent."}
        muted: {type: boolean}
    FixerRate:
      type: object
      required: [fixer_key, executed, succeeded, success_rate]
      properties:
        fixer_key: {type: string}
        executed: {type: integer}
        succeeded: {type: integer}
        success_rate: {type: number}
    CodeCount:
      type: object
      required: [code, severity, count, servers, last_seen]
      properties:
        code: {type: string}
        severity: {type: string}
        count: {type: integer}
        servers: {type: integer}
        last_seen: {type: string, format: date-time}
    Shape:
      type: object
      required: [shape, count, servers, example, last_seen]
      properties:
        shape: {type: string}
        count: {type: integer}
        servers: {type: integer}
        example: {type: string}
        last_seen: {type: string, format: date-time}
    Name:
      type: object
      required: [proxy, server]
      properties:
        proxy: {type: string}
        server: {type: string}
    Outage:
      type: object
      required: [code, cause, since, count, proxies, servers]
      properties:
        code: {type: string}
        cause: {type: string}
        since: {type: string, format: date-time}
        count: {type: integer}
        proxies: {type: integer, description: "How many proxies the servers are on."}
        stale: {type: integer, description: "How many of them are stale."}
        servers: {type: array, items: {$ref: '#/components/schemas/Name'}}
    Reliability:
      type: object
      required: [proxy, server, availability, incidents, mean_recovery_seconds, strip]
      properties:
        proxy: {type: string}
        server: {type: string}
        availability: {type: number}
        incidents: {type: integer}
        mean_recovery_seconds: {type: number}
        strip: {type: array, items: {type: number}, description: "Equal parts of the time, oldest first: the share of each spent in incidents, or -1 before the server was seen."}
        stale: {type: boolean, description: "The server's proxy has gone silent."}
        muted: {type: boolean}
    TrendPoint:
      type: object
      required: [time, code, count]
      properties:
        time: {type: string, format: date-time}
        code: {type: string}
        count: {type: integer}
    Rejected:
      type: object
      required: [id, time, proxy, reason]
      properties:
        v: {type: integer}
        id: {type: string}
        time: {type: string, format: date-time}
        proxy: {type: string}
        reason: {type: string}
        start: {type: string, description: "The redacted start of the input."}
    Proxy:
      type: object
      required: [proxy, last_beat, state, dropped, spool_bytes]
      properties:
        proxy: {type: string}
        last_beat: {type: string, format: date-time}
        state: {enum: [connected, stale, ended]}
        dropped: {type: integer}
        spool_bytes: {type: integer}
    Totals:
      type: object
      required: [position, servers, stale, failures, rejected, fixes]
      properties:
        position: {type: integer}
        servers: {type: object, additionalProperties: {type: integer}}
        stale: {type: integer, description: "How many servers are stale."}
        failures: {type: object, additionalProperties: {type: integer}}
        rejected: {type: integer}
        fixes: {type: object, additionalProperties: {type: integer}}
    StreamUse:
      type: object
      required: [name, messages, bytes]
      properties:
        name: {type: string}
        messages: {type: integer}
        bytes: {type: integer}
    Health:
      type: object
      required: [stages, healing, lag, streams, database_bytes, spool_bytes, proxies, problems]
      properties:
        stages: {type: array, items: {type: string}}
        healing: {type: boolean}
        lag: {type: object, additionalProperties: {type: integer}}
        streams: {type: array, items: {$ref: '#/components/schemas/StreamUse'}}
        database_bytes: {type: integer}
        spool_bytes: {type: integer}
        proxies: {type: array, items: {$ref: '#/components/schemas/Proxy'}}
        problems: {type: array, items: {type: string}}
