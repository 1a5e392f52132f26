# One record behind several tools, on a backend that masks, pages and spells values in its own way.
version: 1
server: { name: orders }
backend:
  baseUrl: ${ORDERS_URL}
  masked: [(hidden)]

types:
  Order:
    fields:
      id: { type: integer, readOnly: true }
      name: string
      price: number
      refunds: { type: integer, optional: true }
      frozen: { type: boolean, optional: true }
      serial: { type: integer, optional: true }
      code: { type: string, optional: true }
      config: { type: string, optional: true }
      due: { type: string, format: date-time, optional: true }
      tags: { type: array, items: string, optional: true }
      labels: { values: string, optional: true }
      hold: { fields: { by: { type: string, optional: true } }, optional: true }
  OrderRow:
    fields: { id: integer, name: string, refunds: { type: integer, optional: true } }
  Customer:
    fields: { id: { type: integer, optional: true }, name: { type: string, optional: true } }
  Account:
    key: number
    fields: { number: string, email: string, payouts: integer }
  Desk:
    fields: { label: string, moves: integer }

tools:
  get_order:
    description: One order.
    http: GET /orders/{id}
    effect: read
    params: { id: string }
    returns: Order

  list_orders:
    description: All orders, 50 a page.
    http: GET /orders
    effect: read
    params:
      page: { type: integer, optional: true }
      size: { type: integer, maximum: 100, optional: true }
    returns: { fields: { rows: { type: array, items: OrderRow }, total: { type: integer, optional: true } } }
    rows: rows
    paging: { page: page, size: size, total: total }

  linked_orders:
    description: All orders, by links that no parameter spells.
    http: GET /linked
    effect: read
    returns: { type: array, items: OrderRow }
    rows: .
    paging: { next: link }

  unpaged_orders:
    description: All orders, as far as the spec knows.
    http: GET /linked
    effect: read
    returns: { type: array, items: OrderRow }

  first_orders:
    description: The same in an object, with no word of where its rows are.
    http: GET /framed
    effect: read
    returns: { fields: { rows: { type: array, items: OrderRow } } }

  rename_order:
    description: Changes the name and the price, both of which the backend wants.
    http: PATCH /orders/{id}
    effect: reversible
    params: { id: string, name: string, price: number }
    state: { tool: get_order, args: { id: args.id } }
    expect: same
    undo: restore

  edit_order:
    description: Changes some fields of an order.
    http: PATCH /orders/{id}
    effect: reversible
    params:
      id: string
      name: { type: string, optional: true }
      price: { type: number, optional: true }
      frozen: { type: boolean, optional: true }
      serial: { type: integer, optional: true }
      code: { type: string, optional: true }
      config: { type: string, optional: true }
      due: { type: string, format: date-time, optional: true }
      tags: { type: array, items: string, optional: true }
      labels: { values: string, optional: true }
      password: { type: string, secret: true, optional: true }
      colour: { type: string, optional: true }
    state: &order { tool: get_order, args: { id: args.id } }
    expect: { same: true, tags: { sameSet: args.tags } }
    undo: restore

  replace_order:
    description: Changes an order through an endpoint that replaces it.
    http: PUT /orders/{id}
    effect: reversible
    merge: record
    params:
      id: string
      name: string
      price: number
      config: { type: string, optional: true }
    state: *order
    expect: same
    undo: restore

  reprice:
    description: Sets the name and the price. Its undo knows only the price.
    http: PATCH /orders/{id}
    effect: reversible
    params: { id: string, price: number, name: { type: string, optional: true } }
    state: *order
    expect: same
    undo: { tool: edit_order, args: { id: args.id, price: before.price } }

  refund:
    description: Refunds an order once.
    http: &refund POST /orders/{id}/refund
    effect: irreversible
    params: { id: string, amount: number }
    state: *order
    rules:
      - &once { id: refunded, check: "!has(before.refunds)", error: It has been refunded., fix: Do not repeat it. }
      - { id: frozen, check: "!has(before.frozen) || before.frozen == false", error: It is frozen., fix: Thaw it. }
      - { id: held, check: "!has(before.hold) || !has(before.hold.by)", error: It is held., fix: Wait. }
      - { id: old_config, level: confirm, check: "!has(before.config) || before.config != 'old'", error: It is old., fix: Check it. }
      - { id: odd_name, when: isKnown(before.name), check: before.name != 'odd', error: It is odd., fix: Leave it. }
      - { id: test_code, check: "!has(before.code) || before.code != 'test'", error: It is a test., fix: Leave it. }
    expect: &refunded { refunds: { check: has(after.refunds) } }

  refund_listed:
    description: The same, reading the list.
    http: *refund
    effect: irreversible
    params: { id: integer, amount: number }
    state: { tool: list_orders, find: row.id == args.id }
    rules: [*once]
    expect: *refunded

  create_order:
    description: Creates an order under a number of the caller's choice.
    http: PUT /orders/{id}
    effect: irreversible
    params: { id: string, name: string, price: number, config: { type: string, optional: true } }
    state: { tool: get_order, args: { id: args.id }, absent: ok }
    lookups:
      all: { tool: linked_orders }
    rules:
      - { id: exists, check: "!has(before)", error: It exists., fix: Choose another number. }
      - { id: name_taken, check: "!all.exists(it, it.name == args.name)", error: The name is taken., fix: Choose another. }
    expect: same

  delete_order:
    description: Deletes an order.
    http: DELETE /orders/{id}
    effect: compensable
    params: { id: string }
    state: *order
    expect: gone
    undo:
      tool: create_order
      args: { id: args.id, name: before.name, price: before.price, config: "has(before.config) ? before.config : null" }

  ship:
    description: Ships in a span of time, unless a freeze stands among the orders.
    http: POST /shipments
    effect: irreversible
    params:
      by: { enum: [page, link, nothing, frame], default: page }
      from: { type: string, format: date-time, default: "2027-01-01T00:00:00Z" }
      to: { type: string, format: date-time, default: "2027-01-02T00:00:00Z" }
    lookups:
      paged: { tool: list_orders }
      linked: { tool: linked_orders }
      unpaged: { tool: unpaged_orders }
      framed: { tool: first_orders }
    rules:
      - { id: first, when: args.by == 'frame', check: "!framed.rows.exists(it, it.name == 'freeze')", error: A freeze., fix: Wait. }
      - { id: backwards, check: args.from < args.to, error: It ends before it starts., fix: Swap them. }
      - id: freeze
        check: "!(args.by == 'page' ? paged.rows : args.by == 'link' ? linked : unpaged).exists(it, it.name == 'freeze')"
        error: There is a freeze.
        fix: Wait.
    unverifiable: Shipments cannot be listed.

  get_customer:
    description: One customer.
    http: GET /customers/{id}
    effect: read
    params: { id: integer }
    returns: Customer

  rename_customer:
    description: Renames a customer.
    http: PATCH /customers/{id}
    effect: reversible
    params: { id: integer, name: string }
    state: { tool: get_customer, args: { id: args.id } }
    expect: same
    undo: restore

  get_account:
    description: One account, by its number or its email address.
    http: GET /accounts/{who}
    effect: read
    params: { who: string }
    returns: Account

  pay_account:
    description: Pays an account once.
    http: POST /accounts/{who}/payouts
    effect: irreversible
    params: { who: string }
    state: { tool: get_account, args: { who: args.who } }
    rules: [{ id: paid, check: before.payouts == 0, error: It has been paid., fix: Do not repeat it. }]
    expect: { payouts: before.payouts + 1 }

  get_desk:
    description: One desk, by any of its nicknames. Nothing in it says which desk it is.
    http: GET /desks/{nickname}
    effect: read
    params: { nickname: string }
    returns: Desk

  move_desk:
    description: Moves a desk once.
    http: POST /desks/{nickname}/moves
    effect: irreversible
    params: { nickname: string }
    state: { tool: get_desk, args: { nickname: args.nickname } }
    rules: [{ id: moved, check: before.moves == 0, error: It has been moved., fix: Do not repeat it. }]
    expect: { moves: before.moves + 1 }
