# Computed values, secrets and personal data, in arguments and in replies.
version: 1
server: { name: payments }
backend:
  baseUrl: ${PAYMENTS_URL}
  headers: { X-Tenant: "${TENANT:-east}" }

types:
  Payee:
    fields:
      id: integer
      name: string
      iban: string
      note: { type: string, optional: true }
      token: { type: string, secret: true, optional: true }
      phone: { type: string, personal: true, optional: true }
      children: { type: integer, personal: true, optional: true }
      owed: number

tools:
  get_payee:
    description: One payee.
    http: GET /payees/{id}
    effect: read
    params: { id: integer }
    returns: Payee

  list_payees:
    description: All payees.
    http: GET /payees
    effect: read
    returns: { type: array, items: Payee }
    rows: .

  get_key:
    description: The key that signs payments.
    http: GET /key
    effect: read
    returns: { type: string, secret: true }

  pay:
    description: Pays a payee at the account that is on record.
    http: POST /payments
    effect: irreversible
    params:
      payee: integer
      amount: { type: number, description: Amount }
      iban: { type: string, value: record.iban }
    lookups:
      record: { tool: get_payee, args: { id: args.payee } }
    unverifiable: Payments cannot be listed.

  settle:
    description: Pays a payee what is owed.
    http: POST /payees/{id}/settlements
    effect: irreversible
    params:
      id: integer
      tip: { type: number, optional: true }
      payment: { type: json, optional: true }
    state: &payee { tool: get_payee, args: { id: args.id } }
    rules: [{ id: late, level: warning, check: args.id != 1, error: The bank is closed today., fix: Wait. }]
    summary: Pay {before.name} the sum of {before.owed}
    expect: { iban: before.iban }

  set_contact:
    description: Changes what is known of a payee.
    http: PATCH /payees/{id}
    effect: reversible
    params:
      id: integer
      phone: { type: string, personal: true, optional: true }
      children: { type: integer, personal: true, optional: true }
      owed: { type: number, optional: true }
    state: *payee
    expect: same
    undo: restore

  edit_payee:
    title: Change a payee
    description: Changes a payee.
    http: PATCH /payees/{id}
    effect: irreversible
    params:
      id: integer
      name: { type: string, optional: true }
      kind: { type: string, optional: true }
      password: { type: string, secret: true, optional: true }
      pin: { type: integer, secret: true, optional: true }
      vault: { enum: [left, right], secret: true, optional: true }
      idCard: { type: string, personal: true, optional: true }
    state: *payee
    expect: { name: args.name }
    volatile: [note]
    returns: json
