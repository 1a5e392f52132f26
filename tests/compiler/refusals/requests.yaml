version: 1
server: { name: shop }
backend: { baseUrl: "${SHOP_URL}" }
tools:
  placeholders:
    description: A.
    http: GET /items/{itemId}/parts/{part}/{kind}
    fallback: GET /old/{itemId}
    effect: read
    params:
      item_id: integer
      kind: { type: string, optional: true }
      other: { type: string, in: path }
  wire_names:
    description: B.
    http: GET /items
    effect: read
    rows: .
    params:
      size: integer
      count: { type: integer, wire: size }
      host: { type: string, in: header, wire: Host }
      trace: { fields: { id: string }, in: header }
      view: string
      weight>: number
      filter: { fields: { 名称: string } }
      tags: { type: array, items: { type: string, optional: true }, separator: "|", slashes: true }
  get item:
    description: C.
    http: FETCH /items
    effect: read
  use_tool:
    description: ""
    http: GET https://example.com/items?id={id}
    effect: read
  bodies:
    description: D.
    http: POST /items
    effect: irreversible
    unverifiable: No read.
    params:
      body: { type: json, whole: true }
      photo: file
      album: { fields: { photo: file } }
  raw:
    description: E.
    http: POST /items
    effect: irreversible
    unverifiable: No read.
    encoding: raw
    params: { text: string }
