# yaml-language-server: $schema=suite.schema.json
name: starter

datasets:
  golden: cases.jsonl

targets:
  # These answers are already in the dataset, so the suite runs with no key.
  logged: {recorded: answer}
  # Add a model to compare it with them:
  # live:
  #   model: "openai:gpt-6.1-terra"
  #   system: Answer in one sentence.
  #   prompt: "{{ input }}"
  # Or your own code, as {python: "agent.py:reply"}.
  # To try either with no key, put `evalfleet simulate --` before the command.

# judges: {cheap: "anthropic:claude-haiku-5-5", strong: "anthropic:claude-opus-5-6"}

scorers:
  mentions: {type: contains, value: "{{ expected }}", ignore_case: true}
  brief: {type: length, max: 200}
  # quality: {type: rubric, criteria: {direct: It answers the question without padding.}}

gates:
  - {min_pass_rate: 0.8}
