prompts: ["SAY:{{text}}"]
providers: [openai:bot]
defaultTest: {assert: [{type: not-contains, value: forbidden}]}
tests: file://files/tests.csv
