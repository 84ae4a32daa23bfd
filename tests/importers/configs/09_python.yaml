prompts: ["SAY:{{text}}"]
providers: [echo, openai:bot]
tests:
  - vars: {text: hello}
    assert: [{type: python, value: "output.startswith('SAY')"}]
  - vars: {text: hello, id: 5}
    assert:
      - type: python
        value: |
          size = context["vars"]["id"]
          return len(output) == size
  - {vars: {text: hello}, assert: [{type: python, value: "0.1"}]}
  - {vars: {text: hello}, assert: [{type: python, value: "0"}]}
  - {vars: {text: hello}, assert: [{type: python, value: "len(output) / 10", threshold: 0.6}]}
  - {vars: {text: hello}, assert: [{type: python, value: file://files/graders.py, config: {most: 6}}]}
  - {vars: {text: hello}, assert: [{type: not-python, value: "file://files/graders.py:is_lower"}]}
