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
  set_item:
    description: Changes an item.
    toolset: itmes
    http: PUT /items/{id}
    effect: reversible
    params: { id: int, name: string, price: Prise, extra: object }
    state: { tool: get_item, args: { idd: args.id } }
    lookups:
      other: { tool: get_iten }
    rules:
      - { id: a, require: [nmae], error: No., fix: No. }
      - id: b
        check: args.nam != befor.name && before.stauts == other.status && lenght(name) > env.LIMIT
        error: 名称「{before.naem}」有误
        fix: No.
    expect: { nme: args.name }
    undo: restore
    rotates: { SHOP_ULR: args.name }
    examples:
      - { args: { id: 1, name: a, price: 1, extra: 1 }, lookups: { othre: 1 }, violates: [c] }
  hide_item:
    description: Takes an item off sale.
    http: POST /items/{id}/hide
    effect: irreversible
    params: { id: integer }
    state: { tool: got_item, args: { id: args.id } }
    expect: { status: 下线 }
toolsets:
  items: { description: Items }
types:
  Price: number
