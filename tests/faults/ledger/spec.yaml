# The server is built twice: as it stands, and without the lines that end in "envelope only".
version: 1
server: { name: ledger }

backend:
  baseUrl: ${LEDGER_URL}
  envelope: { code: code, success: [200], data: data, message: message } # envelope only
  auth:
    login:
      http: POST /login
      body: { username: clerk, password: "${LEDGER_PASSWORD}" }
      token: token
      expired: { status: [401], code: [4001] } # envelope only

types:
  Account:
    fields: { id: { type: string, readOnly: true }, owner: string, city: string, limit: integer }
  Invoice:
    fields: { id: string, status: { enum: [open, paid] }, paid: integer }
  Hold:
    fields: { invoiceId: string }
  Plan:
    fields:
      id: string
      note: string
      rate: number
      active: boolean
      contract: integer
      terms: string
      startsAt: { type: string, format: date-time }
  Connection:
    fields: { id: { type: string, readOnly: true }, host: string, label: string, extra: string }
  Entry:
    fields: { id: string, memo: string }

tools:
  # ---- accounts: a merge that reads by id, and a patch that reads the list

  get_account:
    description: One account.
    http: GET /accounts/{id}
    effect: read
    params: { id: string }
    returns: Account

  list_accounts:
    description: All accounts.
    http: GET /accounts
    effect: read
    params: { page: &page { type: integer, optional: true } }
    returns: { fields: { list: { type: array, items: Account }, total: integer } }
    rows: list
    paging: &paging { page: page, total: total }

  update_account:
    description: Changes an account.
    http: PUT /accounts/{id}
    effect: reversible
    merge: record
    params: { id: string, owner: string, city: string }
    state: { tool: get_account, args: { id: args.id } }
    expect: same
    undo: restore

  set_limit:
    description: Sets an account's limit.
    http: PATCH /accounts/{id}
    effect: reversible
    params: { id: string, limit: integer }
    state: { tool: list_accounts, find: row.id == args.id }
    expect: same
    undo: restore

  # ---- invoices: two ways to pay one, which only the rules keep from happening twice

  get_invoice:
    description: One invoice.
    http: GET /invoices/{id}
    effect: read
    params: { id: string }
    returns: Invoice

  list_invoices:
    description: The invoices whose id holds a keyword.
    http: GET /invoices
    effect: read
    params: { keyword: string, page: *page }
    returns: { fields: { list: { type: array, items: Invoice }, total: integer } }
    rows: list
    paging: *paging

  list_holds:
    description: The invoices that may not be paid.
    http: GET /holds
    effect: read
    params: { page: *page }
    returns: { fields: { list: { type: array, items: Hold }, total: integer } }
    rows: list
    paging: *paging

  pay_invoice:
    description: Pays an invoice by transfer.
    http: POST /invoices/{id}/transfer
    effect: irreversible
    params: { id: string, amount: integer }
    state: { tool: get_invoice, args: { id: args.id } }
    lookups:
      holds: { tool: list_holds }
    rules:
      - &already_paid
        id: already_paid
        check: before.status == 'open'
        error: The invoice is paid.
        fix: Do not pay it again.
      - id: on_hold
        check: "!holds.list.exists(hold, hold.invoiceId == before.id)"
        error: The invoice is on hold.
        fix: Pay it once the hold is lifted.
    expect: &paid { status: paid, paid: args.amount }

  settle_invoice:
    description: Pays an invoice in cash, which a hold does not forbid.
    http: POST /invoices/{id}/cash
    effect: irreversible
    params: { id: string, amount: integer }
    state: { tool: list_invoices, args: { keyword: args.id }, find: row.id == args.id }
    rules: [*already_paid]
    expect: *paid

  delete_invoice:
    description: Deletes an invoice.
    http: DELETE /invoices/{id}
    effect: irreversible
    params: { id: string, reason: string }
    state: { tool: get_invoice, args: { id: args.id } }
    expect: gone

  # ---- plans: every value but the note comes back in another spelling

  get_plan:
    description: One plan.
    http: GET /plans/{id}
    effect: read
    params: { id: string }
    returns: Plan

  update_plan:
    description: Changes a plan.
    http: PATCH /plans/{id}
    effect: reversible
    params:
      id: string
      note: { type: string, optional: true }
      rate: { type: number, optional: true }
      active: { type: boolean, optional: true }
      contract: { type: integer, optional: true }
      terms: { type: string, optional: true }
      startsAt: { type: string, format: date-time, optional: true }
    state: { tool: get_plan, args: { id: args.id } }
    expect: same
    undo: restore

  # ---- connections: `extra` comes back masked

  get_connection:
    description: One connection.
    http: GET /connections/{id}
    effect: read
    params: { id: string }
    returns: Connection

  update_connection:
    description: Changes a connection.
    http: PUT /connections/{id}
    effect: reversible
    merge: record
    params: { id: string, host: string, extra: string }
    state: { tool: get_connection, args: { id: args.id } }
    expect: same
    undo: restore

  label_connection:
    description: Labels a connection.
    http: PATCH /connections/{id}
    effect: reversible
    params: { id: string, label: string }
    state: { tool: get_connection, args: { id: args.id } }
    expect: same
    undo: restore

  # ---- writes with no state to read beforehand

  get_entry:
    description: One entry.
    http: GET /entries/{id}
    effect: read
    params: { id: string }
    returns: Entry

  create_entry:
    description: Books an entry.
    http: POST /entries
    effect: irreversible
    params: { memo: string }
    returns: { fields: { id: string } }
    state: { tool: get_entry, args: { id: reply.id } }
    expect: same

  send_notice:
    description: Sends a notice to all customers.
    http: POST /notices
    effect: irreversible
    params: { text: string }
    unverifiable: Notices are not kept.
