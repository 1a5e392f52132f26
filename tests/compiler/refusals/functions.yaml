version: 1
server: { name: shop }
backend: { baseUrl: "${SHOP_URL}" }
functions:
  missing: { args: [string], returns: boolean }
  private: { args: [string], returns: boolean }
  other_types: { args: [string, number], returns: string }
  size: { args: [json], returns: integer }
  fine: { args: [integer], returns: boolean }
tools:
  find:
    description: Finds.
    http: GET /find
    effect: read
    params: { a: string }
    rules:
      - { id: a, check: "fine(args.a) && fine(1, 2)", error: No., fix: No. }
