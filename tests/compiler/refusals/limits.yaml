version: 1
server: { name: shop }
backend: { baseUrl: "${SHOP_URL}" }
types:
  Page: { type: integer, minimum: 1 }
  Loop: Loop
  Chain: { fields: { next: Chain } }
  string: integer
tools:
  find:
    description: Finds.
    http: POST /find
    effect: read
    params:
      a: { type: number, minimum: 5, maximum: 1 }
      b: { type: integer, exclusiveMinimum: 1, exclusiveMaximum: 2 }
      c: { type: string, minLength: 9, maxLength: 8 }
      d: { type: integer, minimum: 1, maximum: 9, multipleOf: 10 }
      e: { enum: [a, bb], minLength: 2 }
      f: { enum: [] }
      g: { enum: [a, 1] }
      h: { type: string, minimum: 1, pattern: "[a-" }
      i: { type: Page, minimum: 0 }
      j: { type: integer, default: ten }
      k: { type: Page, default: 0 }
      l: array
      m: Chain
      n: { type: string, fields: {} }
  search:
    description: Searches.
    http: POST /search
    effect: read
    params:
      text: string
      sort: { enum: [newest, oldest], optional: true }
      pages: { type: array, items: Page, optional: true }
    examples:
      - args: { text: 13800000000 }
      - args: { text: a, sort: newset }
      - args: { text: a, pages: [1, 0] }
      - args: { txet: a }
      - args: {}
