prompts:
  - file://files/prompts.txt
  - {id: file://files/chat.json, label: chat}
  - file://files/note.md
  - '[{"role": "user", "content": {{ topic | dump }} }]'
providers:
  - openai:chat:first
  - {id: "openai:chat:second", label: warm, config: {temperature: 0.5}}
tests:
  - vars: {topic: 'the "sea"'}
    assert: [{type: contains, value: 'user: Describe the "sea"'}]
  - vars: {topic: file://files/topic.txt}
    assert: [{type: regex, value: 'system: Be brief\.|^second'}]
