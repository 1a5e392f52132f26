# Every form of request and reply, on a backend with no envelope.
version: 1
server: { name: shop }
backend:
  baseUrl: ${SHOP_URL}
  headers: { X-Tenant: "${SHOP_TENANT:-main}" }
  env: [SHOP_REGION]
  auth:
    bearer: ${SHOP_TOKEN}
    header: { name: X-Api-Key, value: "key ${SHOP_KEY}" }

types:
  Category:
    fields:
      name: { type: string, minLength: 1 }
      children: { type: array, items: Category, optional: true }

tools:
  get_item:
    description: One item.
    http: GET /items/{sku}
    effect: read
    params: { sku: string }
    returns:
      fields: { name: string }

  get_file:
    description: One file.
    http: GET /files/{path}
    effect: read
    params:
      path: { type: string, slashes: true }

  get_customer:
    description: One customer.
    http: GET /customer
    effect: read
    returns:
      fields:
        name: string
        cards: { type: array, items: { fields: { label: string, pin: { type: string, secret: true } } } }

  search:
    description: Finds items.
    http: GET /search
    effect: read
    params:
      size: { type: array, items: string, optional: true }
      colour: { type: array, items: string, explode: false, optional: true }
      brand: { type: array, items: string, explode: false, separator: "|", optional: true }
      count: { type: integer, optional: true }
      price: { type: number, optional: true }
      code: { type: string, optional: true }
      inStock: { type: boolean, optional: true }
      heavier: { type: integer, wire: "weight>", optional: true }
      lighter: { type: integer, wire: "weight<", optional: true }
      tags: { type: array, items: string, wire: "tag[]", optional: true }
      filter: { values: string, optional: true }
      trace: { type: string, in: header, wire: X-Trace, optional: true }

  export:
    description: Exports the stock of this region.
    http: GET /stock?action=export
    effect: read
    params:
      format: { enum: [csv, json], default: csv }
      region: { type: string, value: env.SHOP_REGION }
      file: { type: string, value: "'stock.' + args.format" }

  quote:
    description: Prices an order without placing it.
    http: POST /quote
    effect: read
    params:
      count: { type: integer, optional: true }
      price: { type: number, optional: true }
      note: { type: string, nullable: true, optional: true }
      coupon: { type: string, optional: true }
      express: { type: boolean, in: query, optional: true }
      category: { type: Category, optional: true }
      address: { fields: { zip: { type: string, wire: zip-code } }, optional: true }
      extra: { type: json, optional: true }
    rules:
      - id: coupon_needs_count
        when: has(args.coupon)
        require: [count]
        error: A coupon needs a count.
        fix: Add count.
      - id: large_order
        level: warning
        when: has(args.count)
        check: args.count < 1000
        error: An order of {args.count} is unusual.
        fix: Check the count.

  order:
    description: Orders an item.
    http: POST /orders
    effect: irreversible
    params: { sku: string }
    lookups:
      item: { tool: get_item, args: { sku: args.sku } }
    rules:
      - id: sample_not_for_sale
        when: args.sku.startsWith('s')
        check: item.name != 'sample'
        error: Samples are not for sale.
        fix: Choose another item.
    unverifiable: Orders cannot be listed.

  subscribe:
    description: Subscribes to the newsletter.
    http: POST /subscribe
    encoding: form
    effect: irreversible
    params:
      name: string
      topics: { type: array, items: string, optional: true }
    unverifiable: Subscriptions cannot be listed.

  upload:
    description: Uploads a picture.
    http: POST /pictures
    encoding: multipart
    effect: irreversible
    params:
      caption: string
      picture: file
    unverifiable: Pictures cannot be listed.

  put_blob:
    description: Stores bytes.
    http: PUT /blob
    encoding: raw
    effect: irreversible
    params:
      content: { type: file, whole: true }
    unverifiable: Blobs cannot be read.

  set_labels:
    description: Replaces the labels.
    http: PUT /labels
    contentType: application/vnd.shop+json
    effect: irreversible
    params:
      labels: { type: array, items: string, whole: true }
    unverifiable: Labels cannot be read.
