# Every kind of field and limit. The validator is tried against its schema with this one.
version: 1
server: { name: fields }
backend: { baseUrl: "${URL}" }

types:
  Page: { type: integer, minimum: 1, maximum: 100, description: The page }
  Colour: { enum: [red, green] }
  Node:
    fields:
      id: { type: integer, readOnly: true }
      label: { type: string, wire: "node label", maxLength: 3 }
      next: { type: Node, optional: true, nullable: true }
      children: { type: array, items: Node, optional: true, maxItems: 2 }
  # Its first form holds itself, and still a value that is refused must come to an end.
  Formula:
    anyOf:
      - fields: { negate: Formula }
      - { type: number, minimum: 0 }
  Tree: { type: array, items: Tree, maxItems: 2 }

tools:
  scalars:
    description: Numbers and text.
    http: POST /scalars
    effect: read
    params:
      page: { type: Page, maximum: 9 }
      size: { type: integer, multipleOf: 5, default: 10 }
      ratio: { type: number, exclusiveMinimum: 0, exclusiveMaximum: 1, optional: true }
      price: { type: number, multipleOf: 0.25, nullable: true, optional: true }
      flag: { type: boolean, optional: true }
      name: { type: string, minLength: 2, maxLength: 3, optional: true }
      code: { type: string, pattern: '^\w\d+$', optional: true }
      day: { type: string, format: date, optional: true }
      host: { type: string, format: ipv4, optional: true }
      colour: { type: Colour, nullable: true, optional: true }
      level: { enum: [1, 2], optional: true }
      agreed: { enum: [true], optional: true }

  collections:
    description: Lists, maps and objects.
    http: POST /collections
    effect: read
    params:
      tags: { type: array, items: { type: string, minLength: 1 }, minItems: 1, uniqueItems: true, optional: true }
      grid: { type: array, items: { type: array, items: { type: Page, nullable: true } }, optional: true }
      counts: { values: { type: integer, minimum: 0 }, optional: true }
      settings: { fields: { colour: Colour }, open: true, optional: true }
      nothing: { fields: {}, optional: true }
      anything: { type: json, optional: true }

  recursive:
    description: Types that hold themselves.
    http: POST /recursive
    effect: read
    params:
      node: { type: Node, optional: true }
      formula: { type: Formula, optional: true }
      tree: { type: Tree, optional: true }
      either: { anyOf: [Page, Colour, { type: array, items: boolean }], nullable: true, optional: true }
