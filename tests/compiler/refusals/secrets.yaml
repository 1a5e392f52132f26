version: 1
server: { name: shop }
backend:
  baseUrl: shop.example.com
  headers: { X-Api-Key: abc123, X-Tenant: "${TENANT" }
  auth:
    bearer: abc123
    query: { name: key, value: "${KEY:-abc123}" }
    login:
      http: POST /login
      body: { user: admin, password: abc123, otp: "${OTP}" }
      token: token
      expired: { code: [4001] }
tools:
  change_password:
    description: Changes it.
    http: POST /password
    effect: irreversible
    params:
      password: { type: string, secret: true }
      account: { fields: { name: string, pin: { type: string, secret: true } } }
    rules:
      - id: too_short
        check: size(args.password) > 7 && args.password != env.OTP
        error: Too short, {args.password.trim()}.
        fix: Ask {args.account.name} about {args.account}.
    unverifiable: It cannot be read.
  set_pin:
    description: Sets it.
    http: PUT /pin
    effect: compensable
    params: { pin: { type: string, secret: true }, otp: string }
    state: { tool: get_pin }
    expect: { isSet: true }
    undo: { tool: set_pin, args: { pin: args.pin, otp: args.otp } }
    rotates: { OTP: args.otp }
  get_pin:
    description: Whether it is set.
    http: GET /pin
    effect: read
