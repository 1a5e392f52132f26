version: 1
server: { name: shop }
backend:
  baseUrl: ${SHOP_URL}
  notFound: { status: [404, 70000] }
types:
  Broken: { type: string, minLength: many }
tools:
  first:
    description: 12
    http: GET /items
    effect: raed
    root: yes
    params: [id]
  second:
    http: POST /items
    volatile: updatedAt
  # Nothing is said again about what this one takes from the faulty ones.
  third:
    description: Fine.
    http: POST /items
    effect: irreversible
    params: { name: Broken }
    state: { tool: first, args: { any: args.name } }
    expect: { name: args.name, size: before.size + 1 }
