files:
  sales.csv: |
    month,revenue
    2026-01-01,100
    2026-02-01,150
    2026-03-01,230
turns:
  - say: /analyze file=sales.csv
    expect: { question: collect, missing: [goal], not_called: [Bash] }
  - say: goal=trend
    expect: { question: confirm, params: { file: sales.csv, goal: trend }, not_called: [Bash] }
  - say: "yes"
    model:
      - { call: Write, input: { file_path: "${ANNAL_OUTPUT_DIR}/findings.md", content: Revenue rose from 100 to 230. } }
      - Revenue rose from 100 to 230.
    expect:
      phase: done
      called: [Bash, Write]
      # The profile's sum, which is in no input.
      sent: /revenue.*480/
      reply: "230"
      outputs: { findings.md: "230" }
