prompts: ["{{text}}"]
providers: [echo]
defaultTest: file://files/default.yaml
tests:
  - file://files/patterns.yaml
  - file://files/*.jsonl
  - vars: {text: file://files/topic.txt}
    assert: [{type: equals, value: file://files/topic.txt}]
