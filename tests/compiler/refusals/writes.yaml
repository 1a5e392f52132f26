version: 1
server: { name: shop }
backend: { baseUrl: "${SHOP_URL}" }
tools:
  get_item:
    description: One item.
    http: GET /items/{id}
    effect: read
    params: { id: integer }
    returns:
      fields:
        id: integer
        name: string
        status: { enum: [上线, 下线] }
        note: { type: string, optional: true }
        tags: { type: array, items: string }
  bare:
    description: A.
    http: POST /items
    effect: reversible
  unexplained:
    description: B.
    http: POST /items
    effect: irreversible
  state_is_a_write:
    description: C.
    http: POST /items
    effect: irreversible
    state: { tool: bare }
    expect: gone
    undo: restore
  undo_misfits:
    description: D.
    http: PUT /items/{id}
    effect: compensable
    params: { id: integer, status: { enum: [上线, 下线] }, count: { type: integer, optional: true } }
    state: { tool: get_item, args: { id: args.id }, settle: soon }
    expect: same
    undo: { tool: undo_misfits, args: { status: before.id, count: before.note } }
  creates:
    description: E.
    http: POST /items
    effect: reversible
    merge: record
    params: { name: string, tags: { type: array, items: integer } }
    returns: { fields: { id: integer } }
    state: { tool: get_item, args: { id: reply.id } }
    summary: Makes {before.name}
    expect: same
    undo: restore
  expects_nothing:
    description: F.
    http: POST /items/{id}/touch
    effect: reversible
    params: { id: integer }
    state: { tool: get_item, args: { id: args.id } }
    lookups:
      twin: { tool: get_item, args: { id: 1 }, find: row.id == 1 }
    expect: same
    undo: { tool: get_item }
  a_read:
    description: G.
    http: GET /items
    effect: read
    params: { page: string }
    returns: { fields: { total: integer } }
    rows: total
    paging: { page: page, offset: skip, total: count }
    expect: same
