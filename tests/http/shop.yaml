version: 1
server: { name: shop-admin }
backend: { baseUrl: "${SHOP_URL}" }

toolsets:
  orders: { description: Look up and refund orders }
  catalog: { description: Search the product catalog, default: false }

types:
  Category:
    fields:
      name: string
      parent: { type: Category, optional: true }

tools:
  get_order:
    description: One order.
    toolset: orders
    http: GET /orders/{id}
    effect: read
    params: { id: string }
    returns:
      fields: { id: string, customer: string, total: number, status: string, placed: string }

  refund_order:
    description: Pays an order back.
    toolset: orders
    http: POST /orders/{id}/refund
    effect: irreversible
    params: { id: string, reason: string }
    state: { tool: get_order, args: { id: args.id } }
    rules:
      - id: already_shipped
        level: confirm
        check: before.status != 'shipped'
        error: This order has already been shipped.
        fix: Ask whether the goods are coming back.
    summary: Refund order {args.id} to {before.customer}
    expect: { status: "'refunded'" }

  search_catalog:
    description: The products in a category.
    toolset: catalog
    http: POST /catalog/search
    effect: read
    params: { category: Category }
