version: 1
server: { name: shop, langauge: zh }
backend:
  base_url: ${SHOP_URL}
tools:
  list_items:
    descripton: All items.
    http: GET /items
    effect: read
    effect: read
    colour: red
    params:
      size: { type: integer, required: false, description: Rows, at most 50 }
      kind: Kind
