prompts: ["SAY:{{greeting}}, {{name}}{{mark}} {{id}}{% if vip %} (VIP){% endif %}"]
providers: [openai:responses:bot]
defaultTest:
  vars: {greeting: Hello, name: nobody, id: 7}
  options: {suffix: " Bye."}
  assert:
    - {type: contains, value: "{{name}}", metric: named}
    - {type: not-contains, value: nobody}
    - {type: equals, value: never, weight: 0}
tests:
  - vars: {name: Ada}
    assert: [{type: equals, value: "Hello, Ada 7 Bye."}]
  - vars: {mark: "!"}
  - vars: {name: Bo, greeting: "Hi from {{name}}", vip: true}
    options: {suffix: " See you, {{name}}."}
    assert: [{type: equals, value: "Hi from Bo, Bo {{id}} (VIP) See you, Bo."}]
  - options: {disableDefaultAsserts: true}
    assert: [{type: contains, value: nobody}]
  - vars: {name: "Cy\n"}
    assert:
      - type: assert-set
        threshold: 0.5
        assert: [{type: contains, value: "Cy 7"}, {type: contains, value: Di}]
  - vars: {name: Di}
    assert:
      - type: assert-set
        assert: [{type: contains, value: Cy}, {type: contains, value: Di}]
