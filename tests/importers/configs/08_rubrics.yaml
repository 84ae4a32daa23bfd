prompts: ["SHOUT:{{first}} {{second}}"]
providers: [openai:bot]
defaultTest:
  vars: {second: please}
  options: {provider: openai:chat:grader}
tests:
  - vars: {first: [refund, delay]}
    assert: [{type: llm-rubric, value: "It mentions [[refund]]."}]
  - vars: {first: [refund, delay]}
    assert: [{type: not-llm-rubric, value: "It mentions [[refund]].\nNothing else matters."}]
  - vars: {first: [refund, delay], topic: delay}
    assert: [{type: llm-rubric, value: "It mentions [[{{topic}}]].", threshold: 0.8}]
  - vars: {first: [refund, delay]}
    threshold: 0.6
    assert:
      - {type: llm-rubric, value: "It mentions [[refund]].", weight: 2}
      - {type: contains, value: DELAY}
  - vars: {first: quick}
    assert: [{type: latency, threshold: 60000}]
  - vars: {first: slowly}
    assert: [{type: latency, threshold: 20}]
