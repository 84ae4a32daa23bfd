- vars: {text: [order 123, order １２３, "order 123\n\n\n"]}
  assert: [{type: regex, value: '^order\s\d+$'}]
- vars: {text: [a-c, abc], piece: a.c}
  assert: [{type: regex, value: "^{{piece}}"}, {type: not-regex, value: "(?<letter>b)"}]
- vars: {text: "caféx"}
  assert: [{type: regex, value: 'caf\b'}]
