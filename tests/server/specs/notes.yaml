# Every way to read a write back, and every kind of paging.
version: 1
server: { name: notes }
backend:
  baseUrl: ${NOTES_URL}
  volatile: [revision]

types:
  Note:
    fields:
      name: string
      stars: integer
      title: { type: string, optional: true }
      tags: { type: array, items: string, optional: true }
      revision: { type: integer, optional: true, readOnly: true }
  Quota:
    fields:
      maxStars: { type: integer, optional: true, wire: max_stars }
  Rated:
    fields: { name: string, stars: integer, quota: Quota }
  Row:
    fields: { id: integer, name: string }
  Rows: { type: array, items: Row }

tools:
  get_note:
    description: One note.
    http: GET /notes/{name}
    effect: read
    params: { name: string }
    returns: Note

  edit_note:
    description: Changes some fields of a note.
    http: PATCH /notes/{name}
    effect: reversible
    params:
      name: string
      stars: { type: integer, maximum: 10, optional: true }
      title: { type: string, optional: true }
    state: { tool: get_note, args: { name: args.name } }
    expect: same
    undo: restore

  edit_title:
    description: Sets or removes the title.
    http: PATCH /notes/{name}
    effect: reversible
    params:
      name: string
      title: { type: string, nullable: true }
    state: { tool: get_note, args: { name: args.name } }
    expect: same
    undo: restore

  edit_slowly:
    description: Changes the stars, on a backend that lags.
    http: PATCH /notes/{name}
    effect: reversible
    params: { name: string, stars: integer }
    state: { tool: get_note, args: { name: args.name }, settle: 30s }
    expect: same
    undo: restore

  set_tags:
    description: Sets the tags, which the backend normalises.
    http: PATCH /notes/{name}
    effect: reversible
    params:
      name: string
      tags: { type: array, items: string }
    state: { tool: get_note, args: { name: args.name } }
    expect:
      tags: { check: "has(after.tags) && sameSet(after.tags, args.tags.map(t, t.trim().lowerAscii()))" }
    undo: restore

  rename_note:
    description: Renames a note.
    http: PATCH /notes/{name}
    effect: reversible
    params:
      name: string
      newName: { type: string, wire: name }
    state: { tool: get_note, args: { name: args.name }, after: { name: args.newName } }
    expect: { name: args.newName }
    undo: { tool: rename_note, args: { name: args.newName, newName: args.name } }

  replace_record:
    description: Changes a note through an endpoint that replaces it.
    http: PUT /notes/{name}
    effect: reversible
    merge: record
    params: &replaced
      name: string
      stars: integer
      title: { type: string, optional: true }
    state: { tool: get_note, args: { name: args.name } }
    expect: same
    undo: restore

  replace_params:
    description: The same, sending only what it declares.
    http: PUT /notes/{name}
    effect: reversible
    merge: params
    params: *replaced
    state: { tool: get_note, args: { name: args.name } }
    expect: same
    undo: restore

  get_rated:
    description: A note with a quota.
    http: GET /notes/{name}
    effect: read
    params: { name: string }
    returns: Rated

  rate:
    description: Changes the stars or the quota, whose field has another name at the backend.
    http: PUT /notes/{name}
    effect: reversible
    merge: params
    params: { name: string, stars: integer, quota: Quota }
    state: { tool: get_rated, args: { name: args.name } }
    rules:
      - id: over_quota
        when: has(args.quota.maxStars)
        check: args.stars <= args.quota.maxStars
        error: Too many stars.
        fix: Give fewer.
    expect: same
    undo: restore

  get_by_alias:
    description: A note, if an alias is given.
    http: GET /notes/{name}
    effect: read
    params:
      alias: { type: string, optional: true }
      name: { type: string, value: "has(args.alias) ? args.alias : null" }

  put_note:
    description: Creates or replaces a note.
    http: PUT /notes/{name}
    effect: irreversible
    params: { name: string, stars: integer }
    state: { tool: get_note, args: { name: args.name }, absent: ok }
    rules:
      - id: favourite
        when: has(before)
        check: before.stars < 10
        error: A favourite cannot be replaced.
        fix: Choose another name.
    expect: same

  create_note:
    description: Creates a note, which the backend names.
    http: POST /notes
    effect: compensable
    params: { stars: integer }
    returns: Note
    state: { tool: get_note, args: { name: reply.name } }
    expect: same
    undo: { tool: delete_note, args: { name: reply.name } }

  delete_note:
    description: Deletes a note.
    http: DELETE /notes/{name}
    effect: irreversible
    params: { name: string }
    state: { tool: get_note, args: { name: args.name } }
    expect: gone

  by_page:
    description: Rows, by pages that start at 0.
    http: GET /page
    effect: read
    params: { page: { type: integer, optional: true } }
    returns: Rows
    rows: .
    paging: { page: page, first: 0, total: { header: X-Total-Count } }

  by_offset:
    description: Rows, by offset.
    http: GET /offset
    effect: read
    params: { offset: { type: integer, optional: true }, limit: { type: integer, maximum: 1000, optional: true } }
    returns: { fields: { items: Rows, total: integer } }
    rows: items
    paging: { offset: offset, size: limit, total: total }

  by_cursor:
    description: Rows, by cursor.
    http: GET /cursor
    effect: read
    params: { cursor: { type: string, optional: true } }
    returns: { fields: { items: Rows, meta: json } }
    rows: items
    paging: { cursor: cursor, next: meta.next }

  by_link:
    description: Rows, by the Link header.
    http: GET /link
    effect: read
    params: { from: { type: integer, optional: true } }
    returns: Rows
    rows: .
    paging: { next: link }

  rename_by_page:
    description: Renames a row.
    http: &rename PUT /rows/{id}
    effect: reversible
    params: &row { id: integer, name: string }
    state: { tool: by_page, find: row.id == args.id }
    expect: same
    undo: restore

  rename_by_offset:
    description: Renames a row.
    http: *rename
    effect: reversible
    params: *row
    state: { tool: by_offset, find: row.id == args.id }
    expect: same
    undo: restore

  rename_by_cursor:
    description: Renames a row.
    http: *rename
    effect: reversible
    params: *row
    state: { tool: by_cursor, find: row.id == args.id }
    expect: same
    undo: restore

  rename_by_link:
    description: Renames a row.
    http: *rename
    effect: reversible
    params: *row
    state: { tool: by_link, find: row.id == args.id }
    expect: same
    undo: restore
