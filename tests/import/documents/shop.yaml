openapi: 3.0.3
info:
  title: Shop API
  description: Sells café supplies.
  version: "1.0"
servers:
  - url: https://shop.example.com/v1
security:
  - key: []
tags:
  - { name: Products, description: What is for sale }
paths:
  /products:
    get:
      operationId: listProducts
      tags: [Products]
      summary: List products
      parameters:
        - { name: page, in: query, schema: { type: integer, minimum: 1 } }
        - { name: "tag[]", in: query, schema: { type: array, items: { type: string } } }
        - { name: size, in: query, explode: false, schema: { type: array, items: { enum: [s, m, l] } } }
        - { name: weight>, in: query, schema: { type: number } }
        - { name: weight<, in: query, schema: { type: number } }
        - { name: maker, in: query, style: deepObject, schema: { properties: { country: { type: string } } } }
        - { name: X-Trace, in: header, schema: { type: string } }
      responses:
        200:
          description: A page
          content:
            application/json:
              schema:
                properties:
                  items: { type: array, items: { $ref: "#/components/schemas/Product" } }
                  total: { type: integer }
    post:
      operationId: createProduct
      tags: [Products]
      summary: Create a product
      requestBody:
        required: true
        content:
          application/json: { schema: { $ref: "#/components/schemas/Product" } }
      responses:
        201: { $ref: "#/components/responses/Product" }
  /products/{productId}:
    parameters:
      - { name: productId, in: path, required: true, schema: { type: integer } }
    get:
      operationId: getProduct
      tags: [Products]
      summary: Get a product
      responses:
        200: { $ref: "#/components/responses/Product" }
    patch:
      operationId: updateProduct
      tags: [Products]
      summary: Change a product
      requestBody:
        content:
          application/json:
            schema:
              properties:
                name: { type: string }
                stock: { type: integer, minimum: 0, default: 0 }
      responses:
        200: { $ref: "#/components/responses/Product" }
    delete:
      operationId: deleteProduct
      tags: [Products]
      summary: Delete a product
      responses:
        204: { description: Gone }
  /products/{productId}/photos:
    post:
      operationId: addPhotos
      tags: [Media]
      requestBody:
        content:
          multipart/form-data:
            schema:
              required: [files]
              properties:
                files: { type: array, items: { type: string, format: binary } }
                caption: { type: string }
      responses:
        204: { description: Stored }
  /orders:
    post:
      operationId: placeOrder
      tags: [Orders]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              oneOf:
                - $ref: "#/components/schemas/Pickup"
                - $ref: "#/components/schemas/Delivery"
      responses:
        202: { description: Accepted }
components:
  securitySchemes:
    key: { type: apiKey, in: header, name: X-Api-Key }
  responses:
    Product:
      description: A product
      content:
        application/json: { schema: { $ref: "#/components/schemas/Product" } }
  schemas:
    Product:
      required: [id, name]
      properties:
        id: { type: integer, readOnly: true }
        name: { type: string, maxLength: 40 }
        stock: { type: integer, minimum: 0, default: 0 }
        updatedAt: { type: string, format: date-time, readOnly: true }
    Pickup:
      required: [store]
      properties:
        store: { type: string, pattern: '^\d+$' }
    Delivery:
      allOf:
        - $ref: "#/components/schemas/Address"
        - properties:
            "@type": { enum: [express, null], nullable: true }
            otherwise: { $ref: "#/components/schemas/Delivery" }
    Address:
      required: [street]
      properties:
        street: { type: string }
    Unused: { type: object }
