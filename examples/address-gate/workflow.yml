# Copy to .github/workflows/address-gate.yml, with this folder at the top of your repository. Set the secret
# OPENAI_API_KEY, and two variables: MODEL, such as openai:gpt-6-luna, and AUDITLANG, which is what pip
# installs auditlang from: a git URL with a revision, or the path of a wheel.
name: address-gate

on:
  pull_request:
    paths: ["address-gate/**"]
  # A provider can change a model without renaming it.
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    env:
      AUDITLANG: ${{ vars.AUDITLANG }}
      MODEL: ${{ vars.MODEL }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install "$AUDITLANG"
      - name: Run the gate
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: audit exec address-gate/address-gate.audit -m "$MODEL" --budget 1 -o gate.run --junit gate.xml
      - name: Write the report
        if: ${{ !cancelled() && hashFiles('gate.xml') != '' }}
        # A failed gate exits with 1 here too, and has already failed the job.
        run: audit report gate.run --html gate.html --table requirements >> "$GITHUB_STEP_SUMMARY" || test $? = 1
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: address-gate
          path: gate.*
