prompts: ["SAY:{{text}}"]
providers: [openai:chat:bot]
defaultTest:
  threshold: 0.75
  assert:
    - {type: contains, value: red, weight: 3}
    - {type: contains, value: blue}
    - {type: contains, value: never, weight: 0}
tests:
  - vars: {text: [red, blue, red blue, green]}
  - {vars: {text: blue}, threshold: 0.25}
  - {vars: {text: red}, threshold: 0.76}
  - {vars: {text: green}, threshold: 0}
  - {vars: {text: red}, assert: [{type: not-contains, value: red, weight: 2}]}
  - {vars: {text: red}, assert: [{type: python, value: "0.8", weight: 4}]}
  - {vars: {text: red}, assert: [{type: python, value: "0.7", weight: 4}]}
  - vars: {text: [red cat, blue cat dog]}
    threshold: 0.6
    assert:
      - type: assert-set
        weight: 2
        assert: [{type: contains, value: cat}, {type: contains, value: dog}]
