# Administers a Gitea server. Each comment names a habit of its API that the spec has to allow for.
version: 1

server:
  name: gitea-admin
  instructions: Administers a Gitea server. A repository is named by its owner and its name, an issue by its number.

backend:
  baseUrl: ${GITEA_BASE_URL}
  prefix: /api/v1
  auth:
    header: { name: Authorization, value: "token ${GITEA_TOKEN}" }

toolsets:
  repositories: { description: Repositories and their topics }
  issues: { description: The issues of a repository }
  people: { description: Users and organisations }

types:
  Visibility: { enum: [public, limited, private] }
  IssueState: { enum: [open, closed] }
  Repository:
    fields:
      name: string
      full_name: string
      description: string
      website: string
      private: boolean
      archived: boolean
      default_branch: string
  Issue:
    fields:
      number: integer
      title: string
      body: string
      state: IssueState
      assignees: { type: array, items: { fields: { login: string } }, nullable: true }
  User:
    fields:
      login: string
      login_name: string
      source_id: integer
      full_name: string
      is_admin: boolean
      active: boolean
      prohibit_login: boolean
  Organization:
    fields:
      username: string
      full_name: string
      description: string
      website: string
      location: string
      email: string
      visibility: Visibility

tools:
  search_repos:
    description: Finds repositories by a word in their name.
    toolset: repositories
    http: GET /repos/search
    effect: read
    params:
      q: { type: string, optional: true }
      page: &page { type: integer, minimum: 1, optional: true }
      limit: &limit { type: integer, minimum: 1, optional: true, description: Rows a page. Gitea gives at most 50 }
    returns:
      fields:
        data: { type: array, items: Repository }
    rows: data
    paging: &paging { page: page, size: limit, next: link, total: { header: X-Total-Count } }

  get_repo:
    description: One repository and its settings.
    toolset: repositories
    http: GET /repos/{owner}/{repo}
    effect: read
    params: &repo { owner: string, repo: string }
    returns: Repository

  create_repo:
    description: Creates a repository for a user or an organisation.
    toolset: repositories
    http: POST /admin/users/{owner}/repos
    effect: compensable
    params:
      owner: string
      name: { type: string, pattern: "^[A-Za-z0-9_.-]+$" }
      description: { type: string, optional: true }
      private: { type: boolean, default: true }
      auto_init: { type: boolean, optional: true, description: Makes a first commit with a README }
    returns: Repository
    state: { tool: get_repo, args: { owner: args.owner, repo: reply.name } }
    summary: Create {args.owner}/{args.name}
    expect: same
    undo: { tool: delete_repo, args: { owner: args.owner, repo: args.name } }

  # Gitea answers 200 to a default branch that does not exist, and keeps the old one.
  edit_repo:
    description: Changes a repository's settings. What is left out stays as it is.
    toolset: repositories
    http: PATCH /repos/{owner}/{repo}
    effect: reversible
    params:
      <<: *repo
      description: { type: string, optional: true }
      website: { type: string, optional: true }
      default_branch: { type: string, optional: true }
      private: { type: boolean, optional: true }
      archived: { type: boolean, optional: true }
    state: { tool: get_repo, args: &this_repo { owner: args.owner, repo: args.repo } }
    rules:
      - id: publishes
        level: confirm
        when: has(args.private)
        check: args.private || !before.private
        error: Anyone will be able to read {before.full_name}, and to keep a copy.
        fix: Make sure that it holds nothing confidential.
    summary: Change {before.full_name}
    expect: same
    undo: restore

  rename_repo:
    description: Renames a repository. Gitea redirects the old name until something else takes it.
    toolset: repositories
    http: PATCH /repos/{owner}/{repo}
    effect: reversible
    params:
      <<: *repo
      name: { type: string, pattern: "^[A-Za-z0-9_.-]+$", description: The new name }
    state: { tool: get_repo, args: *this_repo, after: { repo: args.name } }
    summary: Rename {before.full_name} to {args.name}
    expect: same
    volatile: [full_name]
    undo: restore

  # The old name of a renamed repository answers 301. Writes and their reads follow no redirect.
  delete_repo:
    description: Deletes a repository with its code, issues and wiki.
    toolset: repositories
    http: DELETE /repos/{owner}/{repo}
    effect: irreversible
    params: *repo
    state: { tool: get_repo, args: *this_repo }
    summary: Delete {before.full_name} for good
    expect: gone

  get_topics:
    description: A repository's topics.
    toolset: repositories
    http: GET /repos/{owner}/{repo}/topics
    effect: read
    params: *repo
    returns:
      fields:
        topics: { type: array, items: string }

  # Gitea trims topics, puts them in lower case, sorts them and drops repeats.
  set_topics:
    description: Replaces all of a repository's topics.
    toolset: repositories
    http: PUT /repos/{owner}/{repo}/topics
    effect: reversible
    params:
      <<: *repo
      topics: { type: array, items: string, maxItems: 25 }
    state: { tool: get_topics, args: *this_repo }
    expect:
      topics: { check: "sameSet(after.topics, args.topics.map(topic, topic.trim().lowerAscii()))" }
    undo: restore

  list_issues:
    description: A repository's issues, the newest first.
    toolset: issues
    http: GET /repos/{owner}/{repo}/issues?type=issues
    effect: read
    params:
      <<: *repo
      state: { enum: [open, closed, all], default: open }
      page: *page
      limit: *limit
    returns: { type: array, items: Issue }
    rows: .
    paging: *paging

  get_issue:
    description: One issue.
    toolset: issues
    http: GET /repos/{owner}/{repo}/issues/{number}
    effect: read
    params:
      <<: *repo
      number: { type: integer, minimum: 1 }
    returns: Issue

  # The reply's `id` counts all issues of the server. Its `number` is the address.
  create_issue:
    description: Opens an issue. Those who watch the repository are told.
    toolset: issues
    http: POST /repos/{owner}/{repo}/issues
    effect: compensable
    params:
      <<: *repo
      title: { type: string, minLength: 1 }
      body: { type: string, optional: true }
    returns: Issue
    state: { tool: get_issue, args: { owner: args.owner, repo: args.repo, number: reply.number } }
    summary: Open "{args.title}" in {args.owner}/{args.repo}
    expect: same
    undo: { tool: edit_issue, args: { owner: args.owner, repo: args.repo, number: reply.number, state: closed } }

  # Gitea saves the fields one by one, so an error may come after some have changed.
  edit_issue:
    description: Changes, assigns, closes or reopens an issue.
    toolset: issues
    http: PATCH /repos/{owner}/{repo}/issues/{number}
    effect: reversible
    params:
      <<: *repo
      number: { type: integer, minimum: 1 }
      title: { type: string, minLength: 1, optional: true }
      body: { type: string, optional: true }
      state: { type: IssueState, optional: true }
      assignees: { type: array, items: string, optional: true, description: Logins. They replace the present ones }
    state: { tool: get_issue, args: { owner: args.owner, repo: args.repo, number: args.number } }
    summary: Change issue {args.number}, "{before.title}"
    expect:
      same: true
      assignees:
        check: >-
          !has(args.assignees) || (has(after.assignees)
          ? sameSet(after.assignees.map(user, user.login.lowerAscii()), args.assignees.map(login, login.lowerAscii()))
          : size(args.assignees) == 0)
    volatile: [assignee, closed_at]
    undo:
      tool: edit_issue
      args:
        owner: args.owner
        repo: args.repo
        number: args.number
        title: before.title
        body: before.body
        state: before.state
        assignees: "has(before.assignees) ? before.assignees.map(user, user.login) : []"

  # The issue must be the only one with that title, on whichever page it is.
  set_issue_state_by_title:
    description: Closes or reopens the issue that has exactly this title.
    toolset: issues
    http: PATCH /repos/{owner}/{repo}/issues/{number}
    effect: reversible
    params:
      <<: *repo
      number: { type: integer, value: before.number }
      title: string
      state: IssueState
    state:
      tool: list_issues
      args: { owner: args.owner, repo: args.repo, state: all }
      find: row.title == args.title
    expect: same
    volatile: [closed_at]
    undo: restore

  get_user:
    description: One user.
    toolset: people
    http: GET /users/{username}
    effect: read
    params: { username: string }
    returns: User

  # A user is written at one path as `admin`, and read at another as `is_admin`. Gitea demands the login's source.
  edit_user:
    description: Changes a user's name or rights.
    toolset: people
    http: PATCH /admin/users/{username}
    effect: reversible
    params:
      username: string
      full_name: { type: string, optional: true }
      admin: { type: boolean, optional: true, description: Whether the user administers the whole server }
      prohibit_login: { type: boolean, optional: true }
      source_id: { type: integer, value: before.source_id }
      login_name: { type: string, value: "before.login_name == '' ? before.login : before.login_name" }
    state: { tool: get_user, args: { username: args.username } }
    rules:
      - id: grants_admin
        level: confirm
        when: has(args.admin)
        check: "!args.admin || before.is_admin"
        error: "{before.login} will be able to read and change everything on the server."
        fix: Make sure that this is the right user.
    summary: Change the user {before.login}
    expect:
      full_name: args.full_name
      is_admin: args.admin
      prohibit_login: args.prohibit_login
    volatile: [login_name]
    undo: restore

  get_org:
    description: One organisation.
    toolset: people
    http: GET /orgs/{org}
    effect: read
    params: { org: string }
    returns: Organization

  # Despite the PATCH, Gitea erases the fields that are left out.
  edit_org:
    description: Changes an organisation's profile. What is left out stays as it is.
    toolset: people
    http: PATCH /orgs/{org}
    effect: reversible
    params:
      org: string
      full_name: string
      description: string
      website: string
      location: string
      email: string
      visibility: Visibility
    state: { tool: get_org, args: { org: args.org } }
    merge: params
    summary: Change the organisation {before.username}
    expect: same
    undo: restore
