name: paylint
description: Finds payment code and configs that treat a timeout as a failure and charge customers twice.
branding:
  icon: credit-card
  color: red

inputs:
  paths:
    description: Files or folders to check, one a line.
    default: .
  select:
    description: Rules to run, as a comma list of codes, prefixes or names. By default the settings decide.
    default: ""
  ignore:
    description: Rules not to run.
    default: ""
  baseline:
    description: A baseline file; only findings that are not in it are reported.
    default: ""
  since:
    description: A git revision; only findings added since branching from it are reported. Needs `fetch-depth` 0.
    default: ""
  fail-on:
    description: The least severity that fails the step, `warning` or `error`.
    default: ""
  sarif-file:
    description: Where to write a SARIF report as well, for code scanning.
    default: ""
  python:
    description: The Python (3.10 or newer) that runs paylint, in an environment of its own.
    default: python3

runs:
  using: composite
  steps:
    - name: Install paylint
      shell: bash
      # Not in the checkout, where a file named venv.py or pip.py would be run in place of the real one.
      working-directory: ${{ runner.temp }}
      env:
        PYTHON: ${{ inputs.python }}
      run: |
        "$PYTHON" -m venv paylint-venv
        if [ -d paylint-venv/Scripts ]; then bin=Scripts; else bin=bin; fi
        "paylint-venv/$bin/python" -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"

    - name: Run paylint
      shell: bash
      env:
        PATHS: ${{ inputs.paths }}
        SELECT: ${{ inputs.select }}
        IGNORE: ${{ inputs.ignore }}
        BASELINE: ${{ inputs.baseline }}
        SINCE: ${{ inputs.since }}
        FAIL_ON: ${{ inputs.fail-on }}
        SARIF_FILE: ${{ inputs.sarif-file }}
      run: |
        arguments=(check --format github --no-cache)
        if [ -n "$SELECT" ]; then arguments+=("--select=$SELECT"); fi
        if [ -n "$IGNORE" ]; then arguments+=("--ignore=$IGNORE"); fi
        if [ -n "$BASELINE" ]; then arguments+=("--baseline=$BASELINE"); fi
        if [ -n "$SINCE" ]; then arguments+=("--since=$SINCE"); fi
        if [ -n "$FAIL_ON" ]; then arguments+=("--fail-on=$FAIL_ON"); fi
        if [ -n "$SARIF_FILE" ]; then arguments+=(--also sarif "$SARIF_FILE"); fi
        arguments+=(--)
        while IFS= read -r path; do
          if [ -n "$path" ]; then arguments+=("$path"); fi
        done <<< "$PATHS"
        if [ -d "$RUNNER_TEMP/paylint-venv/Scripts" ]; then bin=Scripts; else bin=bin; fi
        "$RUNNER_TEMP/paylint-venv/$bin/paylint" "${arguments[@]}"
