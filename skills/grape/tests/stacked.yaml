turns:
  - say: /apple /grape 4127
    model: ["blueberry-4127\ncherry-4127"]
    expect:
      phase: done
      sent: ["response: blueberry-4127", "response: cherry-4127"]
      reply: [blueberry-4127, cherry-4127]
