swagger: "2.0"
info: { title: Legacy Files, version: "1" }
host: files.example.com
basePath: /api/
schemes: [http, https]
securityDefinitions:
  basic: { type: basic }
security:
  - basic: []
parameters:
  folder: { name: folder, in: path, required: true, type: string }
paths:
  /folders/{folder}.json:
    parameters:
      - $ref: "#/parameters/folder"
    get:
      parameters:
        - { name: csv, in: query, type: array, items: { type: integer } }
        - { name: pipes, in: query, type: array, collectionFormat: pipes, items: { type: string } }
        - { name: multi, in: query, type: array, collectionFormat: multi, items: { type: string } }
      responses:
        200: { description: A folder, schema: { $ref: "#/definitions/Folder" } }
    post:
      operationId: share
      consumes: [application/x-www-form-urlencoded]
      parameters:
        - { name: a&b c, in: formData, type: string, required: true }
        - { name: folder, in: formData, type: string }
      responses:
        200: { description: Shared }
    put:
      operationId: upload
      consumes: [application/x-tar]
      parameters:
        - { name: archive, in: body, required: true, schema: { type: string, format: binary } }
      responses:
        200: { description: Stored }
    delete:
      operationId: prune
      parameters:
        - { name: names, in: body, schema: { type: array, items: { type: string } } }
      responses:
        200: { description: Pruned }
definitions:
  Folder:
    type: object
    properties:
      name: { type: string, x-nullable: true }
      children: { type: array, items: { $ref: "#/definitions/Folder" } }
