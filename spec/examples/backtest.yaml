# A job API in which the arguments that a task takes depend on its type.
version: 1

server:
  name: backtest-jobs
  instructions: Runs trading backtests as background jobs. Submit a job, then poll get_job until it ends.

backend:
  baseUrl: ${BACKTEST_URL}
  auth:
    bearer: ${BACKTEST_TOKEN}

types:
  TaskType: { enum: [backtest, factor_analysis, ml_backtest] }
  Job:
    fields:
      id: string
      task_type: TaskType
      strategy: string
      start_date: { type: string, optional: true }
      end_date: { type: string, optional: true }
      status: { enum: [queued, running, done, failed, cancelled] }

tools:
  get_job:
    description: One job, with its status.
    http: GET /jobs/{id}
    effect: read
    params: { id: string }
    returns: Job
    examples:
      - args: { id: job-1 }

  submit_job:
    description: Starts a job, which uses paid compute time.
    http: POST /jobs
    effect: irreversible
    params:
      task_type: TaskType
      strategy: { type: string, minLength: 1, description: The name of a saved strategy }
      start_date: { type: string, format: date, optional: true }
      end_date: { type: string, format: date, optional: true }
    returns: Job
    state: { tool: get_job, args: { id: reply.id } }
    rules:
      - id: ml_backtest_takes_no_dates
        when: args.task_type == 'ml_backtest'
        forbid: [start_date, end_date]
        error: An ml_backtest takes its period from the model's test split.
        fix: Leave out start_date and end_date.
      - id: dates_in_order
        when: has(args.start_date) && has(args.end_date)
        check: args.start_date <= args.end_date
        error: The period must not end before it starts.
        fix: Give an end_date of {args.start_date} or later.
    summary: Run {args.task_type} on {args.strategy}
    expect: same
    examples:
      - args: { task_type: backtest, strategy: momentum, start_date: "2024-01-01", end_date: "2024-06-30" }
      - args: { task_type: ml_backtest, strategy: momentum }
      - args: { task_type: ml_backtest, strategy: momentum, start_date: "2024-01-01" }
        violates: [ml_backtest_takes_no_dates]
      - args: { task_type: backtest, strategy: momentum, start_date: "2024-06-30", end_date: "2024-01-01" }
        violates: [dates_in_order]

  cancel_job:
    description: Stops a job that has not ended.
    http: POST /jobs/{id}/cancel
    effect: irreversible
    params: { id: string }
    state: { tool: get_job, args: { id: args.id }, settle: 3s }
    rules:
      - id: job_ended
        check: before.status in ['queued', 'running']
        error: A job that has ended cannot be cancelled.
        fix: Nothing is left to do, since the job is {before.status}.
    summary: Cancel the {before.task_type} of {before.strategy}
    expect: { status: cancelled }
    examples:
      - args: { id: job-1 }
