# Copy to .github/workflows/evalfleet.yml. Fill in `env`, and the name of your main branch under `push`.
# No `run` holds an expression: whatever a pull request can choose reaches a step only as data.
name: evalfleet

on:
  pull_request:
  push:
    branches: [main]

env:
  EVALFLEET_SOURCE: git+https://github.com/OWNER/evalfleet@COMMIT
  SUITE: evals/suite.yaml
  NAME: evalfleet  # of the cache, the artifacts and the comment; give each copy of this file its own

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

jobs:
  evaluate:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
      actions: read
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Find the main branch's run
        id: baseline
        env:
          TOKEN: ${{ github.token }}
          MAIN: ${{ github.event.repository.default_branch }}
        run: |
          # A fork can have a branch and an artifact of the same names, so the repository must match too.
          found=$(curl -fsS --retry 3 -H "Authorization: Bearer $TOKEN" \
            "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/actions/artifacts?name=$NAME-baseline&per_page=100" |
            jq -r '[.artifacts[] | select(.expired | not)
                    | select(.workflow_run | .head_branch == env.MAIN and .head_repository_id == .repository_id)]
                   | max_by(.created_at).workflow_run.id // empty')
          echo "run=$found" >> "$GITHUB_OUTPUT"
          if [ -z "$found" ]; then
            echo "::notice title=No baseline::The main branch has no saved run yet, so there is nothing to compare with."
          fi

      - uses: actions/download-artifact@v4
        if: steps.baseline.outputs.run != ''
        with:
          name: ${{ env.NAME }}-baseline
          path: ${{ runner.temp }}/baseline
          run-id: ${{ steps.baseline.outputs.run }}
          github-token: ${{ github.token }}

      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"

      - name: Install
        run: |
          if [[ "$EVALFLEET_SOURCE" == *OWNER* ]]; then
            echo "::error title=Not set up::Set EVALFLEET_SOURCE in this workflow to the git URL of evalfleet."
            exit 2
          fi
          python -m pip install "evalfleet @ $EVALFLEET_SOURCE"
          # Install here whatever your own targets and scorers import.

      - uses: actions/cache/restore@v4
        with:
          path: ${{ runner.temp }}/home/cache
          key: ${{ env.NAME }}-cache-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: ${{ env.NAME }}-cache-

      - name: Run the suite
        id: run
        env:
          EVALFLEET_HOME: ${{ runner.temp }}/home
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        run: |
          out="$RUNNER_TEMP/report"
          mkdir -p "$out"
          options=(--json)
          if [ -d "$RUNNER_TEMP/baseline" ]; then
            options+=(--baseline "$RUNNER_TEMP/baseline/run.jsonl")
          fi

          # The runner obeys lines that begin with ::, and an application may print a model's words.
          resume=$(openssl rand -hex 16)
          echo "::stop-commands::$resume"
          code=0
          evalfleet run "$SUITE" "${options[@]}" > "$out/summary.json" || code=$?
          echo "::$resume::"

          case "$code $(jq -r .status "$out/summary.json")" in
            "0 passed") verdict=passed ;;
            "1 failed") verdict=failed ;;
            "3 incomplete") verdict=undecided ;;
            *) verdict=broken ;;
          esac
          echo "verdict=$verdict" >> "$GITHUB_OUTPUT"

          if [ "$verdict" = broken ]; then
            echo "**evalfleet could not run** (exit code $code). The job's log says why." > "$out/report.md"
          else
            id=$(jq -r .run_id "$out/summary.json")
            evalfleet report "$id" --format markdown --out "$out/report.md"
            evalfleet report "$id" --format junit --out "$out/junit.xml"
            evalfleet report "$id" --format html --out "$out/report.html"
            # A run that stopped, or is full of errors, would leave every later comparison undecided.
            whole='.stop_reason == null and all(.targets[]; .errored * 100 <= .total)'
            if [ "$GITHUB_EVENT_NAME" = push ] && jq -e "$whole" "$out/summary.json" > /dev/null; then
              evalfleet save "$id" --out "$RUNNER_TEMP/run.jsonl"
              echo "saved=true" >> "$GITHUB_OUTPUT"
            fi
          fi
          cat "$out/report.md" >> "$GITHUB_STEP_SUMMARY"

      - uses: actions/cache/save@v4
        if: always() && steps.run.outcome != 'skipped'
        with:
          path: ${{ runner.temp }}/home/cache
          key: ${{ env.NAME }}-cache-${{ github.run_id }}-${{ github.run_attempt }}

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ env.NAME }}-report
          path: ${{ runner.temp }}/report
          overwrite: true

      - uses: actions/upload-artifact@v4
        if: steps.run.outputs.saved == 'true'
        with:
          name: ${{ env.NAME }}-baseline
          path: ${{ runner.temp }}/run.jsonl
          overwrite: true

      - name: Verdict
        env:
          VERDICT: ${{ steps.run.outputs.verdict }}
        run: |
          case "$VERDICT" in
            passed) echo "Every gate passed." ;;
            failed) echo "::error title=A gate failed::The job summary shows which, and on which cases."; exit 1 ;;
            undecided) echo "::error title=Undecided::No gate failed, but there were errors, too few cases or no baseline."; exit 3 ;;
            *) echo "::error title=Could not run::The log of 'Run the suite' says why."; exit 2 ;;
          esac

  # Apart, so that the token which can write never meets the pull request's code.
  comment:
    needs: evaluate
    if: >-
      !cancelled() && github.event_name == 'pull_request'
      && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v4
        continue-on-error: true  # with no report, the comment must still lose its old verdict
        with:
          name: ${{ env.NAME }}-report
          path: ${{ runner.temp }}/report

      - name: Update the comment
        env:
          TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          export MARKER="<!-- $NAME -->"
          issues="$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues"
          api() { curl -fsS -H "Authorization: Bearer $TOKEN" -H "Content-Type: application/json" "$@"; }

          report="$RUNNER_TEMP/report/report.md"
          if [ ! -f "$report" ]; then
            report="$RUNNER_TEMP/none.md"
            echo "**evalfleet could not run.** The job's log says why." > "$report"
          fi
          jq -Rs '{body: (env.MARKER + "\n" + .)[:65536]}' "$report" > "$RUNNER_TEMP/comment.json"

          id="" page=0 count=100
          while [ -z "$id" ] && [ "$count" = 100 ]; do
            page=$((page + 1))
            api --retry 3 "$issues/$NUMBER/comments?per_page=100&page=$page" -o "$RUNNER_TEMP/page.json"
            count=$(jq length "$RUNNER_TEMP/page.json")
            id=$(jq -r 'map(select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARKER))))
                        | .[0].id // empty' "$RUNNER_TEMP/page.json")
          done

          if [ -n "$id" ]; then
            api -X PATCH "$issues/comments/$id" --data-binary "@$RUNNER_TEMP/comment.json" > /dev/null
          else
            api "$issues/$NUMBER/comments" --data-binary "@$RUNNER_TEMP/comment.json" > /dev/null
          fi
