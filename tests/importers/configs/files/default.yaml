assert: [{type: not-regex, value: "^\\s*$"}]
