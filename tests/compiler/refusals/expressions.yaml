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
    http: PUT /items/{id}
    effect: irreversible
    params:
      id: integer
      name: string
      size: { type: integer, optional: true }
      level: { enum: [1, 2] }
    state: { tool: get_item, args: { id: args.name } }
    rules:
      - &rule { id: a, check: args.name, error: No., fix: No. }
      - { <<: *rule, id: b, check: args.id == args.name || args.name * 2 > 1 }
      - { <<: *rule, id: c, check: before.status == '上架' }
      - { <<: *rule, id: d, check: "before.status in ['下线', '停用'] && args.level != 3" }
      - { <<: *rule, id: e, check: args.size > 1 && args.size < 9 }
      - { <<: *rule, id: f, check: has(args.size) || args.size > 1 }
      - { <<: *rule, id: g, check: args.id = 1 }
      - { <<: *rule, id: h, check: before.status == 上线 }
      - { <<: *rule, id: i, check: "args.name.matches('(?=a)') && after.id == row.id && args.name.contains()" }
      - { <<: *rule, id: j, when: has(args.size), check: args.size > 1, error: "{before.note} {args.size" }
      - id: k
        check: >-
          args.name == '名称' &&
          before.tags.all(tag, tag > 3)
        error: No.
        fix: No.
      - { <<: *rule, id: l, require: [name] }
    expect:
      status: 上架
      name: 'fixed'
