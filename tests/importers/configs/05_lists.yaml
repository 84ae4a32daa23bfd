prompts: ["SAY:{{animal}} in {{place}}"]
providers: [ollama:chat:llama:8b]
tests:
  - vars: {animal: [cat, dog], place: [Rome, Oslo]}
    assert: [{type: contains-all, value: "cat, Rome"}]
  - vars: {animal: [cat, eel], place: Oslo}
    assert: [{type: icontains-any, value: "DOG,CAT"}]
  - vars: {animal: [cat, eel], place: Oslo}
    assert: [{type: not-contains-all, value: [cat, "{{place}}"]}]
  - vars: {animal: [cat, eel], place: Oslo}
    assert: [{type: not-contains-any, value: [cat, dog]}]
  - vars: {animal: ["cat, dog", cat], place: Oslo}
    assert: [{type: contains-any, value: '"cat, dog", eel'}]
  - vars: {animal: [cat, dog], place: Oslo, wanted: "oslo, cat"}
    assert: [{type: icontains-all, value: "{{wanted}}"}]
scenarios:
  - config: [{vars: {place: Rome}}, {vars: {place: Oslo}}]
    tests: [{vars: {animal: cat}, assert: [{type: contains, value: Rome}]}]
