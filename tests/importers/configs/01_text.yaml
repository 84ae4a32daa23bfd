description: Text checks
prompts: ["SAY:{{text}}"]
providers: [openai:bot]
tests:
  - {description: exact, vars: {text: Paris}, assert: [{type: equals, value: Paris}]}
  - {description: not trimmed, vars: {text: "Paris "}, assert: [{type: equals, value: Paris}]}
  - {vars: {text: " Paris"}, assert: [{type: starts-with, value: Par}]}
  - {vars: {text: Paris}, assert: [{type: starts-with, value: Par}, {type: not-starts-with, value: par}]}
  - {vars: {text: Paris}, assert: [{type: contains, value: paris}]}
  - {vars: {text: Paris}, assert: [{type: icontains, value: PARIS}, {type: not-equals, value: Rome}]}
  - {vars: {text: Paris}, assert: [{type: not-icontains, value: PARIS}]}
  - {vars: {text: "1.1"}, assert: [{type: equals, value: 1.10}]}
  - {vars: {text: "007"}, assert: [{type: equals, value: "007"}]}
  - {vars: {text: 'a and b', wanted: '["a", "b"]'}, assert: [{type: contains, value: "{{wanted}}"}]}
  - {vars: {text: one two three}, assert: [{type: word-count, value: {max: 2}}]}
  - {vars: {text: one two three}, assert: [{type: word-count, value: 3}]}
  - {description: no assertion, vars: {text: anything}}
